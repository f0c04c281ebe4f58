#include "kernels/shared/sampling/tiling.h"
#include "asdops/params/verify_draft.h"
#include "kernels/common/order.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/sampling/call.h"

#include <bit>

#include "asdops/params/sample.h"
#include "kernels/common/scratch.h"

namespace AsdOps::Sampling {
using namespace Mki;
using Tiling = DrawTilingData;

Status CheckDrawInputs(const LaunchParam &launch, size_t firstSetting)
{
    const Dims &logits = launch.GetInDesc(kLogitsInput).dims;
    if (logits.back() > kMaxRankedLength) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "a row has ", logits.back(), " logits, past the limit of ",
                    kMaxRankedLength);
    }
    const auto expect = [&](Setting setting, std::string_view name, DtypeSet dtypes) {
        return ExpectTensor(launch, firstSetting + setting, name, dtypes, {logits[0]}, "one for each row");
    };
    MKI_RETURN_IF_ERROR(expect(TEMPERATURE, "temperature", TENSOR_DTYPE_FLOAT));
    MKI_RETURN_IF_ERROR(expect(TOP_K, "topK", kIndexDtypes));
    MKI_RETURN_IF_ERROR(expect(TOP_P, "topP", TENSOR_DTYPE_FLOAT));
    MKI_RETURN_IF_ERROR(expect(MIN_P, "minP", TENSOR_DTYPE_FLOAT));
    return ExpectRng(launch, firstSetting + RNG, logits[0]);
}

Status DrawTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    const Dims &logits = launch.GetInDesc(kLogitsInput).dims;
    const int64_t tokens = logits.back();
    const auto *verify = launch.GetParam().GetIf<OpParam::VerifyDraft>();
    const size_t settings = verify != nullptr ? kVerifySettings : kSampleSettings;
    const uint32_t seed = verify != nullptr ? verify->randSeed : launch.GetParam<OpParam::Sample>().randSeed;
    auto &tiling = info.NewTiling<Tiling>();
    tiling = {.verifies = verify != nullptr,
              .sequences = logits[0],
              .positions = verify != nullptr ? logits[1] : 1,
              .tokens = tokens,
              .streams = RowStreams::Of(launch, settings + RNG, seed),
              .leaves = CeilDiv(tokens, target.IsCpu() ? Tiling::kCpuLeafTokens : Tiling::kGpuLeafTokens),
              .massBits = 63 - static_cast<int32_t>(std::bit_width<uint64_t>(tokens))};
    constexpr int64_t kLeafBytes = 2 * sizeof(uint64_t);
    ScratchLayout scratch;
    if (target.IsCpu()) {
        // This is the cost, in bytes moved, of the steps after the first pass. Finding a cut is the longest of them.
        const bool cuts = launch.HasInTensor(settings + TOP_K) || launch.HasInTensor(settings + TOP_P);
        const double rowBytes = static_cast<double>(tokens * sizeof(float)) + (cuts ? 16384 : 4096);
        tiling.split = SplitWork(tiling.sequences, rowBytes * static_cast<double>(tiling.positions), target);
        scratch.Add(tiling.split.tasks * tiling.leaves, kLeafBytes);
        return scratch.Declare(info);
    }
    const int64_t rows = tiling.sequences * tiling.positions;
    constexpr int64_t kLeavesPerWarp = 8;
    const uint64_t threads = std::bit_ceil<uint64_t>(CeilDiv(tiling.leaves, kLeavesPerWarp) * kWarpThreads);
    const auto block = static_cast<int32_t>(std::min<uint64_t>(threads, Tiling::kGpuMaxThreads));
    tiling.leafTeams = Teams::For(rows * tiling.leaves, kWarpThreads, target);
    tiling.draw = {std::min(rows, int64_t{32} * target.workers), block,
                   block * Tiling::kGpuBinsPerThread * Tiling::kGpuBinBytes};
    scratch.Add(rows * tiling.leaves, kLeafBytes);
    if (tiling.verifies) {
        tiling.outcomesAt = scratch.Add(rows, sizeof(Outcome));
        tiling.accept = GridFor(tiling.sequences, target);
    }
    return scratch.Declare(info);
}

} // namespace AsdOps::Sampling
