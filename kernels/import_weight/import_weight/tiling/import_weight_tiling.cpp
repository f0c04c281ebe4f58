#include "kernels/import_weight/import_weight/tiling/import_weight_tiling.h"

#include "kernels/common/packet_walk.h"

namespace AsdOps::ImportWeightOp {
using namespace Mki;
namespace {

SourceStrides StridesOf(const LaunchParam &launch, size_t input)
{
    if (!launch.HasInTensor(input)) {
        return {};
    }
    const Dims strides = launch.GetInDesc(input).Strides();
    SourceStrides of = {strides.size() == 3 ? strides[0] : 0, strides[strides.size() - 2], strides.back()};
    if (IsTransposed(launch.GetParam<OpParam::ImportWeight>().source)) {
        std::swap(of.row, of.term);
    }
    return of;
}

} // namespace

Status ImportWeightTiling(const LaunchParam &launch, KernelInfo &info)
{
    MKI_ASSIGN_OR_RETURN(const SourceShape source, ShapeOfSource(launch));
    const TensorDesc &packed = source.packed;
    const PackedLayout layout = PackedLayout::Of(packed);
    auto &tiling = info.NewTiling<ImportWeightTilingData>();
    tiling = {.rows = packed.dims[packed.Rank() - 2],
              .depth = packed.dims.back(),
              .panels = layout.chunks != 0 ? PackedLayout::ExpertsOf(packed) * layout.panels : 0,
              .termsPerScale = source.termsPerScale,
              .rowsPerScale = source.rowsPerScale,
              .layout = layout,
              .codes = StridesOf(launch, CODES),
              .scales = StridesOf(launch, SCALES),
              .zeros = StridesOf(launch, ZEROS)};
    if (const Target &target = launch.GetTarget(); target.IsCpu()) {
        tiling.split = SplitWork(tiling.panels, 8.0 * static_cast<double>(layout.panelBytes), target);
    } else {
        tiling.launch = GridFor(tiling.panels * layout.chunks * PackedLayout::kPanelColumns, target);
    }
    return {};
}

} // namespace AsdOps::ImportWeightOp
