#include "kernels/reduce/reduce/tiling/reduce_tiling.h"

#include <algorithm>
#include <utility>

#include "kernels/common/scratch.h"
#include "kernels/common/shapes.h"

namespace AsdOps::ReduceOp {
using namespace Mki;
namespace {

// A shorter run does not pay for merging the lanes of a vector.
constexpr int64_t kMinInnerRun = 8;

struct Terms {
    AxisSet axes;
    FlatView view;
    int64_t count = 0;

    bool AreNeighbours() const { return view.strides.back() == 1 && view.dims.back() >= kMinInnerRun; }
};

Terms TermsOf(const LaunchParam &launch)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const Dims strides = x.Strides();
    const AxisSet axes = *ReducedAxes(launch);
    Layout layout;
    for (size_t axis = 0; axis < x.Rank(); ++axis) {
        if (axes[axis]) {
            layout.dims.push_back(x.dims[axis]);
            layout.strides[0].push_back(strides[axis]);
        }
    }
    layout = layout.Collapsed();
    Terms terms = {axes, {layout.dims, layout.strides[0]}, layout.Count()};
    // Each run has a cost of its own, so make long ones.
    if (FlatView &view = terms.view; view.dims.back() < kMinInnerRun || view.strides.back() == 0) {
        const auto longest = static_cast<size_t>(std::ranges::max_element(view.dims) - view.dims.begin());
        std::swap(view.dims[longest], view.dims[view.dims.size() - 1]);
        std::swap(view.strides[longest], view.strides[view.dims.size() - 1]);
    }
    return terms;
}

// A piece is long enough that the partial results are a few percent of the traffic at most.
int64_t MinPieceLength(const Terms &terms, const Target &target)
{
    if (target.IsCpu()) {
        return terms.AreNeighbours() ? 8192 : 256;
    }
    return terms.AreNeighbours() ? 2048 : 128;
}

void TileForCpu(int64_t width, const Target &target, ReduceTilingData &tiling)
{
    // Outputs are taken a row at a time, and rows with this little work would be all overhead.
    constexpr int64_t kMinRowTerms = 128;
    Layout &outputs = tiling.outputs;
    if (const size_t rank = outputs.dims.size(); rank > 1 && outputs.Columns() < 8 &&
                                                 outputs.Columns() * tiling.pieces.length < kMinRowTerms &&
                                                 outputs.dims[rank - 2] > outputs.Columns()) {
        for (Extents *extents : {&outputs.dims, &outputs.tile, &outputs.strides[0], &outputs.strides[1]}) {
            std::swap((*extents)[rank - 2], (*extents)[rank - 1]);
        }
    }
    const int64_t pieces = tiling.pieces.count;
    const auto itemBytes =
        static_cast<double>(tiling.pieces.length + 2) * static_cast<double>(std::max<int64_t>(width, 4));
    constexpr int64_t kLineElements = 16;
    tiling.split = SplitWork(pieces * tiling.outputCount, itemBytes, target,
                             tiling.isInner ? 1 : std::clamp<int64_t>(tiling.outputCount, 1, kLineElements));
    // A wider band updates the partial results less often, but a narrower one is prefetched better from beyond L2.
    const double taskBytes = itemBytes * static_cast<double>(tiling.split.itemsPerTask);
    tiling.bandGroups = taskBytes > static_cast<double>(target.localBytes) ? 1 : 2;
    if (!outputs.tile.empty()) {
        tiling.split = SplitTiles(outputs.Steps(), target);
    }
    if (pieces > 1) {
        tiling.mergeSplit =
            SplitWork(tiling.outputCount, static_cast<double>(pieces * ReduceTilingData::kPartialBytes), target);
    }
}

void TileForGpu(int64_t width, const Target &target, ReduceTilingData &tiling)
{
    // A member takes several packets or partial results, or its team would mostly shuffle.
    constexpr int64_t kLoadsPerMember = 4;
    const int64_t packets = std::min(tiling.terms.dims.back(), tiling.pieces.length) / (kPacketBytes / width);
    tiling.teams =
        Teams::For(tiling.pieces.count * tiling.outputCount, tiling.isInner ? packets / kLoadsPerMember : 1, target);
    if (tiling.pieces.count > 1) {
        tiling.mergeTeams = Teams::For(tiling.outputCount, tiling.pieces.count / kLoadsPerMember, target);
    }
}

Status Tile(const LaunchParam &launch, KernelInfo &info, const Terms &terms, bool isInner, const Pieces &pieces)
{
    const ReduceFunction &function = *FindReduceFunction(launch.GetParam<OpParam::Reduce>().reduceType);
    const Target &target = launch.GetTarget();
    TakeTileOfLines(launch.GetTile(), launch.GetOutDesc(0).dims, {}, pieces.count > 1 || !target.IsCpu(), info);
    auto &tiling = info.NewTiling<ReduceTilingData>();
    tiling = {.reducer = function.reducer,
              .averages = function.averages,
              .mirrors = function.mirrors,
              .isInner = isInner,
              .outputs = LayoutOfOtherAxes(launch, terms.axes, info.GetTile()),
              .outputCount = launch.GetOutDesc(0).Numel(),
              .terms = terms.view,
              .pieces = pieces};
    (target.IsCpu() ? TileForCpu : TileForGpu)(ElementSize(launch.GetInDesc(X).dtype), target, tiling);
    return DeclareScratch(info, pieces.count > 1 ? pieces.count * tiling.outputCount : 0,
                          ReduceTilingData::kPartialBytes);
}

} // namespace

Result<AxisSet> ReducedAxes(const LaunchParam &launch)
{
    const Dims &axes = launch.GetParam<OpParam::Reduce>().axes;
    const size_t rank = launch.GetInDesc(X).Rank();
    if (axes.empty()) {
        return AxisSet((1U << rank) - 1);
    }
    AxisSet reduced;
    for (const int64_t given : axes) {
        MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(given, rank));
        if (reduced[axis]) {
            return InvalidArgument("axes ", axes, " names axis ", axis, " twice");
        }
        reduced.set(axis);
    }
    return reduced;
}

Verdict CheckInnerReduce(const LaunchParam &launch)
{
    return TermsOf(launch).AreNeighbours()
               ? Verdict::Accept()
               : Verdict::Refuse("the reduced axes have no run of {0} neighbouring elements", kMinInnerRun);
}

Verdict CheckSplitReduce(const LaunchParam &launch)
{
    const Terms terms = TermsOf(launch);
    const int64_t minimum = 2 * MinPieceLength(terms, launch.GetTarget());
    return terms.count >= minimum ? Verdict::Accept()
                                  : Verdict::Refuse("an output has {0} terms, needs {1} or more", terms.count, minimum);
}

Status InnerReduceTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Terms terms = TermsOf(launch);
    return Tile(launch, info, terms, true, Pieces::Whole(terms.count));
}

Status OuterReduceTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Terms terms = TermsOf(launch);
    return Tile(launch, info, terms, false, Pieces::Whole(terms.count));
}

Status SplitReduceTiling(const LaunchParam &launch, KernelInfo &info)
{
    // These are enough pieces for one output to occupy the largest device.
    const int64_t maximum = launch.GetTarget().IsCpu() ? 256 : 4096;
    const Terms terms = TermsOf(launch);
    return Tile(launch, info, terms, terms.AreNeighbours(),
                Pieces::Of(terms.count, MinPieceLength(terms, launch.GetTarget()), maximum));
}

} // namespace AsdOps::ReduceOp
