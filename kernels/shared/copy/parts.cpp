#include "kernels/shared/copy/parts.h"

#include "kernels/common/shapes.h"

namespace AsdOps::Copy {
using namespace Mki;
namespace {

struct Cut {
    explicit Cut(const LaunchParam &launch)
        : joins(launch.GetInTensorCount() > 1), whole(joins ? launch.GetOutDesc(0) : launch.GetInDesc(0)),
          parts(joins ? std::span<const Tensor>(launch.GetInTensors()) : launch.GetOutTensors())
    {
    }

    bool joins;
    const TensorDesc &whole;
    std::span<const Tensor> parts;
};

} // namespace

Status TileParts(const LaunchParam &launch, int64_t axis, KernelInfo &info)
{
    const Cut cut(launch);
    const Target &target = launch.GetTarget();
    auto &tiling = info.NewTiling<PartsTiling>();
    MKI_ASSIGN_OR_RETURN(tiling.axis, ResolveAxis(axis, cut.whole.Rank()));
    const int64_t bytes = cut.whole.Numel() * ElementSize(cut.whole.dtype);
    if (!target.IsCpu() || bytes == 0) {
        return {};
    }
    // Going through the list of parts must stay a small share of a band's work.
    constexpr int64_t kBandBytes = 128 * 1024;
    constexpr int64_t kBytesPerPart = 2 * 1024;
    const int64_t tasks = SplitWork(bytes, 2, target).tasks;
    const int64_t bandsPerTask = CeilDiv(bytes / tasks, std::max(kBandBytes, std::ssize(cut.parts) * kBytesPerPart));
    tiling.split = {tasks * bandsPerTask, tasks, bandsPerTask};
    tiling.nonTemporalStores = ShouldUseNonTemporalStores(2 * static_cast<double>(bytes), target);
    return {};
}

Status TileEachPart(const LaunchParam &launch, KernelInfo &info)
{
    const Cut cut(launch);
    const auto &tiling = info.GetTiling<PartsTiling>();
    const Extents wholeStrides = BroadcastStrides(cut.whole, cut.whole.Rank());
    std::vector<CopyTiling> &copies = PlanState<std::vector<CopyTiling>>::Reuse(info);
    copies.clear();
    copies.reserve(cut.parts.size());
    int64_t first = 0;
    for (const Tensor &part : cut.parts) {
        CopyView view = CopyView::Between(part.desc, part.desc);
        view.layout.strides[cut.joins ? CopyView::TO : CopyView::FROM] = wholeStrides;
        (cut.joins ? view.toStart : view.fromStart) = first * wholeStrides[tiling.axis];
        copies.push_back(TileCopy(view, launch.GetTarget()));
        copies.back().nonTemporalStores = tiling.nonTemporalStores;
        first += part.desc.dims[tiling.axis];
    }
    return {};
}

Status CopyPartsOnCpu(const KernelArgs &args)
{
    const WorkSplit &bands = args.Tiling<PartsTiling>().split;
    const std::span<const CopyTiling> parts = PartsOf(args);
    ForEachRange(args, bands, [&](int64_t begin, int64_t end) {
        for (int64_t band = begin; band < end; ++band) {
            for (size_t part = 0; part < parts.size(); ++part) {
                // Each part rounds its share differently. Otherwise all parts of a single tile would fall to the last
                // band.
                const auto tilesBefore = [&](int64_t later) {
                    const __int128_t share = __int128_t{later} * parts[part].split.items;
                    return static_cast<int64_t>((share + part * bands.items / parts.size()) / bands.items);
                };
                if (const int64_t from = tilesBefore(band), to = tilesBefore(band + 1); from < to) {
                    CopyTiles(parts[part], DestinationOfPart(args, part), SourceOfPart(args, part), from, to);
                }
            }
        }
    });
    return {};
}

} // namespace AsdOps::Copy
