#include "asdops/params/multinomial.h"
#include "kernels/multinomial/multinomial/multinomial_kernels.h"
#include "mki/operation.h"

namespace AsdOps::MultinomialOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::Multinomial>();
    const TensorDesc &weights = launch.GetInDesc(MultinomialTilingData::WEIGHTS);
    if ((weights.Rank() != 1 && weights.Rank() != 2) || weights.dims.back() == 0) {
        return InvalidArgument("weights have dims ", weights.dims, ", need [V] or [B, V] with V above 0");
    }
    if (param.numSamples == 0) {
        return InvalidArgument("numSamples is 0, needs 1 or more");
    }
    if (!param.replacement && param.numSamples > weights.dims.back()) {
        return InvalidArgument("numSamples is ", param.numSamples, " without replacement, but a row has only ",
                               weights.dims.back(), " weights");
    }
    MKI_RETURN_IF_ERROR(ExpectRng(launch, MultinomialTilingData::RNG, weights.Rank() == 2 ? weights.dims[0] : 1));
    shapes.push_back({TENSOR_DTYPE_INT64, weights.dims});
    shapes[0].dims.back() = param.numSamples;
    return {};
}

constexpr KernelFamily kMultinomial =
    Family<MultinomialTilingData>("multinomial", CheckRowStreams<MultinomialTilingData::RNG>, MultinomialTiling,
                                  {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec MultinomialOperation()
{
    return {.name = "MultinomialOperation",
            .param = &kParamTypeOf<OpParam::Multinomial>,
            .inputs = {{"weights"}, {"rng", true}},
            .inferShape = InferShape,
            .kernels = {{"MultinomialKernel",
                         &kMultinomial,
                         {.inputs = {kFloatDtypes}},
                         MultinomialOnCpu,
                         MKI_CUDA_KERNEL(MultinomialOnCuda)}}};
}

} // namespace AsdOps::MultinomialOp
