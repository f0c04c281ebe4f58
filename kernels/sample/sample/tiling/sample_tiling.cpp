#include "kernels/sample/sample/tiling/sample_tiling.h"

#include <bit>

#include "asdops/params/sample.h"
#include "kernels/common/scratch.h"

namespace AsdOps::SampleOp {
using namespace Mki;
using Tiling = SampleTilingData;

Status SampleTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    const TensorDesc &logits = launch.GetInDesc(LOGITS);
    const int64_t tokens = logits.dims[1];
    auto &tiling = info.NewTiling<Tiling>();
    tiling = {.rows = logits.dims[0],
              .tokens = tokens,
              .tokenStride = logits.Strides()[1],
              .outStride = launch.GetOutDesc(0).Strides()[0],
              .isTopKInt64 = launch.HasInTensor(TOP_K) && launch.GetInDesc(TOP_K).dtype == TENSOR_DTYPE_INT64,
              .streams = RowStreams::Of(launch, RNG, launch.GetParam<OpParam::Sample>().randSeed),
              .leaves = CeilDiv(tokens, target.IsCpu() ? Tiling::kCpuLeafTokens : Tiling::kGpuLeafTokens),
              .massBits = 63 - static_cast<int32_t>(std::bit_width<uint64_t>(tokens))};
    for (size_t input = 0; input < RNG; ++input) {
        tiling.rowStrides.push_back(launch.HasInTensor(input) ? launch.GetInDesc(input).Strides()[0] : 0);
    }
    constexpr int64_t kLeafBytes = 2 * sizeof(uint64_t);
    if (target.IsCpu()) {
        // This is the cost, in bytes moved, of the steps after the first pass. Finding a cut is the longest of them.
        const double drawBytes = launch.HasInTensor(TOP_K) || launch.HasInTensor(TOP_P) ? 16384 : 4096;
        tiling.split = SplitWork(tiling.rows, static_cast<double>(tokens * sizeof(float)) + drawBytes, target);
        return DeclareScratch(info, tiling.split.tasks * tiling.leaves, kLeafBytes);
    }
    constexpr int64_t kLeavesPerWarp = 8;
    const uint64_t threads = std::bit_ceil<uint64_t>(CeilDiv(tiling.leaves, kLeavesPerWarp) * kWarpThreads);
    const auto block = static_cast<int32_t>(std::min<uint64_t>(threads, Tiling::kGpuMaxThreads));
    tiling.leafTeams = Teams::For(tiling.rows * tiling.leaves, kWarpThreads, target);
    tiling.draw = {std::min(tiling.rows, int64_t{32} * target.workers), block,
                   block * Tiling::kGpuBinsPerThread * Tiling::kGpuBinBytes};
    return DeclareScratch(info, tiling.rows * tiling.leaves, kLeafBytes);
}

} // namespace AsdOps::SampleOp
