#include <cmath>

#include "kernels/common/shapes.h"
#include "kernels/norm/norm/norm_kernels.h"
#include "kernels/norm/widened/tiling/widened_tiling.h"
#include "mki/operation.h"

namespace AsdOps::NormOp {
using namespace Mki;
using OpParam::Norm;
namespace {

Status CheckParam(const Norm &param, bool hasWeight, bool hasGate)
{
    if (param.gateFirst && !hasGate) {
        return InvalidArgument("gateFirst is set, but there is no gate");
    }
    if (!std::isfinite(param.epsilon) || param.epsilon < 0) {
        return InvalidArgument("epsilon is ", param.epsilon, ", needs a finite number of 0 or more");
    }
    if (!std::isfinite(param.weightOffset)) {
        return InvalidArgument("weightOffset is ", param.weightOffset, ", needs a finite number");
    }
    if (param.weightOffset != 0 && !hasWeight) {
        return InvalidArgument("weightOffset is ", param.weightOffset, ", but there is no weight to add it to");
    }
    return {};
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<Norm>();
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_RETURN_IF_ERROR(CheckParam(param, launch.HasInTensor(WEIGHT), launch.HasInTensor(GATE)));
    const Result<size_t> axis = ResolveRowAxis(param.beginAxis, x.Rank());
    if (!axis.Ok()) {
        return axis.GetStatus().At("beginAxis");
    }
    const Dims row(x.dims.begin() + *axis, x.dims.end());
    MKI_RETURN_IF_ERROR(
        ExpectTensor(launch, WEIGHT, "weight", {x.dtype, TENSOR_DTYPE_FLOAT}, row, "those of x from beginAxis on"));
    MKI_RETURN_IF_ERROR(
        ExpectTensor(launch, BIAS, "bias", {x.dtype, TENSOR_DTYPE_FLOAT}, row, "those of x from beginAxis on"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, RESIDUAL, "residual", x.dtype, x.dims, "those of x"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, GATE, "gate", x.dtype, x.dims, "those of x"));
    shapes.push_back({x.dtype, x.dims});
    if (launch.HasInTensor(RESIDUAL)) {
        shapes.push_back({x.dtype, x.dims});
    }
    return {};
}

constexpr KernelFamily kWidened =
    Family<WidenedNormTilingData>("widened", CheckWidened, WidenedNormTiling,
                                  {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE, Promise::BATCH_INVARIANT});

std::vector<KernelRow> Entries()
{
    std::vector<KernelRow> entries;
    RowFamilies<DescribeNorm, CheckUniform>::AddEntries(entries, "RmsNorm", Norm::RMS_NORM, NormOnCpu,
                                                        MKI_CUDA_KERNEL(NormOnCuda));
    RowFamilies<DescribeNorm, CheckUniform>::AddEntries(entries, "LayerNorm", Norm::LAYER_NORM, NormOnCpu,
                                                        MKI_CUDA_KERNEL(NormOnCuda));
    entries.push_back({"NormWidenedKernel",
                       &kWidened,
                       {.inputs = {kFloatDtypes}},
                       WidenedNormOnCpu,
                       MKI_CUDA_KERNEL(WidenedNormOnCuda)});
    return entries;
}

} // namespace

OperationSpec NormOperation()
{
    return {.name = "NormOperation",
            .param = &kParamTypeOf<Norm>,
            .inputs = {{"x"}, {"weight", true}, {"bias", true}, {"residual", true}, {"gate", true}},
            .inferShape = InferShape,
            .variantField = "normType",
            .variantOf = [](const Any &param) -> int64_t { return param.Get<Norm>().normType; },
            .inPlace = {{0, X}, {0, RESIDUAL}, {1, X}, {1, RESIDUAL}},
            .kernels = Entries()};
}

} // namespace AsdOps::NormOp
