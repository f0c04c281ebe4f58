#include "asdops/params/linear.h"
#include "kernels/common/shapes.h"
#include "kernels/linear/dots/tiling/dots_tiling.h"
#include "kernels/linear/linear_kernels.h"
#include "kernels/linear/panels/tiling/panels_tiling.h"
#include "kernels/shared/gemm/cublaslt.h"
#include "mki/operation.h"

namespace AsdOps::LinearOp {
using namespace Mki;
namespace {

Status CheckDtypes(const LaunchParam &launch)
{
    const TensorDType outDtype = launch.GetParam<OpParam::Linear>().outDtype;
    if (outDtype != TENSOR_DTYPE_UNDEFINED && !kFloatDtypes.Contains(outDtype)) {
        return InvalidArgument("outDtype is ", outDtype, ", needs ", kFloatDtypes);
    }
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    if (!kFloatDtypes.Contains(weight.dtype) && launch.GetInDesc(X).dtype != TENSOR_DTYPE_FLOAT &&
        launch.GetInDesc(X).dtype != weight.dtype) {
        return ExpectDtype(launch, WEIGHT, "weight", kFloatDtypes);
    }
    const DtypeSet ofX = weight.IsQuantised() ? kFloatDtypes : DtypeSet{TENSOR_DTYPE_FLOAT, weight.dtype};
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, X, "x", ofX));
    return ExpectDtype(launch, BIAS, "bias", {kFloatDtypes, weight.dtype});
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const Dims &weight = launch.GetInDesc(WEIGHT).dims;
    if (weight.size() != 2 || x.Rank() == 0 || x.dims.back() != weight[1]) {
        return InvalidArgument("x has dims ", x.dims, " and weight has ", weight, "; they need [..., K] and [N, K]");
    }
    if (launch.HasInTensor(BIAS) && launch.GetInDesc(BIAS).dims != Dims{weight[0]}) {
        return InvalidArgument("bias has dims ", launch.GetInDesc(BIAS).dims, ", needs [", weight[0], "]");
    }
    MKI_RETURN_IF_ERROR(CheckDtypes(launch));
    const TensorDType outDtype = launch.GetParam<OpParam::Linear>().outDtype;
    shapes.push_back({outDtype != TENSOR_DTYPE_UNDEFINED ? outDtype : x.dtype, x.dims});
    shapes.back().dims.back() = weight[0];
    return {};
}

constexpr KernelFamily kDots = Family<LinearDotsTilingData>("dots", CheckLinearDots, LinearDotsTiling, kOwnPromises);
constexpr Promises kOfPanels = {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT};
constexpr KernelFamily kFewRows =
    Family<LinearPanelsTilingData>("fewRows", CheckLinearFewRows, LinearFewRowsTiling, kOfPanels);
constexpr KernelFamily kManyRows = Family<LinearPanelsTilingData>("manyRows", nullptr, LinearManyRowsTiling, kOfPanels);

void AddFloatEntries(std::vector<KernelRow> &entries, TensorDType dtype)
{
    const Signature signature = {.inputs = {kFloatDtypes, dtype}};
    const auto add = [&](const char *kind, const KernelFamily &family, KernelFunction cpu, KernelFunction cuda) {
        entries.push_back({StrCat("Linear", KernelSuffix(dtype), kind, "Kernel"), &family, signature, cpu, cuda});
    };
    add("Dots", kDots, LinearDotsOnCpu, MKI_CUDA_KERNEL(LinearDotsOnCuda));
    add("FewRows", kFewRows, LinearPanelsOnCpu, nullptr);
    AddCublasLtEntry<LinearProductOf, kManyRows, MKI_CUDA_KERNEL(LinearManyRowsOnCuda)>(entries, "Linear", dtype);
    if (dtype != TENSOR_DTYPE_FLOAT) {
        AddTensorCoreGemmEntries<LinearProductOf>(entries, "Linear", dtype);
    }
    add("", kManyRows, LinearPanelsOnCpu, MKI_CUDA_KERNEL(LinearManyRowsOnCuda));
}

// Formats with the same suffix share two entries, which the first of them adds.
void AddQuantisedEntries(std::vector<KernelRow> &entries, const FormatInfo &info)
{
    const FormatSet formats =
        FormatsWhere([&](const FormatInfo &other) { return other.kernelSuffix == info.kernelSuffix; });
    if (info.kernelSuffix.empty() || *formats.begin() != info.format) {
        return;
    }
    const Signature signature = {
        .inputs = {kFloatDtypes, info.IsImported() ? DtypeSet(TENSOR_DTYPE_FLOAT) : kFloatDtypes}, .formats = formats};
    entries.push_back({StrCat("Linear", info.kernelSuffix, "FewRowsKernel"), &kFewRows, signature, LinearPanelsOnCpu,
                       MKI_CUDA_KERNEL(LinearFewRowsOnCuda)});
    entries.push_back({StrCat("Linear", info.kernelSuffix, "Kernel"), &kManyRows, signature, LinearPanelsOnCpu,
                       MKI_CUDA_KERNEL(LinearManyRowsOnCuda)});
}

} // namespace

OperationSpec LinearOperation()
{
    OperationSpec spec = {.name = "LinearOperation",
                          .param = &kParamTypeOf<OpParam::Linear>,
                          .inputs = {{"x"}, {.name = "weight", .mayBePacked = true}, {"bias", true}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : kFloatDtypes) {
        AddFloatEntries(spec.kernels, dtype);
    }
    for (const FormatInfo &info : kFormatInfos) {
        AddQuantisedEntries(spec.kernels, info);
    }
    return spec;
}

} // namespace AsdOps::LinearOp
