#include "examples/llm/batch.h"

#include <algorithm>

namespace Llm {

using namespace Mki;

Status Batch::Allocate(const StepSize &capacity, int64_t pagesPerSequence, Arena &arena)
{
    // Calls `visit(mirror, desc, offset)` for each array, and returns the bytes of all.
    const auto layOut = [&](const auto &visit) {
        size_t bytes = 0;
        const auto add = [&]<class... T>(const Dims &dims, Mirror<T> &...mirrors) {
            const auto aligned = [](size_t count) { return (count + Buffer::kAlignment - 1) & -Buffer::kAlignment; };
            ((visit(mirrors, Desc(DtypeOf<T>(), dims), bytes), bytes += aligned(Desc(DtypeOf<T>(), dims).ByteSize())),
             ...);
        };
        add({capacity.tokens}, ids, positions, slots[0], slots[1], writtenStates);
        add({capacity.sequences, pagesPerSequence}, pageTables[0], pageTables[1]);
        add({capacity.sequences + 1}, queryStarts);
        add({capacity.sequences}, kvLengths, readStates);
        add({capacity.outputs}, outputTokens, temperature, topK, topP, minP, drawn);
        add({capacity.outputs, 2}, rng);
        return bytes;
    };
    const size_t bytes = layOut([](auto &, const TensorDesc &, size_t) {});
    MKI_ASSIGN_OR_RETURN(host_, arena.GetDevice().IsCpu() ? Buffer::Allocate(bytes) : Buffer::AllocatePinned(bytes));
    MKI_ASSIGN_OR_RETURN(device_, arena.Allocate(Desc(TENSOR_DTYPE_UINT8, {static_cast<int64_t>(bytes)})));
    std::fill_n(host_.Data(), bytes, std::byte());
    layOut([&]<class T>(Mirror<T> &mirror, const TensorDesc &desc, size_t offset) {
        mirror.host = {reinterpret_cast<T *>(host_.Data() + offset), static_cast<size_t>(desc.Numel())};
        mirror.device = {desc, static_cast<std::byte *>(device_.data) + offset, desc.ByteSize()};
    });
    return {};
}

void Batch::Clear()
{
    size = {};
    for (Mirror<int32_t> *mirror : {&ids, &positions, &queryStarts, &kvLengths, &outputTokens, &topK}) {
        std::ranges::fill(mirror->host, 0);
    }
    for (Mirror<int32_t> *mirror : {&slots.front(), &slots.back(), &writtenStates}) {
        std::ranges::fill(mirror->host, -1);
    }
    std::ranges::fill(temperature.host, 0);
    std::ranges::fill(topP.host, 1);
    std::ranges::fill(minP.host, 0);
    std::ranges::fill(drawn.host, 0);
}

Status Batch::Upload(Stream &stream) const { return CopyMemory(device_.data, host_.Data(), host_.Size(), stream); }

} // namespace Llm
