#include "asdops/params/transpose.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps::TransposeOp {
using namespace Copy;
using namespace Mki;
namespace {

enum Input : uint8_t { X };

// The axis of x that each axis of y is.
Result<Axes> SourceAxes(const LaunchParam &launch)
{
    const Dims &perm = launch.GetParam<OpParam::Transpose>().perm;
    const size_t rank = launch.GetInDesc(X).Rank();
    if (perm.empty()) {
        Axes reversed;
        for (size_t axis = rank; axis-- > 0;) {
            reversed.push_back(axis);
        }
        return reversed;
    }
    if (perm.size() != rank) {
        return InvalidArgument("perm ", perm, " has ", perm.size(), " entries, needs ", rank, " for ",
                               launch.GetInDesc(X));
    }
    return ResolveAxes("perm", perm, rank);
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_ASSIGN_OR_RETURN(const Axes axes, SourceAxes(launch));
    shapes.push_back({x.dtype});
    for (const size_t axis : axes) {
        shapes[0].dims.push_back(x.dims[axis]);
    }
    return {};
}

CopyView Describe(const LaunchParam &launch)
{
    CopyView view = CopyView::Between(launch.GetOutDesc(0), launch.GetInDesc(X));
    const Extents ofX = view.layout.strides[CopyView::FROM];
    const Axes axes = *SourceAxes(launch);
    for (size_t axis = 0; axis < axes.size(); ++axis) {
        view.layout.strides[CopyView::FROM][axis] = ofX[axes[axis]];
    }
    return view;
}

} // namespace

OperationSpec TransposeOperation()
{
    return {.name = "TransposeOperation",
            .param = &kParamTypeOf<OpParam::Transpose>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = CopyKernels<Describe>("Transpose")};
}

} // namespace AsdOps::TransposeOp
