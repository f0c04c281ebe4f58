#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/teams.cuh"
#include "kernels/kv_cache_write/kv_cache_write/kv_cache_write_kernels.h"

namespace AsdOps::KvCacheWriteOp {
using namespace Mki;
namespace {

using Tiling = KvCacheWriteTilingData;
using Token = long long; // what a GPU has atomics for

template <class From, class To> struct Tensors {
    const From *k;
    const From *v;
    const void *slots;
    const Token *lastTokens; // null among few tokens
    To *keyCache;
    To *valueCache;
    float *keyScales; // null unless the caches are int8
    float *valueScales;
};

// This runs as one block, so that a barrier can separate clearing the entries from the atomic maxima.
__global__ void __launch_bounds__(1024)
    FindLastTokens(const __grid_constant__ Tiling tiling, const void *slots, Token *lastTokens)
{
    const auto forEachStored = [&](auto visit) {
        for (int64_t token = threadIdx.x; token < tiling.tokens; token += blockDim.x) {
            if (const int64_t slot = tiling.slots.Read(slots, token); tiling.IsStored(slot)) {
                visit(lastTokens + slot, Token{token});
            }
        }
    };
    forEachStored([](Token *last, Token) { *last = 0; });
    __syncthreads();
    forEachStored([](Token *last, Token token) { atomicMax(last, token); });
}

// All lanes of the warp must call it.
__device__ bool IsOverwritten(const Tiling &tiling, const void *slots, const Token *lastTokens, int64_t token,
                              int64_t slot)
{
    if (lastTokens != nullptr) {
        return tiling.IsStored(slot) && lastTokens[slot] != token;
    }
    int isFound = 0;
    for (int64_t later = token + 1 + MemberOf(tiling.teams); later < tiling.tokens; later += tiling.teams.size) {
        isFound |= tiling.slots.Read(slots, later) == slot ? 1 : 0;
    }
    return WarpReduce(isFound, [](int a, int b) { return a | b; }, tiling.teams.size) != 0;
}

// Calls `visit(first element, count, packet)` for this thread's part of a head.
template <class From, class Visit>
__device__ void ForOwnPackets(const Tiling &tiling, const CachedHeads &heads, const From *from, const Visit &visit)
{
    constexpr int64_t kWidth = kPacketBytes / sizeof(From);
    for (int64_t at = MemberOf(tiling.teams) * kWidth; at < heads.size; at += tiling.teams.size * kWidth) {
        const auto count = static_cast<int>(min(kWidth, heads.size - at));
        visit(at, count, Packet<From, kWidth>::Load(from + at * heads.fromStrides[2], heads.fromStrides[2], count));
    }
}

// All lanes of the warp must call it.
template <class From> __device__ float FindScale(const Tiling &tiling, const CachedHeads &heads, const From *from)
{
    uint32_t largest = 0;
    ForOwnPackets(tiling, heads, from, [&](int64_t, int count, const auto &given) {
        for (int i = 0; const From value : given.values) {
            largest = std::max(largest, i++ < count ? __float_as_uint(Widen<From>(value)) << 1 >> 1 : 0);
        }
    });
    return ScaleOfHead(WarpReduce(largest, [](uint32_t a, uint32_t b) { return std::max(a, b); }, tiling.teams.size));
}

template <class From, class To> __device__ To Cached(From value, float scale)
{
    if constexpr (std::same_as<To, int8_t>) {
        // A subnormal scale has too few digits to keep the codes in range.
        return static_cast<To>(scale > 0 ? rintf(fminf(fmaxf(Widen<From>(value) / scale, -kMaxCode), kMaxCode)) : 0);
    } else {
        return Narrow<To>(value);
    }
}

template <class From, class To>
__global__ void WriteHeads(const __grid_constant__ Tiling tiling, const Tensors<From, To> tensors,
                           const DataErrorKind *kind, ErrorRecord *record)
{
    ForEachItem(tiling.teams, [&](int64_t item, bool isLive) {
        const int64_t token = item / (tiling.k.count + tiling.v.count);
        const int64_t slot = tiling.slots.Read(tensors.slots, token);
        if (!tiling.slots.Allows(slot)) {
            Report(record, tiling.slots.Error(kind, token, slot));
        }
        const int64_t number = item - token * (tiling.k.count + tiling.v.count);
        const bool isK = number < tiling.k.count;
        const CachedHeads &heads = isK ? tiling.k : tiling.v;
        const int64_t head = isK ? number : number - tiling.k.count;
        const From *from = (isK ? tensors.k : tensors.v) + token * heads.fromStrides[0] + head * heads.fromStrides[1];
        float scale = 1;
        if constexpr (std::same_as<To, int8_t>) {
            scale = FindScale(tiling, heads, from);
        }
        if (IsOverwritten(tiling, tensors.slots, tensors.lastTokens, token, slot) || !isLive ||
            !tiling.IsStored(slot)) {
            return;
        }
        if (float *scales = isK ? tensors.keyScales : tensors.valueScales;
            scales != nullptr && MemberOf(tiling.teams) == 0) {
            scales[tiling.OffsetOf(slot, heads.scaleStrides) + head * heads.scaleStrides[2]] = scale;
        }
        To *to = (isK ? tensors.keyCache : tensors.valueCache) + tiling.OffsetOf(slot, heads.cacheStrides) +
                 head * heads.cacheStrides[2];
        ForOwnPackets(tiling, heads, from, [&]<int Width>(int64_t at, int count, const Packet<From, Width> &given) {
            Packet<To, Width> stored;
            for (int i = 0; i < Width; ++i) {
                stored.values[i] = Cached<From, To>(given.values[i], scale);
            }
            stored.Store(to + at * heads.cacheStrides[3], heads.cacheStrides[3], count);
        });
    });
}

} // namespace

Status WriteSlotsOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    const void *slots = args.In(SLOTS);
    if (tiling.teams.items == 0) {
        return CheckValuesOnCuda(args, tiling.slots, slots, kSlotOutOfRange);
    }
    Token *lastTokens = tiling.findLastTokens.grid != 0 ? args.Scratch<Token>() : nullptr;
    MKI_RETURN_IF_ERROR(Launch(FindLastTokens, tiling.findLastTokens, args, tiling, slots, lastTokens));
    const auto scalesOf = [&](size_t input) {
        return args.launch.HasInTensor(K_SCALES) ? args.Out<float>(kScalesOutput + input) : nullptr;
    };
    return VisitCachedTypes(args.launch, [&]<class From, class To>() {
        const Tensors<From, To> tensors = {args.In<From>(K), args.In<From>(V), slots,       lastTokens,
                                           args.Out<To>(K),  args.Out<To>(V),  scalesOf(K), scalesOf(V)};
        return Launch(WriteHeads<From, To>, tiling.teams.launch, args, tiling, tensors, &kSlotOutOfRange,
                      args.run.stream->GetErrorRecord());
    });
}

} // namespace AsdOps::KvCacheWriteOp
