#include <algorithm>

#include "asdops/params/embedding_backward.h"
#include "kernels/common/shapes.h"
#include "kernels/embedding_backward/embedding_backward/embedding_backward_kernels.h"
#include "mki/operation.h"

namespace AsdOps::EmbeddingBackwardOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::EmbeddingBackward>();
    const TensorDesc &grad = launch.GetInDesc(GRAD);
    const TensorDesc &indices = launch.GetInDesc(INDICES);
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, INDICES, "indices", kIndexDtypes));
    if (grad.Rank() != indices.Rank() + 1 || !std::equal(indices.dims.begin(), indices.dims.end(), grad.dims.begin())) {
        return InvalidArgument("grad has dims ", grad.dims, ", needs those of indices, ", indices.dims,
                               ", and one more");
    }
    if (param.numWeights < 0) {
        return InvalidArgument("numWeights is ", param.numWeights, ", needs 0 or more");
    }
    if (param.paddingIdx && (*param.paddingIdx < 0 || *param.paddingIdx >= param.numWeights)) {
        return InvalidArgument("paddingIdx is ", *param.paddingIdx, ", outside 0..", param.numWeights - 1,
                               "; leave it unset for no padding row");
    }
    shapes.push_back({grad.dtype, {param.numWeights, grad.dims.back()}});
    return {};
}

constexpr KernelFamily kSorted =
    Family<EmbeddingBackwardTilingData>("sorted", nullptr, EmbeddingBackwardTiling, {kOwnPromises, Promise::STRIDED});

} // namespace

OperationSpec EmbeddingBackwardOperation()
{
    OperationSpec spec = {.name = "EmbeddingBackwardOperation",
                          .param = &kParamTypeOf<OpParam::EmbeddingBackward>,
                          .inputs = {{"grad"}, {.name = "indices", .isIndex = true}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : kRealDtypes) {
        spec.kernels.push_back({StrCat("EmbeddingBackward", KernelSuffix(dtype), "Kernel"),
                                &kSorted,
                                {.inputs = {dtype}},
                                EmbeddingBackwardOnCpu,
                                MKI_CUDA_KERNEL(EmbeddingBackwardOnCuda)});
    }
    return spec;
}

} // namespace AsdOps::EmbeddingBackwardOp
