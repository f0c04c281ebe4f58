#include "asdops/params/gather_elements.h"
#include "kernels/common/shapes.h"
#include "kernels/common/strides.h"
#include "kernels/shared/lookup/lookup.h"
#include "mki/operation.h"

namespace AsdOps::GatherElementsOp {
using namespace Lookup;
using namespace Mki;
namespace {

enum Input : uint8_t { X, INDICES };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_RETURN_IF_ERROR(ResolveElementIndices(launch, launch.GetParam<OpParam::GatherElements>().axis).GetStatus());
    shapes.push_back({launch.GetInDesc(X).dtype, launch.GetInDesc(INDICES).dims});
    return {};
}

LookupCall Describe(const LaunchParam &launch)
{
    const auto &param = launch.GetParam<OpParam::GatherElements>();
    const TensorDesc &y = launch.GetOutDesc(0);
    const Extents dims(y.dims);
    const size_t axis = *ResolveAxis(param.axis, y.Rank());
    const Extents ofIndices = BroadcastStrides(launch.GetInDesc(INDICES), y.Rank());
    Extents ofX = BroadcastStrides(launch.GetInDesc(X), y.Rank());
    ofX[axis] = 0;
    return {{dims, {BroadcastStrides(y, y.Rank()), ofX, ofIndices, PositionStrides(dims, ofIndices)}},
            axis,
            param.wrapNegative};
}

constexpr DataErrorKind kBadIndex = {
    ErrorCode::OUT_OF_RANGE, "GatherElementsOperation: indices[{0}] is {1}, outside {2}..{3} (the gathered axis of x)"};

} // namespace

OperationSpec GatherElementsOperation()
{
    return {.name = "GatherElementsOperation",
            .param = &kParamTypeOf<OpParam::GatherElements>,
            .inputs = {{"x"}, {.name = "indices", .isIndex = true}},
            .inferShape = InferShape,
            .kernels = LookupKernels<Describe, kBadIndex>::Entries("GatherElements")};
}

} // namespace AsdOps::GatherElementsOp
