#pragma once

#include <cstddef>
#include <memory>

#include "mki/export.h"
#include "mki/status.h"
#include "mki/target.h"

namespace Mki {

class Stream;

/// Owned memory on a device, uninitialised and aligned for any vector access.
class MKI_API Buffer {
public:
    static constexpr size_t kAlignment = 64;

    Buffer() = default;
    /// Too little memory is RESOURCE_EXHAUSTED. Large CPU buffers ask for huge pages.
    static Result<Buffer> Allocate(size_t bytes, const Device &device = {});
    /// Page-locked host memory, which a GPU copies to and from without blocking the host.
    static Result<Buffer> AllocatePinned(size_t bytes);

    std::byte *Data() const { return data_.get(); }
    size_t Size() const { return data_ != nullptr ? size_ : 0; }

private:
    using Free = void (*)(void *);
    Buffer(void *data, size_t size, Free free) : data_(static_cast<std::byte *>(data), free), size_(size) {}

    std::unique_ptr<std::byte, Free> data_ = {nullptr, nullptr};
    size_t size_ = 0;
};

/// Copies between host memory and the stream's device, or within either, in stream order.
MKI_API Status CopyMemory(void *to, const void *from, size_t bytes, Stream &stream);

} // namespace Mki
