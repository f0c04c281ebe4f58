#include "kernels/common/lines.h"

#include <algorithm>

namespace AsdOps {
using namespace Mki;

Layout LayoutOfOtherAxes(const LaunchParam &launch, AxisSet walked, const Dims &tile)
{
    const TensorDesc &x = launch.GetInDesc(0);
    Layout layout;
    for (size_t operand = 0; operand <= launch.GetOutTensorCount(); ++operand) {
        const Dims strides = (operand == 0 ? x : launch.GetOutDesc(operand - 1)).Strides();
        Extents &kept = layout.strides[operand];
        for (size_t axis = 0; axis < x.Rank(); ++axis) {
            if (walked[axis]) {
                continue;
            }
            kept.push_back(strides[strides.size() == x.Rank() ? axis : kept.size()]);
            if (operand == 0) {
                layout.dims.push_back(x.dims[axis]);
            }
            if (operand == 0 && !tile.empty()) {
                layout.tile.push_back(tile[tile.size() == x.Rank() ? axis : layout.tile.size()]);
            }
        }
    }
    return layout.Collapsed();
}

void TakeTileOfLines(const Dims &asked, const Dims &dims, AxisSet whole, bool sharesLines, KernelInfo &info)
{
    if (asked.empty()) {
        return;
    }
    if (sharesLines) {
        info.SetTileNote("its threads share a row in a way that the row's length decides");
        return;
    }
    Dims tile = ClampTile(asked, dims);
    for (size_t axis = 0; axis < tile.size(); ++axis) {
        if (whole[axis] && tile[axis] < dims[axis]) {
            tile[axis] = dims[axis];
            info.SetTileNote("a tile has whole rows");
        }
    }
    info.SetTile(tile);
}

Lines Lines::Along(const LaunchParam &launch, size_t axis, const Dims &tile)
{
    Lines lines = {.starts = LayoutOfOtherAxes(launch, AxisSet().set(axis), tile),
                   .length = launch.GetInDesc(0).dims[axis]};
    lines.count = lines.starts.Count();
    lines.steps.push_back(launch.GetInDesc(0).Strides()[axis]);
    for (const Tensor &output : launch.GetOutTensors()) {
        lines.steps.push_back(output.desc.Strides()[axis]);
    }
    return lines;
}

Pieces Pieces::Of(int64_t total, int64_t minLength, int64_t maximum)
{
    const int64_t count = std::min(total / RoundUp(minLength, kUnit), maximum);
    if (count < 2) {
        return Whole(total);
    }
    const int64_t units = total / kUnit;
    return {.count = count, .length = units / count * kUnit, .longer = units % count, .total = total};
}

} // namespace AsdOps
