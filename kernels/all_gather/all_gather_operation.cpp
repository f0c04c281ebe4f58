#include "asdops/params/all_gather.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/collective/collective.h"

namespace AsdOps::AllGatherOp {
using namespace Collective;
using namespace Mki;
namespace {

enum Input : uint8_t { X };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_RETURN_IF_ERROR(CheckCollective(launch));
    const auto &param = launch.GetParam<OpParam::AllGather>();
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(param.axis, x.Rank()));
    Dims dims = x.dims;
    if (__builtin_mul_overflow(dims[axis], param.ranks, &dims[axis])) {
        return InvalidArgument("x has dims ", x.dims, ", and ", param.ranks, " times axis ", axis, " overflows");
    }
    shapes.push_back({x.dtype, dims});
    return {};
}

} // namespace

OperationSpec AllGatherOperation()
{
    return {.name = "AllGatherOperation",
            .param = &kParamTypeOf<OpParam::AllGather>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = MovingKernels("AllGather")};
}

} // namespace AsdOps::AllGatherOp
