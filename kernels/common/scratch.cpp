#include "kernels/common/scratch.h"

#include "kernels/common/extents.h"

namespace AsdOps {
using namespace Mki;

int64_t ScratchLayout::Add(int64_t items, int64_t bytesPerItem)
{
    constexpr int64_t kMaxBytes = int64_t{1} << 62;
    const int64_t offset = RoundUp(bytes_, kCacheLineBytes);
    int64_t bytes = 0;
    overflows_ |= __builtin_mul_overflow(items, bytesPerItem, &bytes) || bytes > kMaxBytes - offset;
    bytes_ = overflows_ ? 0 : offset + bytes;
    return offset;
}

Status ScratchLayout::Declare(KernelInfo &info) const
{
    if (overflows_) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "the size of the scratch overflows");
    }
    // Callers promise an alignment of only 16 bytes, so the first cache line may start up to 48 bytes later.
    constexpr int64_t kSlack = kCacheLineBytes - 16;
    info.SetScratchBytes(bytes_ == 0 ? 0 : bytes_ + kSlack);
    return {};
}

Status DeclareScratch(KernelInfo &info, int64_t items, int64_t bytesPerItem)
{
    int64_t bytes = 0;
    if (__builtin_mul_overflow(items, bytesPerItem, &bytes)) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "scratch for ", items, " times ", bytesPerItem, " bytes overflows");
    }
    info.SetScratchBytes(static_cast<size_t>(bytes));
    return {};
}

} // namespace AsdOps
