// Copying and zeroing runs of bytes.

#if defined(MKI_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_BYTES_INL_H
#undef MKI_BYTES_INL_H
#else
#define MKI_BYTES_INL_H
#endif

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "kernels/common/cpu/lanes-inl.h"
#include "kernels/common/hardware.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace Detail {

using ByteLanes = hn::ScalableTag<uint8_t>;

// `read(d, at)` gives a vector of the bytes for an offset. The last vector overlaps, and a short run takes narrower
// ones.
template <class D, class Read>
HWY_INLINE void WriteRange(D d, uint8_t *to, int64_t begin, int64_t end, const Read &read)
{
    const int64_t last = end - kLaneCount<D>;
    if (last >= begin) {
        hn::StoreU(read(d, begin), d, to + begin);
        for (int64_t at = begin + kLaneCount<D>; std::same_as<D, ByteLanes> && at < last; at += kLaneCount<D>) {
            hn::StoreU(read(d, at), d, to + at);
        }
        hn::StoreU(read(d, last), d, to + last);
    } else if constexpr (kLaneCount<D> > 1) {
        WriteRange(hn::Half<D>(), to, begin, end, read);
    }
}

// A long run's stores are aligned to cache lines.
template <class Read>
HWY_INLINE void WriteBytes(void *destination, int64_t bytes, bool nonTemporalStores, const Read &read)
{
    const ByteLanes d;
    auto *to = static_cast<uint8_t *>(destination);
    int64_t at = 0;
    if (bytes >= 8 * kCacheLineBytes) {
        at = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kCacheLineBytes);
        WriteRange(d, to, 0, at, read);
        for (; at + kCacheLineBytes <= bytes; at += kCacheLineBytes) {
            for (int64_t done = 0; done < kCacheLineBytes; done += kLaneCount<ByteLanes>) {
                StoreWholeLanes(read(d, at + done), to + at + done, nonTemporalStores);
            }
        }
    }
    WriteRange(d, to, at, bytes, read);
}

} // namespace Detail

/// Any alignment will do. After non-temporal stores, the thread must call `hwy::FlushStream` before its task ends.
HWY_INLINE void CopyBytes(void *to, const void *from, int64_t bytes, bool nonTemporalStores)
{
    // For long runs the C library uses string instructions, which need not read the cache lines that they overwrite.
    // AVX2 avoids them, because on Zen 3 they lose a third of their speed at some alignments.
    constexpr int64_t kLongRun = 4096;
    if (HWY_TARGET != HWY_AVX2 && bytes >= kLongRun && !nonTemporalStores) {
        std::memcpy(to, from, bytes);
        return;
    }
    const auto *source = static_cast<const uint8_t *>(from);
    Detail::WriteBytes(to, bytes, nonTemporalStores,
                       [source](auto d, int64_t at) HWY_ATTR { return hn::LoadU(d, source + at); });
}

HWY_INLINE void ZeroBytes(void *to, int64_t bytes, bool nonTemporalStores)
{
    Detail::WriteBytes(to, bytes, nonTemporalStores, [](auto d, int64_t) HWY_ATTR { return hn::Zero(d); });
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
