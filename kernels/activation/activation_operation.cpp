#include "kernels/activation/activation/activation_kernels.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "mki/operation.h"

namespace AsdOps::ActivationOp {
using namespace Mki;
using OpParam::Activation;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Activation::ActivationType type = launch.GetParam<Activation>().activationType;
    if (!kActivationTraits[type].exists) {
        return InvalidArgument("activationType is ", type, ", needs a function such as ACTIVATION_SILU");
    }
    const TensorDesc &x = launch.GetInDesc(X);
    shapes.push_back({x.dtype, x.dims});
    if (kActivationTraits[type].isGated) {
        if (x.Rank() == 0 || x.dims.back() % 2 != 0) {
            return InvalidArgument("x has dims ", x.dims, ", but ", type, " needs an even last axis: gate, then up");
        }
        shapes[0].dims.back() /= 2;
    }
    return {};
}

std::vector<KernelRow> Entries()
{
    std::vector<KernelRow> entries;
    ForEachActivation([&](auto, Activation::ActivationType type, std::string_view name) {
        for (const TensorDType dtype : kFloatDtypes) {
            PointwiseFamilies<ActivationPlanner>::AddEntries(entries, StrCat(name, KernelSuffix(dtype)),
                                                             {.inputs = {dtype}, .variant = type}, ActivationOnCpu,
                                                             MKI_CUDA_KERNEL(ActivationOnCuda));
        }
    });
    return entries;
}

} // namespace

OperationSpec ActivationOperation()
{
    return {.name = "ActivationOperation",
            .param = &kParamTypeOf<Activation>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .variantField = "activationType",
            .variantOf = [](const Any &param) -> int64_t { return param.Get<Activation>().activationType; },
            .inPlace = {{0, 0}},
            .kernels = Entries()};
}

} // namespace AsdOps::ActivationOp
