#pragma once

#include "kernels/common/lines.h"
#include "kernels/common/teams.h"
#include "kernels/common/work_split.h"
#include "kernels/reduce/reduce_functions.h"

namespace AsdOps::ReduceOp {

enum Input : uint8_t { X };

/// An item is one piece of one output's terms, and is numbered `piece * outputCount + output`.
///
/// - `inner`: the terms are neighbours, and a vector or a team runs along them.
/// - `outer`: a lane or a thread has an output to itself, and the outputs are usually neighbours.
/// - `split`: either of those on the pieces of a long reduction, which keeps all workers busy with few outputs. Each
///   item leaves a partial result in scratch, and a second step merges them in a fixed order.
///
/// The family and the pieces follow from the reduced axes alone, so neither workers nor batch change any bits.
struct ReduceTilingData {
    static constexpr int64_t kPartialBytes = 16;

    ReducerKind reducer = ReducerKind::SUM;
    bool averages = false;
    bool mirrors = false;
    bool isInner = false;
    Layout outputs = {}; ///< Of x and y.
    int64_t outputCount = 0;
    FlatView terms = {}; ///< These are one output's terms. The last axis makes the runs.
    Pieces pieces = {};

    WorkSplit split = {};
    WorkSplit mergeSplit = {};
    int64_t bandGroups = 0; ///< The groups of terms that a CPU's `outer` reads side by side. It changes no bits.
    Teams teams = {};
    Teams mergeTeams = {};

    /// Calls `visit(offset, position, count)` for each run of evenly spaced terms, of those from `begin` to `end` - 1.
    template <class Visit> MKI_HOST_DEVICE void ForEachRun(int64_t begin, int64_t end, Visit visit) const
    {
        for (int64_t position = begin; position < end;) {
            const int64_t runEnd = terms.dims.size() == 1 ? end : RoundUp(position + 1, terms.dims.back());
            const int64_t count = (runEnd < end ? runEnd : end) - position;
            visit(terms.Offset(position), position, count);
            position += count;
        }
    }
};
MKI_FIELDS(ReduceTilingData, reducer, averages, mirrors, isInner, outputs, outputCount, terms, pieces, split,
           mergeSplit, bandGroups, teams, mergeTeams);

/// The parameter `axes`, or why it is wrong for input 0.
Mki::Result<AxisSet> ReducedAxes(const Mki::LaunchParam &launch);

Mki::Verdict CheckInnerReduce(const Mki::LaunchParam &launch);
Mki::Verdict CheckSplitReduce(const Mki::LaunchParam &launch);

Mki::Status InnerReduceTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status OuterReduceTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status SplitReduceTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::ReduceOp
