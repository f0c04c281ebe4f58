#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "examples/llm/memory.h"

namespace Llm {

/// An array that the host writes or reads, with its copy on the device.
template <class T> struct Mirror {
    std::span<T> host;
    Mki::Tensor device;

    /// Queues a copy to the host.
    Mki::Status Download(Mki::Stream &stream) const
    {
        return Mki::CopyMemory(host.data(), device.data, device.dataSize, stream);
    }
};

/// Mirrors that lie in one block on either side, so that one copy uploads them. The host's is pinned for a GPU.
class MirrorBlock {
public:
    /// `list(add)` calls `add(dims, mirrors...)` for all of them.
    template <class List> Mki::Status Allocate(Arena &arena, const List &list)
    {
        using Mki::Buffer;
        // Calls `visit(mirror, desc, offset)` for each array, and returns the bytes of all.
        const auto layOut = [&](const auto &visit) {
            size_t bytes = 0;
            list([&]<class... T>(const Mki::Dims &dims, Mirror<T> &...mirrors) {
                const auto aligned = [](size_t count) {
                    return (count + Buffer::kAlignment - 1) & -Buffer::kAlignment;
                };
                ((visit(mirrors, Desc(Mki::DtypeOf<T>(), dims), bytes),
                  bytes += aligned(Desc(Mki::DtypeOf<T>(), dims).ByteSize())),
                 ...);
            });
            return bytes;
        };
        const size_t bytes = layOut([](auto &, const Mki::TensorDesc &, size_t) {});
        MKI_ASSIGN_OR_RETURN(host_,
                             arena.GetDevice().IsCpu() ? Buffer::Allocate(bytes) : Buffer::AllocatePinned(bytes));
        MKI_ASSIGN_OR_RETURN(device_, arena.Allocate(Desc(Mki::TENSOR_DTYPE_UINT8, {static_cast<int64_t>(bytes)})));
        std::fill_n(host_.Data(), bytes, std::byte());
        layOut([&]<class T>(Mirror<T> &mirror, const Mki::TensorDesc &desc, size_t offset) {
            mirror.host = {reinterpret_cast<T *>(host_.Data() + offset), static_cast<size_t>(desc.Numel())};
            mirror.device = {desc, static_cast<std::byte *>(device_.data) + offset, desc.ByteSize()};
        });
        return {};
    }

    Mki::Status Upload(Mki::Stream &stream) const
    {
        return Mki::CopyMemory(device_.data, host_.Data(), host_.Size(), stream);
    }

private:
    Mki::Buffer host_;
    Mki::Tensor device_;
};

} // namespace Llm
