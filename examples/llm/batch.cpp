#include "examples/llm/batch.h"

#include <algorithm>

namespace Llm {
namespace {

using namespace Mki;

template <class T> Status Reserve(Mirror<T> &mirror, const Dims &dims, Arena &arena)
{
    MKI_ASSIGN_OR_RETURN(mirror.device, arena.Allocate(Desc(DtypeOf<T>(), dims)));
    mirror.host.resize(mirror.device.Numel());
    return {};
}

} // namespace

Status Batch::Allocate(const StepSize &capacity, int64_t pagesPerSequence, Arena &arena)
{
    for (Mirror<int32_t> *mirror : {&ids, &positions, &slots}) {
        MKI_RETURN_IF_ERROR(Reserve(*mirror, {capacity.tokens}, arena));
    }
    MKI_RETURN_IF_ERROR(Reserve(pageTable, {capacity.sequences, pagesPerSequence}, arena));
    MKI_RETURN_IF_ERROR(Reserve(queryStarts, {capacity.sequences + 1}, arena));
    MKI_RETURN_IF_ERROR(Reserve(kvLengths, {capacity.sequences}, arena));
    for (Mirror<int32_t> *mirror : {&outputTokens, &topK}) {
        MKI_RETURN_IF_ERROR(Reserve(*mirror, {capacity.outputs}, arena));
    }
    for (Mirror<float> *mirror : {&temperature, &topP, &minP}) {
        MKI_RETURN_IF_ERROR(Reserve(*mirror, {capacity.outputs}, arena));
    }
    MKI_RETURN_IF_ERROR(Reserve(rng, {capacity.outputs, 2}, arena));
    return Reserve(drawn, {capacity.outputs}, arena);
}

void Batch::Clear()
{
    size = {};
    for (Mirror<int32_t> *mirror : {&ids, &positions, &queryStarts, &kvLengths, &outputTokens, &topK}) {
        std::ranges::fill(mirror->host, 0);
    }
    std::ranges::fill(slots.host, -1);
    std::ranges::fill(temperature.host, 0);
    std::ranges::fill(topP.host, 1);
    std::ranges::fill(minP.host, 0);
    std::ranges::fill(drawn.host, 0);
}

Status Batch::Upload(Stream &stream) const
{
    Status status;
    const auto upload = [&](const auto &...mirror) {
        (void)((status = CopyMemory(mirror.device.data, mirror.host.data(), mirror.device.dataSize, stream)).Ok() &&
               ...);
    };
    upload(ids, positions, slots, pageTable, queryStarts, kvLengths, outputTokens, temperature, topK, topP, minP, rng,
           drawn);
    return status;
}

} // namespace Llm
