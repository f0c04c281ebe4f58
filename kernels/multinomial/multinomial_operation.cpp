#include "asdops/params/multinomial.h"
#include "kernels/common/shapes.h"
#include "kernels/multinomial/multinomial/multinomial_kernels.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::Multinomial>();
    const TensorDesc &weights = launch.GetInDesc(0);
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
    if (launch.HasInTensor(1)) {
        MKI_RETURN_IF_ERROR(ExpectDtype(launch, 1, "rng", TENSOR_DTYPE_INT64));
        const Dims &dims = launch.GetInDesc(1).dims;
        const int64_t rows = weights.Rank() == 2 ? weights.dims[0] : 1;
        if (dims != Dims{rows, 2} && (rows != 1 || dims != Dims{2})) {
            return InvalidArgument("rng has dims ", dims, ", needs [", rows, ", 2]: a seed and an offset for each row");
        }
    }
    shapes.push_back({TENSOR_DTYPE_INT64, weights.dims});
    shapes[0].dims.back() = param.numSamples;
    return {};
}

Verdict Check(const LaunchParam &launch)
{
    const bool breaksPromise = launch.GetRequired().Include(Promise::BATCH_INVARIANT) && !launch.HasInTensor(1);
    return breaksPromise ? Verdict::Refuse("it is batchInvariant only with the input rng") : Verdict::Accept();
}

constexpr KernelFamily kMultinomial = {"multinomial",
                                       Check,
                                       MultinomialTiling,
                                       sizeof(MultinomialTilingData),
                                       {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT}};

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

} // namespace AsdOps
