#pragma once

#include <cstdint>

#include "kernels/common/launch_shape.h"
#include "kernels/common/scratch.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/attention/problem.h"
#include "kernels/shared/attention/split_kv.h"
#include "mki/kernel_table.h"

namespace AsdOps::Attention {

/// The scratch of a CPU task. Rows are `queryStride` or `sumStride` apart, and the rest are offsets in floats.
struct AttentionTaskLayout {
    /// The keys of one step of the online softmax.
    static constexpr int64_t kBlockKeys = 64;
    static constexpr int64_t kMaxRows = 384;
    /// The most words of each of a block's keys that are packed at a time.
    static constexpr int64_t kPanelDepth = 128;

    int64_t queryStride = 0;
    int64_t sumStride = 0;
    int64_t weightsAt = 0;
    int64_t weightSumsAt = 0;
    int64_t sumsAt = 0;
    int64_t panelsAt = 0;
    int64_t totalsAt = 0;
    int64_t rowKeysAt = 0;
    int64_t floats = 0;
};
MKI_FIELDS(AttentionTaskLayout, queryStride, sumStride, weightsAt, weightSumsAt, sumsAt, panelsAt, totalsAt, rowKeysAt,
           floats);

/// Tiling sees only capacities, so it fixes sizes and bounds, and the kernel shares out the live sequences at launch.
/// The scratch has a `SequenceWork` for each sequence and two more, then the partial results, the summary of
/// the mask, and the device's part.
struct AttentionTilingData {
    AttentionProblem problem = {};
    int64_t tileRows = 0;  ///< The most rows of a work item.
    int64_t splitRows = 0; ///< A sequence with no more rows than this gives each split to an item of its own.
    int64_t partials = 0;  ///< The scratch holds this many partial results. Further sequences are not split.
    int64_t partialsAt = 0;
    int64_t maskRowsAt = 0;
    int64_t deviceAt = 0;

    /// The device's part has the scratch of each task.
    int64_t tasks = 0;
    bool multipliesBf16 = false;
    AttentionTaskLayout task = {};
    WorkSplit scanMask = {};

    /// The device's part has a flag for each sequence with a bad page.
    bool usesTensorCores = false;
    bool mayShortenSplits = false;
    LaunchShape summarise = {};
    LaunchShape schedule = {};
    LaunchShape attend = {};
    LaunchShape merge = {};
};
MKI_FIELDS(AttentionTilingData, problem, tileRows, splitRows, partials, partialsAt, maskRowsAt, deviceAt, tasks,
           multipliesBf16, task, scanMask, usesTensorCores, mayShortenSplits, summarise, schedule, attend, merge);

/// Returns the cost in `SplitWork`'s unit: the bytes that a core could move while it takes that many rows over that
/// many keys.
double AttentionWork(const AttentionProblem &problem, int64_t rows, int64_t keys);

Mki::Status AttentionTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Verdict CheckAttentionInBf16(const Mki::LaunchParam &launch);
Mki::Status AttentionInBf16Tiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Verdict CheckAttentionOnTensorCores(const Mki::LaunchParam &launch);
Mki::Status AttentionOnTensorCoresTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::Attention
