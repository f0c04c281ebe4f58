#include "kernels/common/cuda/any_float.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/pack_weight/pack_weight/pack_weight_kernels.h"
#include "kernels/pack_weight/pack_weight/tiling/pack_weight_tiling.h"

namespace AsdOps::PackWeightOp {
using namespace Mki;
namespace {

using Tiling = PackWeightTilingData;

// A column of the weight as [K, N], with zeros past its ends.
struct Column {
    AnyFloats weight;
    MatrixStrides strides;
    int64_t expertStart;
    int64_t index;
    int64_t depth;

    __device__ float operator[](int64_t term) const
    {
        return term < depth ? weight[expertStart + strides.Offset(term, index)] : 0;
    }
};

template <class Held> __device__ bf16_t ChooseScale(const Column &column, int64_t first, int64_t end)
{
    float extreme = 0;
    float spoilt = 0; // NaN after an infinity or a NaN
    for (int64_t term = first; term < end; ++term) {
        const float weight = column[term];
        extreme = fabsf(weight) > fabsf(extreme) ? weight : extreme;
        spoilt += weight - weight; // NOLINT(misc-redundant-expression)
    }
    const float exact = extreme / Held::kExtreme;
    return Narrow<bf16_t>(copysignf(fminf(fmaxf(fabsf(exact), Held::kMinScale), Held::kMaxScale), exact) + spoilt);
}

template <class Held> __device__ uint32_t Quantise(float weight, float scale)
{
    const float steps = weight / scale;
    const float held = isnan(steps) ? 0 : fminf(fmaxf(steps, Held::kExtreme), Held::kMax);
    return static_cast<int>(rintf(held)) + Held::kZeroPoint;
}

template <class Held>
__device__ void PackGroup(const Tiling &tiling, const Column &column, int64_t group, std::byte *panel)
{
    const int64_t inPanel = column.index % PackedLayout::kPanelColumns;
    const int64_t first = group * tiling.chunksPerGroup * kTermsPerChunk<Held>;
    const int64_t end = min((group + 1) * tiling.chunksPerGroup, tiling.layout.chunks) * kTermsPerChunk<Held>;
    if constexpr (IsQuantised<Held>) {
        const bf16_t scale = ChooseScale<Held>(column, first, end);
        *reinterpret_cast<bf16_t *>(panel + PlaceOfScale(tiling.layout, inPanel, group)) = scale;
        for (int64_t term = first; term < end; term += kTermsPerLine<Held>) {
            uint32_t word = 0;
            for (int next = 0; next < kTermsPerLine<Held>; ++next) {
                word |= Quantise<Held>(column[term + next], Widen<bf16_t>(scale)) << ShiftOfCode(next);
            }
            *reinterpret_cast<uint32_t *>(panel + PlaceInPanel<Held>(inPanel, term)) = word;
        }
    } else {
        for (int64_t term = first; term < end; ++term) {
            *reinterpret_cast<Held *>(panel + PlaceInRows<Held>(tiling.layout, inPanel, term)) =
                Narrow<Held>(column[term]);
        }
    }
}

template <class Held> __global__ void PackGroups(const Tiling tiling, const AnyFloats weight, std::byte *packed)
{
    constexpr int64_t kColumns = PackedLayout::kPanelColumns;
    for (int64_t i = GridThread(); i < tiling.experts * tiling.layout.panels * tiling.groups * kColumns;
         i += GridThreads()) {
        const int64_t panel = i / kColumns / tiling.groups;
        const int64_t index = panel % tiling.layout.panels * kColumns + i % kColumns;
        const Column column = {weight, tiling.strides, panel / tiling.layout.panels * tiling.expertStride, index,
                               index < tiling.columns ? tiling.depth : 0};
        PackGroup<Held>(tiling, column, i / kColumns % tiling.groups, packed + panel * tiling.layout.panelBytes);
    }
}

} // namespace

Status PackWeightOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    Status status;
    VisitHeld(args.launch.GetOutDesc(0), [&]<class Held>() {
        status = Launch(PackGroups<Held>, tiling.launch, args, tiling,
                        {args.In(WEIGHT), args.launch.GetInDesc(WEIGHT).dtype}, args.Out(0));
    });
    return status;
}

} // namespace AsdOps::PackWeightOp
