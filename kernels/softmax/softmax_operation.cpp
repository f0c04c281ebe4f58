#include "kernels/softmax/softmax/softmax_kernels.h"
#include "mki/operation.h"

namespace AsdOps::SoftmaxOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_RETURN_IF_ERROR(ResolveRowAxis(launch.GetParam<OpParam::Softmax>().axis, x.Rank()).GetStatus());
    shapes.push_back({x.dtype, x.dims});
    return {};
}

} // namespace

OperationSpec SoftmaxOperation()
{
    OperationSpec spec = {.name = "SoftmaxOperation",
                          .param = &kParamTypeOf<OpParam::Softmax>,
                          .inputs = {{"x"}},
                          .inferShape = InferShape,
                          .inPlace = {{0, 0}}};
    RowFamilies<DescribeSoftmax>::AddEntries(spec.kernels, "Softmax", Signature::kAnyVariant, SoftmaxOnCpu,
                                             MKI_CUDA_KERNEL(SoftmaxOnCuda));
    return spec;
}

} // namespace AsdOps::SoftmaxOp
