#include "kernels/shared/rows/row_geometry.h"

namespace AsdOps::Rows {
using namespace Mki;
namespace {

using OperandStrides = std::array<Extents, kRowOperands>;

// Adds an axis to a row, as part of the last one if every operand continues evenly.
void AppendAxis(RowGeometry &rows, const RowDescs &descs, const OperandStrides &strides, size_t axis, int64_t extent)
{
    bool merges = !rows.dims.empty();
    for (size_t operand = 0; operand < kRowOperands && merges; ++operand) {
        merges = descs[operand] == nullptr || rows.strides[operand].back() == strides[operand][axis] * extent;
    }
    if (!merges) {
        rows.dims.push_back(1);
    }
    const size_t last = rows.dims.size() - 1;
    rows.dims[last] *= extent;
    for (size_t operand = 0; operand < kRowOperands; ++operand) {
        if (descs[operand] == nullptr) {
            continue;
        }
        if (!merges) {
            rows.strides[operand].push_back(0);
        }
        rows.strides[operand][last] = extent == 1 ? 1 : strides[operand][axis];
    }
}

} // namespace

RowGeometry RowGeometry::Of(const RowDescs &descs, size_t first, size_t last, const Dims &tile)
{
    const TensorDesc &x = *descs[ROW_X];
    RowGeometry rows = {.length = 1, .width = ElementSize(x.dtype)};
    if (x.Numel() == 0) {
        return {};
    }
    OperandStrides strides;
    Layout starts = {.dims = Extents(x.dims), .tile = Extents(tile)};
    for (size_t operand = 0; operand < kRowOperands; ++operand) {
        if (descs[operand] != nullptr) {
            strides[operand] = BroadcastStrides(*descs[operand], x.Rank());
        }
        if (operand < kMaxOperands) {
            starts.strides[operand] = strides[operand];
        }
    }
    for (size_t axis = first; axis < last; ++axis) {
        if (x.dims[axis] != 1) {
            AppendAxis(rows, descs, strides, axis, x.dims[axis]);
            rows.length *= x.dims[axis];
            starts.dims[axis] = 1;
        }
    }
    if (rows.dims.empty()) {
        AppendAxis(rows, descs, strides, 0, 1);
    }
    rows.starts = starts.Collapsed();
    rows.count = rows.starts.Count();
    return rows;
}

bool RowGeometry::IsDense(size_t operand) const
{
    int64_t run = 1;
    for (size_t axis = strides[operand].size(); axis-- > 0; run *= dims[axis]) {
        if (strides[operand][axis] != run) {
            return false;
        }
    }
    return true;
}

} // namespace AsdOps::Rows
