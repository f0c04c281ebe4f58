#include <cmath>

#include "kernels/common/shapes.h"
#include "kernels/norm/norm/norm_kernels.h"
#include "mki/operation.h"

namespace AsdOps::NormOp {
using namespace Mki;
using OpParam::Norm;
namespace {

Status CheckParam(const Norm &param, bool hasWeight)
{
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
    MKI_RETURN_IF_ERROR(CheckParam(param, launch.HasInTensor(WEIGHT)));
    const Result<size_t> axis = ResolveRowAxis(param.beginAxis, x.Rank());
    if (!axis.Ok()) {
        return axis.GetStatus().At("beginAxis");
    }
    const Dims row(x.dims.begin() + *axis, x.dims.end());
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, WEIGHT, "weight", x.dtype, row, "those of x from beginAxis on"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, BIAS, "bias", x.dtype, row, "those of x from beginAxis on"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, RESIDUAL, "residual", x.dtype, x.dims, "those of x"));
    shapes.push_back({x.dtype, x.dims});
    if (launch.HasInTensor(RESIDUAL)) {
        shapes.push_back({x.dtype, x.dims});
    }
    return {};
}

std::vector<KernelRow> Entries()
{
    std::vector<KernelRow> entries;
    RowFamilies<DescribeNorm>::AddEntries(entries, "RmsNorm", Norm::RMS_NORM, NormOnCpu, MKI_CUDA_KERNEL(NormOnCuda));
    RowFamilies<DescribeNorm>::AddEntries(entries, "LayerNorm", Norm::LAYER_NORM, NormOnCpu,
                                          MKI_CUDA_KERNEL(NormOnCuda));
    return entries;
}

} // namespace

OperationSpec NormOperation()
{
    return {.name = "NormOperation",
            .param = &kParamTypeOf<Norm>,
            .inputs = {{"x"}, {"weight", true}, {"bias", true}, {"residual", true}},
            .inferShape = InferShape,
            .variantField = "normType",
            .variantOf = [](const Any &param) -> int64_t { return param.Get<Norm>().normType; },
            .inPlace = {{0, X}, {0, RESIDUAL}, {1, X}, {1, RESIDUAL}},
            .kernels = Entries()};
}

} // namespace AsdOps::NormOp
