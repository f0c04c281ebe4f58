#include "asdops/params/linear.h"
#include "kernels/common/cpu/bf16_instructions.h"
#include "kernels/common/element.h"
#include "kernels/linear/dots/tiling/dots_tiling.h"
#include "kernels/linear/tensor_cores/tiling/tensor_cores_tiling.h"
#include "kernels/shared/gemm/cublaslt.h"
#include "kernels/shared/gemm/onednn.h"
#include "kernels/shared/panel_gemm/panels_tiling.h"
#include "mki/operation.h"

namespace AsdOps::LinearOp {
using namespace Mki;
namespace {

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
    const TensorDType outDtype = launch.GetParam<OpParam::Linear>().outDtype;
    MKI_RETURN_IF_ERROR(CheckLinearDtypes(launch, BIAS, outDtype));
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

// Formats with the same suffix share an entry.
void AddQuantisedEntries(std::vector<KernelRow> &entries, std::string_view kind, const KernelFamily &family,
                         KernelFunction cuda)
{
    for (const FormatInfo &info : kFormatInfos) {
        const FormatSet formats =
            FormatsWhere([&](const FormatInfo &other) { return other.kernelSuffix == info.kernelSuffix; });
        if (!info.kernelSuffix.empty() && *formats.begin() == info.format) {
            const DtypeSet ofWeight = info.IsImported() ? DtypeSet(TENSOR_DTYPE_FLOAT) : kFloatDtypes;
            entries.push_back({StrCat("Linear", info.kernelSuffix, kind, "Kernel"),
                               &family,
                               {.inputs = {kFloatDtypes, ofWeight}, .formats = formats},
                               LinearPanelsOnCpu,
                               cuda});
        }
    }
}

constexpr Promises kOfTensorCores = {kOwnPromises, Promise::BATCH_INVARIANT};
constexpr KernelFamily kDequantising = Family<QuantisedGemmTilingData>(
    "cublasLt", CheckDequantising, QuantisedGemmTiling<kTallVariant>, Promise::NO_ALLOCATION, PrepareDequantising);
constexpr KernelFamily kShortTiles = Family<QuantisedGemmTilingData>(
    "tensorCores", CheckQuantisedGemm<kShortVariant>, QuantisedGemmTiling<kShortVariant>, kOfTensorCores);
constexpr KernelFamily kTallTiles = Family<QuantisedGemmTilingData>("tensorCores", CheckQuantisedGemm<kTallVariant>,
                                                                    QuantisedGemmTiling<kTallVariant>, kOfTensorCores);

void AddQuantisedTensorCoreEntries(std::vector<KernelRow> &entries)
{
    const Signature signature = {.inputs = {k16BitFloatDtypes, kFloatDtypes}, .formats = kQuantisedFormats};
    if (const KernelFunction cuda = MKI_CUDA_KERNEL(DequantiseAndMultiplyOnCuda); IsBuiltWithCublasLt()) {
        entries.push_back({"LinearQuantisedCublasLtKernel", &kDequantising, signature, nullptr, cuda});
    }
    const KernelFunction cuda = MKI_CUDA_KERNEL(QuantisedGemmOnCuda);
    entries.push_back({"LinearQuantisedMma16x128Kernel", &kShortTiles, signature, nullptr, cuda});
    entries.push_back({"LinearQuantisedMma64x128Kernel", &kTallTiles, signature, nullptr, cuda});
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
    AddQuantisedEntries(spec.kernels, "FewRows", kFewRows, MKI_CUDA_KERNEL(LinearFewRowsOnCuda));
    AddQuantisedTensorCoreEntries(spec.kernels);
    AddQuantisedEntries(spec.kernels, "", kManyRows, MKI_CUDA_KERNEL(LinearManyRowsOnCuda));
    AddOneDnnEntry<LinearProductOf>(spec.kernels, "Linear", TENSOR_DTYPE_BF16, HasAmx());
    return spec;
}

} // namespace AsdOps::LinearOp
