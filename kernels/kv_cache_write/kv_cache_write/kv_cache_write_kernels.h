#pragma once

#include "kernels/kv_cache_write/kv_cache_write/tiling/kv_cache_write_tiling.h"

namespace AsdOps::KvCacheWriteOp {

inline constexpr Mki::DataErrorKind kSlotOutOfRange = {Mki::ErrorCode::OUT_OF_RANGE,
                                                       "KvCacheWriteOperation: slots[{0}] is {1}, outside {2}..{3}"};

/// Calls `visit.operator()<From, To>()` with the elements of k and of its cache: unsigned integers if they only move.
template <class Visit> auto VisitCachedTypes(const Mki::LaunchParam &launch, const Visit &visit)
{
    const Mki::TensorDType to = launch.GetInDesc(K_CACHE).dtype;
    if (to == launch.GetInDesc(K).dtype) {
        return Mki::VisitWidth(ElementSize(to), [&]<class T>() { return visit.template operator()<T, T>(); });
    }
    return to == Mki::TENSOR_DTYPE_BF16 ? visit.template operator()<float, Mki::bf16_t>()
                                        : visit.template operator()<float, Mki::fp16_t>();
}

/// These write into the outputs, which hold the caches already.
Mki::Status WriteSlotsOnCpu(const Mki::KernelArgs &args);
Mki::Status WriteSlotsOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::KvCacheWriteOp
