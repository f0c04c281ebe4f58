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

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace Detail {

using ByteLanes = hn::ScalableTag<uint8_t>;

// `whole(at)` and `part(at, count)` give the bytes for an offset. A long run's stores are aligned to cache lines.
template <class Whole, class Part>
HWY_INLINE void WriteBytes(void *destination, int64_t bytes, bool streams, const Whole &whole, const Part &part)
{
    constexpr int64_t kLine = 64;
    constexpr int64_t kVector = kLaneCount<ByteLanes>;
    auto *to = static_cast<uint8_t *>(destination);
    int64_t at = 0;
    if (bytes >= 8 * kLine) {
        const auto head = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kLine);
        for (int64_t done = 0; done < head; done += kVector) {
            StoreLanes(whole(done), to + done, std::min(head - done, kVector));
        }
        for (at = head; at + kLine <= bytes; at += kLine) {
            for (int64_t done = 0; done < kLine; done += kVector) {
                StoreWholeLanes(whole(at + done), to + at + done, streams);
            }
        }
    }
    for (; at + kVector <= bytes; at += kVector) {
        StoreWholeLanes(whole(at), to + at);
    }
    if (at < bytes) {
        StoreLanes(part(at, bytes - at), to + at, bytes - at);
    }
}

} // namespace Detail

/// Any alignment will do. After `streams`, the thread must call `hwy::FlushStream` before its task ends.
HWY_INLINE void CopyBytes(void *to, const void *from, int64_t bytes, bool streams)
{
    // For long runs the C library knows the string instructions, which need not fetch the lines that they replace.
    constexpr int64_t kLongRun = 4096;
    if (bytes >= kLongRun && !streams) {
        std::memcpy(to, from, bytes);
        return;
    }
    const Detail::ByteLanes d;
    const auto *source = static_cast<const uint8_t *>(from);
    Detail::WriteBytes(
        to, bytes, streams, [=](int64_t at) HWY_ATTR { return LoadLanes(d, source + at); },
        [=](int64_t at, int64_t count) HWY_ATTR { return LoadLanes(d, source + at, count); });
}

HWY_INLINE void ZeroBytes(void *to, int64_t bytes, bool streams)
{
    const auto zeros = [](auto...) HWY_ATTR { return hn::Zero(Detail::ByteLanes()); };
    Detail::WriteBytes(to, bytes, streams, zeros, zeros);
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
