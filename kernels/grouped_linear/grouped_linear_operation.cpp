#include "asdops/params/grouped_linear.h"
#include "kernels/common/element.h"
#include "kernels/common/shapes.h"
#include "kernels/grouped_linear/sorted/tiling/sorted_tiling.h"
#include "mki/operation.h"

namespace AsdOps::GroupedLinearOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const Dims &weight = launch.GetInDesc(WEIGHT).dims;
    const Dims &experts = launch.GetInDesc(EXPERTS).dims;
    if (weight.size() != 3 || experts.size() != 2 ||
        (x.dims != Dims{experts[0], weight[2]} && x.dims != Dims{experts[0], experts[1], weight[2]})) {
        return InvalidArgument("x, weight and experts have dims ", x.dims, ", ", weight, " and ", experts,
                               ", need [T, K] or [T, k, K], [E, N, K] and [T, k]");
    }
    const TensorDType given = launch.GetParam<OpParam::GroupedLinear>().outDtype;
    MKI_RETURN_IF_ERROR(CheckLinearDtypes(launch, EXPERT_BIAS, given));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, EXPERTS, "experts", kIndexDtypes));
    MKI_RETURN_IF_ERROR(
        ExpectTensor(launch, EXPERT_BIAS, "bias", kFloatDtypes, {weight[0], weight[1]}, "a row for each expert"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, SCALES, "scales", kFloatDtypes, experts, "those of experts"));
    if (std::max(weight[0], launch.GetInDesc(EXPERTS).Numel()) > INT32_MAX) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "E and T * k must each be below 2^31");
    }
    shapes.push_back(
        {given != TENSOR_DTYPE_UNDEFINED ? given : x.dtype,
         launch.HasInTensor(SCALES) ? Dims{experts[0], weight[1]} : Dims{experts[0], experts[1], weight[1]}});
    return {};
}

constexpr Promises kOfSorted = {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT};
constexpr KernelFamily kTensorCores =
    Family<GroupedGemmTilingData>("tensorCores", CheckGroupedGemm, GroupedGemmTiling, kOfSorted);
constexpr KernelFamily kPanels = Family<GroupedPanelsTilingData>("panels", nullptr, GroupedPanelsTiling, kOfSorted);

} // namespace

OperationSpec GroupedLinearOperation()
{
    OperationSpec spec = {.name = "GroupedLinearOperation",
                          .param = &kParamTypeOf<OpParam::GroupedLinear>,
                          .inputs = {{"x"},
                                     {.name = "weight", .mayBePacked = true},
                                     {.name = "experts", .isIndex = true},
                                     {"bias", true},
                                     {"scales", true}},
                          .inferShape = InferShape};
    for (const auto &[kind, formats] : {std::pair{"", kUnquantisedFormats}, {"Quantised", kQuantisedFormats}}) {
        spec.kernels.push_back({StrCat("GroupedLinear", kind, "MmaKernel"),
                                &kTensorCores,
                                {.inputs = {k16BitFloatDtypes, kFloatDtypes}, .formats = formats},
                                nullptr,
                                MKI_CUDA_KERNEL(GroupedGemmOnCuda)});
        spec.kernels.push_back({StrCat("GroupedLinear", kind, "Kernel"),
                                &kPanels,
                                {.inputs = {kFloatDtypes, kFloatDtypes}, .formats = formats},
                                GroupedPanelsOnCpu,
                                MKI_CUDA_KERNEL(GroupedPanelsOnCuda)});
    }
    return spec;
}

} // namespace AsdOps::GroupedLinearOp
