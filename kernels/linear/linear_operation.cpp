#include "asdops/params/linear.h"
#include "kernels/common/shapes.h"
#include "kernels/linear/dots/tiling/dots_tiling.h"
#include "kernels/linear/linear_kernels.h"
#include "kernels/linear/panels/tiling/panels_tiling.h"
#include "kernels/shared/gemm/cublaslt.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

Status CheckDtypes(const LaunchParam &launch)
{
    const TensorDType outDtype = launch.GetParam<OpParam::Linear>().outDtype;
    if (outDtype != TENSOR_DTYPE_UNDEFINED && !kFloatDtypes.Contains(outDtype)) {
        return InvalidArgument("outDtype is ", outDtype, ", needs ", kFloatDtypes);
    }
    const TensorDesc &weight = launch.GetInDesc(1);
    if (!kFloatDtypes.Contains(weight.dtype) && launch.GetInDesc(0).dtype != TENSOR_DTYPE_FLOAT &&
        launch.GetInDesc(0).dtype != weight.dtype) {
        return ExpectDtype(launch, 1, "weight", kFloatDtypes);
    }
    const DtypeSet ofX = weight.IsQuantised() ? kFloatDtypes : DtypeSet{TENSOR_DTYPE_FLOAT, weight.dtype};
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, 0, "x", ofX));
    return ExpectDtype(launch, 2, "bias", {kFloatDtypes, weight.dtype});
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(0);
    const Dims &weight = launch.GetInDesc(1).dims;
    if (weight.size() != 2 || x.Rank() == 0 || x.dims.back() != weight[1]) {
        return InvalidArgument("x has dims ", x.dims, " and weight has ", weight, "; they need [..., K] and [N, K]");
    }
    if (launch.HasInTensor(2) && launch.GetInDesc(2).dims != Dims{weight[0]}) {
        return InvalidArgument("bias has dims ", launch.GetInDesc(2).dims, ", needs [", weight[0], "]");
    }
    MKI_RETURN_IF_ERROR(CheckDtypes(launch));
    const TensorDType outDtype = launch.GetParam<OpParam::Linear>().outDtype;
    shapes.push_back({outDtype != TENSOR_DTYPE_UNDEFINED ? outDtype : x.dtype, x.dims});
    shapes.back().dims.back() = weight[0];
    return {};
}

Verdict AcceptAny(const LaunchParam & /*launch*/) { return Verdict::Accept(); }

// A signature knows dtypes only, so a row's check looks at the bits of a quantised weight: 0 if it is none.
template <int Bits, Verdict (*Check)(const LaunchParam &)> Verdict CheckBits(const LaunchParam &launch)
{
    const TensorDesc &weight = launch.GetInDesc(1);
    const int bits = !weight.IsQuantised() ? 0 : weight.format == TENSOR_FORMAT_PACKED_INT8 ? 8 : 4;
    if (bits != Bits) {
        return Verdict::Refuse(
            Bits == 0 ? "weight is packed as int{0}, needs floats" : "weight is not packed as int{1}", bits, Bits);
    }
    return Check(launch);
}

constexpr KernelFamily kDots = {"dots", CheckLinearDots, LinearDotsTiling, sizeof(LinearDotsTilingData), kOwnPromises};
template <int Bits>
constexpr KernelFamily kFewRows = {"fewRows",
                                   CheckBits<Bits, CheckLinearFewRows>,
                                   LinearFewRowsTiling,
                                   sizeof(LinearPanelsTilingData),
                                   {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT}};
template <int Bits>
constexpr KernelFamily kManyRows = {"manyRows",
                                    CheckBits<Bits, AcceptAny>,
                                    LinearManyRowsTiling,
                                    sizeof(LinearPanelsTilingData),
                                    {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT}};

void AddFloatRows(std::vector<KernelRow> &rows, TensorDType dtype)
{
    const Signature signature = {.inputs = {kFloatDtypes, dtype}};
    const auto add = [&](const char *kind, const KernelFamily &family, KernelFunction cpu, KernelFunction cuda) {
        rows.push_back({StrCat("Linear", KernelSuffix(dtype), kind, "Kernel"), &family, signature, cpu, cuda});
    };
    add("Dots", kDots, LinearDotsOnCpu, MKI_CUDA_KERNEL(LinearDotsOnCuda));
    add("FewRows", kFewRows<0>, LinearPanelsOnCpu, nullptr);
    AddCublasLtRow<LinearProductOf, kManyRows<0>, MKI_CUDA_KERNEL(LinearManyRowsOnCuda)>(rows, "Linear", dtype);
    if (dtype != TENSOR_DTYPE_FLOAT) {
        AddTensorCoreGemmRows<LinearProductOf>(rows, "Linear", dtype);
    }
    add("", kManyRows<0>, LinearPanelsOnCpu, MKI_CUDA_KERNEL(LinearManyRowsOnCuda));
}

template <int Bits> void AddQuantisedRows(std::vector<KernelRow> &rows)
{
    const Signature signature = {.inputs = {kFloatDtypes, kFloatDtypes}};
    rows.push_back({StrCat("LinearInt", Bits, "FewRowsKernel"), &kFewRows<Bits>, signature, LinearPanelsOnCpu,
                    MKI_CUDA_KERNEL(LinearFewRowsOnCuda)});
    rows.push_back({StrCat("LinearInt", Bits, "Kernel"), &kManyRows<Bits>, signature, LinearPanelsOnCpu,
                    MKI_CUDA_KERNEL(LinearManyRowsOnCuda)});
}

} // namespace

OperationSpec LinearOperation()
{
    OperationSpec spec = {.name = "LinearOperation",
                          .param = &kParamTypeOf<OpParam::Linear>,
                          .inputs = {{"x"}, {.name = "weight", .mayBePacked = true}, {"bias", true}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : {TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16}) {
        AddFloatRows(spec.kernels, dtype);
    }
    AddQuantisedRows<8>(spec.kernels);
    AddQuantisedRows<4>(spec.kernels);
    return spec;
}

} // namespace AsdOps
