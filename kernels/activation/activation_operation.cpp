#include <cmath>

#include "kernels/activation/activation/activation_kernels.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "mki/operation.h"

namespace AsdOps::ActivationOp {
using namespace Mki;
using OpParam::Activation;
namespace {

Status CheckSettings(const Activation &param)
{
    if (IsClamped(param) && param.activationType != Activation::ACTIVATION_SWIGLU) {
        return InvalidArgument("alpha, limit and upOffset are for ACTIVATION_SWIGLU, not ", param.activationType);
    }
    if (!std::isfinite(param.alpha) || !std::isfinite(param.upOffset)) {
        return InvalidArgument("alpha is ", param.alpha, " and upOffset is ", param.upOffset,
                               "; both need to be finite");
    }
    return param.limit.value_or(0) >= 0 ? Status()
                                        : InvalidArgument("limit is ", param.limit.value_or(0), ", needs 0 or more");
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Activation::ActivationType type = launch.GetParam<Activation>().activationType;
    if (!kActivationTraits[type].exists) {
        return InvalidArgument("activationType is ", type, ", needs a function such as ACTIVATION_SILU");
    }
    const TensorDesc &x = launch.GetInDesc(X);
    shapes.push_back({x.dtype, x.dims});
    MKI_RETURN_IF_ERROR(CheckSettings(launch.GetParam<Activation>()));
    if (launch.HasInTensor(UP)) {
        return kActivationTraits[type].isGated ? ExpectTensor(launch, UP, "up", x.dtype, x.dims, "those of x")
                                               : InvalidArgument("up is given, but ", type, " is not gated");
    }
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
            .inputs = {{"x"}, {"up", true}},
            .inferShape = InferShape,
            .variantField = "activationType",
            .variantOf = [](const Any &param) -> int64_t { return param.Get<Activation>().activationType; },
            .inPlace = {{0, X}, {0, UP}},
            .kernels = Entries()};
}

} // namespace AsdOps::ActivationOp
