#include "kernels/multinomial/multinomial/tiling/multinomial_tiling.h"

#include <bit>

#include "asdops/params/multinomial.h"
#include "kernels/common/packet_walk.h"
#include "kernels/common/scratch.h"

namespace AsdOps {
using namespace Mki;
namespace {

// Returns the strides between rows and within a row. A tensor of rank 1 is one row.
std::pair<int64_t, int64_t> RowStrides(const TensorDesc &desc)
{
    const Dims strides = desc.Strides();
    return {desc.Rank() == 2 ? strides[0] : 0, strides.back()};
}

// A draw walks through half a leaf, and a leaf's sum ends in a reduction across lanes.
int64_t LeafWeights(const MultinomialTilingData &tiling, const Target &target)
{
    const bool drawsFew = tiling.samples * 1024 <= tiling.weights;
    if (!drawsFew) {
        return 32;
    }
    return target.IsCpu() ? 512 : 128;
}

void ShareOut(const Target &target, int64_t width, MultinomialTilingData &tiling)
{
    if (!target.IsCpu()) {
        const int64_t busy = std::max(tiling.treeLeaves / 2, tiling.replacement ? tiling.samples : 0);
        tiling.sum = GridFor(tiling.rows * tiling.leaves * kWarpThreads, target);
        tiling.draw = {std::min(tiling.rows, int64_t{32} * target.workers),
                       static_cast<int32_t>(std::clamp<int64_t>(RoundUp(busy, kWarpThreads), kWarpThreads, 512))};
        return;
    }
    constexpr double kDrawBytes = 2048; // what could be moved in the time of one draw
    const double drawsPerRow = tiling.replacement ? 0 : static_cast<double>(tiling.samples);
    tiling.sumSplit = SplitWork(tiling.rows * tiling.leaves, static_cast<double>(tiling.leafWeights * width), target);
    tiling.treeSplit = SplitWork(tiling.rows, 16.0 * tiling.treeLeaves + kDrawBytes * drawsPerRow, target);
    tiling.drawSplit = SplitWork(tiling.replacement ? tiling.rows * tiling.samples : 0, kDrawBytes, target);
}

} // namespace

Status MultinomialTiling(const LaunchParam &launch, KernelInfo &info)
{
    const auto &param = launch.GetParam<OpParam::Multinomial>();
    const TensorDesc &weights = launch.GetInDesc(MultinomialTilingData::WEIGHTS);
    auto &tiling = info.NewTiling<MultinomialTilingData>();
    tiling = {.rows = weights.Rank() == 2 ? weights.dims[0] : 1,
              .weights = weights.dims.back(),
              .samples = param.numSamples,
              .replacement = param.replacement,
              .streams = RowStreams::Of(launch, MultinomialTilingData::RNG, param.randSeed)};
    std::tie(tiling.weightRowStride, tiling.weightStride) = RowStrides(weights);
    std::tie(tiling.outRowStride, tiling.outStride) = RowStrides(launch.GetOutDesc(0));
    tiling.leafWeights = LeafWeights(tiling, launch.GetTarget());
    tiling.leaves = CeilDiv(tiling.weights, tiling.leafWeights);
    tiling.treeLeaves = static_cast<int64_t>(std::bit_ceil<uint64_t>(tiling.leaves));
    tiling.drawnWords = tiling.replacement ? 0 : CeilDiv(tiling.weights, 32);
    ShareOut(launch.GetTarget(), ElementSize(weights.dtype), tiling);
    ScratchLayout scratch;
    scratch.Add(tiling.rows * 2 * tiling.treeLeaves, sizeof(double));
    tiling.drawnAt = scratch.Add(tiling.rows * tiling.drawnWords, sizeof(uint32_t));
    return scratch.Declare(info);
}

} // namespace AsdOps
