#include "asdops/params/reduce_scatter.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/collective/collective.h"

namespace AsdOps::ReduceScatterOp {
using namespace Collective;
using namespace Mki;
namespace {

enum Input : uint8_t { X };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_RETURN_IF_ERROR(CheckCollective(launch));
    const auto &param = launch.GetParam<OpParam::ReduceScatter>();
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(param.axis, x.Rank()));
    Dims dims = x.dims;
    if (dims[axis] % param.ranks != 0) {
        return InvalidArgument("x has extent ", dims[axis], " on axis ", axis, ", needs a multiple of the ",
                               param.ranks, " ranks");
    }
    dims[axis] /= param.ranks;
    shapes.push_back({x.dtype, dims});
    return {};
}

} // namespace

OperationSpec ReduceScatterOperation()
{
    return {.name = "ReduceScatterOperation",
            .param = &kParamTypeOf<OpParam::ReduceScatter>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = CombiningKernels("ReduceScatter")};
}

} // namespace AsdOps::ReduceScatterOp
