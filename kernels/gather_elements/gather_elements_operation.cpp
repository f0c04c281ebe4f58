#include "asdops/params/gather_elements.h"
#include "kernels/common/lookup/lookup.h"
#include "kernels/common/shapes.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_RETURN_IF_ERROR(ResolveElementIndices(launch, launch.GetParam<OpParam::GatherElements>().axis).GetStatus());
    shapes.push_back({launch.GetInDesc(0).dtype, launch.GetInDesc(1).dims});
    return {};
}

LookupCall Describe(const LaunchParam &launch)
{
    using enum LookupCall::Operand;
    const auto &param = launch.GetParam<OpParam::GatherElements>();
    const TensorDesc &y = launch.GetOutDesc(0);
    const size_t rank = y.Rank();
    LookupCall call = {
        .layout = {Extents(y.dims),
                   {BroadcastStrides(y, rank), BroadcastStrides(launch.GetInDesc(0), rank),
                    BroadcastStrides(launch.GetInDesc(1), rank), BroadcastStrides({.dims = y.dims}, rank)}},
        .axis = *ResolveAxis(param.axis, rank),
        .wrapNegative = param.wrapNegative};
    auto &strides = call.layout.strides;
    strides[X][call.axis] = 0;
    // An expanded index counts as one, so that the elements which share it can move as a run.
    for (size_t axis = 0; axis < rank; ++axis) {
        strides[POSITION][axis] *= strides[INDICES][axis] != 0 ? 1 : 0;
    }
    return call;
}

constexpr DataErrorKind kBadIndex = {
    ErrorCode::OUT_OF_RANGE, "GatherElementsOperation: indices[{0}] is {1}, outside {2}..{3} (the gathered axis of x)"};

} // namespace

OperationSpec GatherElementsOperation()
{
    return {.name = "GatherElementsOperation",
            .param = &kParamTypeOf<OpParam::GatherElements>,
            .inputs = {{"x"}, {"indices"}},
            .inferShape = InferShape,
            .kernels = LookupKernels<Describe, kBadIndex>::Rows("GatherElements")};
}

} // namespace AsdOps
