#include "kernels/kv_cache_write/kv_cache_write/kv_cache_write_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kv_cache_write/kv_cache_write/kv_cache_write_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::KvCacheWriteOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Tiling = KvCacheWriteTilingData;

template <class From, class To>
HWY_INLINE void WriteHead(const From *from, int64_t fromStep, To *to, int64_t toStep, int64_t size)
{
    const hn::ScalableTag<From> d;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    int64_t at = 0;
    for (; fromStep == 1 && toStep == 1 && at + kLanes <= size; at += kLanes) {
        StoreWholeLanes(LoadLanes(d, from + at), to + at);
    }
    for (; at < size; at += kLanes) {
        const int64_t count = std::min(kLanes, size - at);
        StoreLanes(LoadLanes(d, from + at * fromStep, count, fromStep), to + at * toStep, count, toStep);
    }
}

// Returns the scale.
template <class From>
HWY_INLINE float QuantiseHead(const From *from, int64_t fromStep, int8_t *to, int64_t toStep, int64_t size)
{
    const hn::ScalableTag<float> d;
    const hn::RebindToSigned<decltype(d)> di;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    const auto load = [&](int64_t at) HWY_ATTR {
        return LoadLanes(d, from + at * fromStep, std::min(kLanes, size - at), fromStep);
    };
    auto largest = hn::Zero(di);
    for (int64_t at = 0; at < size; at += kLanes) {
        largest = hn::Max(largest, hn::BitCast(di, hn::Abs(load(at))));
    }
    const float scale = ScaleOfHead(hn::ReduceMax(di, largest));
    for (int64_t at = 0; at < size; at += kLanes) {
        // A subnormal scale has too few digits to keep the codes in range.
        const auto codes =
            scale > 0 ? hn::Clamp(hn::Div(load(at), hn::Set(d, scale)), hn::Set(d, -kMaxCode), hn::Set(d, kMaxCode))
                      : hn::Zero(d);
        const auto bytes = hn::TruncateTo(hn::Rebind<uint8_t, decltype(d)>(),
                                          hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), hn::NearestInt(codes)));
        StoreLanes(bytes, reinterpret_cast<uint8_t *>(to) + at * toStep, std::min(kLanes, size - at), toStep);
    }
    return scale;
}

template <class From, class To>
HWY_NOINLINE void WriteHeadsOf(const Mki::KernelArgs &args, size_t input, int64_t begin, int64_t end)
{
    const auto &tiling = args.Tiling<Tiling>();
    const CachedHeads heads = input == K ? tiling.k : tiling.v;
    for (int64_t token = 0; token < tiling.tokens && begin < end; ++token) {
        const int64_t slot = tiling.slots.Read(args.In(SLOTS), token);
        if (!tiling.IsStored(slot)) {
            continue;
        }
        const From *from = args.In<From>(input) + token * heads.fromStrides[0];
        To *to = args.Out<To>(input) + tiling.OffsetOf(slot, heads.cacheStrides);
        for (int64_t head = begin; head < end; ++head) {
            const From *ofHead = from + head * heads.fromStrides[1];
            To *cached = to + head * heads.cacheStrides[2];
            if constexpr (std::same_as<To, int8_t>) {
                args.Out<float>(kScalesOutput +
                                input)[tiling.OffsetOf(slot, heads.scaleStrides) + head * heads.scaleStrides[2]] =
                    QuantiseHead(ofHead, heads.fromStrides[2], cached, heads.cacheStrides[3], heads.size);
            } else {
                WriteHead(ofHead, heads.fromStrides[2], cached, heads.cacheStrides[3], heads.size);
            }
        }
    }
}

void WriteHeads(const Mki::KernelArgs &args, int64_t begin, int64_t end)
{
    const int64_t keyHeads = args.Tiling<Tiling>().k.count;
    VisitCachedTypes(args.launch, [&]<class From, class To>() {
        WriteHeadsOf<From, To>(args, K, begin, std::min(end, keyHeads));
        WriteHeadsOf<From, To>(args, V, std::max<int64_t>(begin - keyHeads, 0), end - keyHeads);
    });
}

} // namespace
} // namespace AsdOps::KvCacheWriteOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::KvCacheWriteOp {
namespace {
HWY_EXPORT(WriteHeads);
} // namespace

Mki::Status WriteSlotsOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<KvCacheWriteTilingData>();
    ForEachRange(args, tiling.split,
                 [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(WriteHeads)(args, begin, end); });
    return CheckValuesOnCpu(tiling.slots, args.In(SLOTS), kSlotOutOfRange);
}

} // namespace AsdOps::KvCacheWriteOp
#endif
