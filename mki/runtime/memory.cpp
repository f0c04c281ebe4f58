#include "mki/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "mki/host_memory.h"
#include "mki/runtime/cuda/runtime.h"
#include "mki/stream.h"

namespace Mki {

Result<Buffer> Buffer::Allocate(size_t bytes, const Device &device)
{
    if (!device.IsCpu()) {
        MKI_ASSIGN_OR_RETURN(void *data, Cuda::Allocate(device.ordinal, bytes));
        return Buffer(data, bytes, &Cuda::Free);
    }
    MKI_RETURN_IF_ERROR(CheckHostMemory(static_cast<double>(bytes)));
    constexpr size_t kHugePage = size_t{2} << 20;
    const bool isLarge = bytes >= 2 * kHugePage;
    void *data = nullptr;
    if (bytes != 0 && posix_memalign(&data, isLarge ? kHugePage : kAlignment, bytes) != 0) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "cannot allocate ", bytes, " bytes of host memory");
    }
    if (isLarge) {
        madvise(data, bytes, MADV_HUGEPAGE); // only a hint, so failure is no error
    }
    return Buffer(data, bytes, [](void *memory) { std::free(memory); });
}

Result<Buffer> Buffer::AllocatePinned(size_t bytes)
{
    MKI_ASSIGN_OR_RETURN(void *data, Cuda::AllocatePinned(bytes));
    return Buffer(data, bytes, &Cuda::FreePinned);
}

Status CopyMemory(void *to, const void *from, size_t bytes, Stream &stream)
{
    if (bytes == 0) {
        return {};
    }
    if (to == nullptr || from == nullptr) {
        return InvalidArgument("CopyMemory: the ", to == nullptr ? "destination" : "source", " is null");
    }
    if (!stream.GetDevice().IsCpu()) {
        return Cuda::Copy(stream.GetDevice().ordinal, to, from, bytes, stream.Handle());
    }
    std::memmove(to, from, bytes);
    return {};
}

} // namespace Mki
