#pragma once

#include "kernels/common/lines.h"
#include "kernels/common/teams.h"
#include "kernels/common/work_split.h"

namespace AsdOps::CumsumOp {

enum Input : uint8_t { X };

/// - `inner`: the elements of a line are neighbours, and a vector or a team scans along them.
/// - `outer`: a lane or a thread has a line to itself, and the lines are usually neighbours.
/// - `split`: long lines are cut into pieces. One step leaves each piece's total in scratch, and then each piece is
///   scanned from the sum of those before it. An item is then numbered `piece * lines.count + line`.
///
/// A CPU's `inner` works through the same pieces one after another, and so gives the same bits as its `split`.
struct CumsumTilingData {
    static constexpr int64_t kTotalBytes = 16;

    Lines lines = {};    ///< These are the lines of x and y. In reverse, the steps are negative.
    Extents firsts = {}; ///< For x and y, this is the offset in a line of the element that is scanned first.
    bool exclusive = false;
    bool isInner = false;
    bool isSplit = false;
    Pieces pieces = {};

    WorkSplit split = {};
    Teams teams = {};
    Teams lineTeams = {}; ///< They turn the totals of a line's pieces into running ones.
};
MKI_FIELDS(CumsumTilingData, lines, firsts, exclusive, isInner, isSplit, pieces, split, teams, lineTeams);

Mki::Verdict CheckInnerCumsum(const Mki::LaunchParam &launch);
Mki::Verdict CheckSplitCumsum(const Mki::LaunchParam &launch);

Mki::Status InnerCumsumTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status OuterCumsumTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status SplitCumsumTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::CumsumOp
