#pragma once

#include <bit>
#include <limits>

#include "kernels/kv_cache_write/kv_cache_write/tiling/kv_cache_write_tiling.h"

namespace AsdOps::KvCacheWriteOp {

inline constexpr Mki::DataErrorKind kSlotOutOfRange = {Mki::ErrorCode::OUT_OF_RANGE,
                                                       "KvCacheWriteOperation: slots[{0}] is {1}, outside {2}..{3}"};

inline constexpr float kMaxCode = 127;

/// A head's scale, from the bits of its largest magnitude, in which NaN is the largest of all.
MKI_HOST_DEVICE inline float ScaleOfHead(uint32_t largestBits)
{
    const auto largest = std::bit_cast<float>(largestBits);
    return largest <= std::numeric_limits<float>::max() ? largest / kMaxCode : std::numeric_limits<float>::quiet_NaN();
}

/// Calls `visit.operator()<From, To>()` with the elements of k and of its cache: unsigned integers if they only move.
template <class Visit> auto VisitCachedTypes(const Mki::LaunchParam &launch, const Visit &visit)
{
    const Mki::TensorDType to = launch.GetInDesc(K_CACHE).dtype;
    if (to == launch.GetInDesc(K).dtype) {
        return Mki::VisitWidth(ElementSize(to), [&]<class T>() { return visit.template operator()<T, T>(); });
    }
    if (to == Mki::TENSOR_DTYPE_INT8) {
        const Mki::TensorDType from = launch.GetInDesc(K).dtype;
        return from == Mki::TENSOR_DTYPE_FLOAT  ? visit.template operator()<float, int8_t>()
               : from == Mki::TENSOR_DTYPE_BF16 ? visit.template operator()<Mki::bf16_t, int8_t>()
                                                : visit.template operator()<Mki::fp16_t, int8_t>();
    }
    return to == Mki::TENSOR_DTYPE_BF16 ? visit.template operator()<float, Mki::bf16_t>()
                                        : visit.template operator()<float, Mki::fp16_t>();
}

/// These write into the outputs, which hold the caches already.
Mki::Status WriteSlotsOnCpu(const Mki::KernelArgs &args);
Mki::Status WriteSlotsOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::KvCacheWriteOp
