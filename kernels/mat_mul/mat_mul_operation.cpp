#include "asdops/params/mat_mul.h"
#include "kernels/common/cpu/bf16_instructions.h"
#include "kernels/common/shapes.h"
#include "kernels/mat_mul/few_rows/tiling/few_rows_tiling.h"
#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/operands.h"
#include "kernels/mat_mul/packed/tiling/packed_tiling.h"
#include "kernels/mat_mul/panels/tiling/panels_tiling.h"
#include "kernels/mat_mul/short_dots/tiling/short_dots_tiling.h"
#include "kernels/mat_mul/small/tiling/small_tiling.h"
#include "kernels/shared/gemm/cublaslt.h"
#include "kernels/shared/gemm/onednn.h"
#include "mki/operation.h"

namespace AsdOps::MatMulOp {
using namespace Mki;
namespace {

Result<Dims> ProductDims(const OpParam::MatMul &param, const Dims &a, const Dims &b)
{
    if (a.size() < 2 || b.size() < 2) {
        return InvalidArgument("a has dims ", a, " and b has ", b, "; both need rank 2 or more");
    }
    const int64_t depthOfA = a[a.size() - (param.transposeA ? 2 : 1)];
    const int64_t depthOfB = b[b.size() - (param.transposeB ? 1 : 2)];
    if (depthOfA != depthOfB) {
        return InvalidArgument("the inner extents differ: a ", a, param.transposeA ? ", transposed," : "", " has ",
                               depthOfA, " and b ", b, param.transposeB ? ", transposed," : "", " has ", depthOfB);
    }
    Dims dims(a.begin(), a.end() - 2);
    MKI_RETURN_IF_ERROR(BroadcastInto(dims, Dims(b.begin(), b.end() - 2)).At("the batch axes of a and b"));
    dims.push_back(a[a.size() - (param.transposeA ? 1 : 2)]);
    dims.push_back(b[b.size() - (param.transposeB ? 2 : 1)]);
    return dims;
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::MatMul>();
    const TensorDesc &a = launch.GetInDesc(A);
    const bool hasOutDtype = param.outDtype != TENSOR_DTYPE_UNDEFINED;
    if (hasOutDtype && !kFloatDtypes.Contains(param.outDtype)) {
        return InvalidArgument("outDtype is ", param.outDtype, ", needs ", kFloatDtypes);
    }
    const TensorDType outDtype = hasOutDtype ? param.outDtype : a.dtype;
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, B, "b", a.dtype));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, BIAS, "bias", {a.dtype, outDtype}));
    MKI_ASSIGN_OR_RETURN(const Dims dims, ProductDims(param, a.dims, launch.GetInDesc(B).dims));
    if (launch.HasInTensor(BIAS) && !BroadcastsTo(launch.GetInDesc(BIAS).dims, dims)) {
        return InvalidArgument("bias has dims ", launch.GetInDesc(BIAS).dims,
                               ", which do not broadcast to those of the product, ", dims);
    }
    shapes.push_back({outDtype, dims});
    return {};
}

constexpr KernelFamily kShortDots =
    Family<MatMulShortDotsTilingData>("shortDots", CheckMatMulShortDots, MatMulShortDotsTiling, kOwnPromises);
constexpr KernelFamily kSmall =
    Family<MatMulSmallTilingData>("small", CheckMatMulSmall, MatMulSmallTiling, {kOwnPromises, Promise::STRIDED});
constexpr KernelFamily kFewRows =
    Family<MatMulFewRowsTilingData>("fewRows", CheckMatMulFewRows, MatMulFewRowsTiling, kOwnPromises);
constexpr KernelFamily kPanels =
    Family<PanelGemm::LinearPanelsTilingData>("panels", CheckMatMulPanels, MatMulPanelsTiling, kOwnPromises);
constexpr KernelFamily kPacked = Family<MatMulPackedTilingData>(
    "packed", nullptr, MatMulPackedTiling, {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec MatMulOperation()
{
    OperationSpec spec = {.name = "MatMulOperation",
                          .param = &kParamTypeOf<OpParam::MatMul>,
                          .inputs = {{"a"}, {"b"}, {"bias", true}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : kFloatDtypes) {
        const auto add = [&](const char *kind, const KernelFamily &family, KernelFunction cpu, KernelFunction cuda) {
            spec.kernels.push_back(
                {StrCat("MatMul", KernelSuffix(dtype), kind, "Kernel"), &family, {.inputs = {dtype}}, cpu, cuda});
        };
        AddCublasLtEntry<ProductOf, kPacked, MKI_CUDA_KERNEL(MatMulPackedOnCuda)>(spec.kernels, "MatMul", dtype);
        add("ShortDots", kShortDots, MatMulShortDotsOnCpu, nullptr);
        add("Small", kSmall, MatMulSmallOnCpu, MKI_CUDA_KERNEL(MatMulSmallOnCuda));
        add("FewRows", kFewRows, MatMulFewRowsOnCpu, MKI_CUDA_KERNEL(MatMulFewRowsOnCuda));
        if (dtype != TENSOR_DTYPE_FLOAT) {
            AddTensorCoreGemmEntries<ProductOf>(spec.kernels, "MatMul", dtype);
        }
        if (dtype == TENSOR_DTYPE_BF16) {
            add("Panels", kPanels, PanelGemm::LinearPanelsOnCpu, nullptr);
        }
        add("", kPacked, MatMulPackedOnCpu, MKI_CUDA_KERNEL(MatMulPackedOnCuda));
    }
    AddOneDnnEntry<ProductOf>(spec.kernels, "MatMul", TENSOR_DTYPE_BF16, HasBf16Instructions());
    AddOneDnnEntry<ProductOf>(spec.kernels, "MatMul", TENSOR_DTYPE_FLOAT, false);
    return spec;
}

} // namespace AsdOps::MatMulOp
