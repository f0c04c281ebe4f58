#include "asdops/params/gather.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/lookup/lookup.h"
#include "mki/operation.h"

namespace AsdOps::GatherOp {
using namespace Lookup;
using namespace Mki;
namespace {

enum Input : uint8_t { X, INDICES };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const TensorDesc &indices = launch.GetInDesc(INDICES);
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, INDICES, "indices", kIndexDtypes));
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(launch.GetParam<OpParam::Gather>().axis, x.Rank()));
    Dims dims(x.dims.begin(), x.dims.begin() + axis);
    for (const int64_t extent : indices.dims) {
        dims.push_back(extent);
    }
    for (size_t later = axis + 1; later < x.Rank(); ++later) {
        dims.push_back(x.dims[later]);
    }
    shapes.push_back({x.dtype, dims});
    return {};
}

// x stands still on the axes that come from the indices, and they on all others.
LookupCall Describe(const LaunchParam &launch)
{
    const auto &param = launch.GetParam<OpParam::Gather>();
    const TensorDesc &y = launch.GetOutDesc(0);
    const TensorDesc &indices = launch.GetInDesc(INDICES);
    const Dims ofX = launch.GetInDesc(X).Strides();
    const Dims ofIndices = indices.Strides();
    const Dims ofPosition = TensorDesc{.dims = indices.dims}.Strides();
    const size_t first = *ResolveAxis(param.axis, ofX.size());
    const size_t last = first + indices.Rank();

    Layout layout = {.dims = Extents(y.dims), .strides = {Extents(y.Strides())}};
    for (size_t axis = 0; axis < y.Rank(); ++axis) {
        const bool isOfIndices = axis >= first && axis < last;
        layout.strides[LookupCall::X].push_back(isOfIndices ? 0 : ofX[axis < first ? axis : axis + 1 - indices.Rank()]);
        layout.strides[LookupCall::INDICES].push_back(isOfIndices ? ofIndices[axis - first] : 0);
        layout.strides[LookupCall::POSITION].push_back(isOfIndices ? ofPosition[axis - first] : 0);
    }
    return {layout, first, param.wrapNegative};
}

constexpr DataErrorKind kBadIndex = {ErrorCode::OUT_OF_RANGE,
                                     "GatherOperation: indices[{0}] is {1}, outside {2}..{3} (the gathered axis of x)"};

} // namespace

OperationSpec GatherOperation()
{
    return {.name = "GatherOperation",
            .param = &kParamTypeOf<OpParam::Gather>,
            .inputs = {{"x"}, {.name = "indices", .isIndex = true}},
            .inferShape = InferShape,
            .kernels = LookupKernels<Describe, kBadIndex>::Entries("Gather")};
}

} // namespace AsdOps::GatherOp
