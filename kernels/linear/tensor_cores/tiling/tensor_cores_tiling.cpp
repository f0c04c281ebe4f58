#include "kernels/linear/tensor_cores/tiling/tensor_cores_tiling.h"

#include "kernels/shared/gemm/cublaslt.h"
#include "kernels/shared/quant/packed_matrix.h"

namespace AsdOps::LinearOp {
using namespace Mki;

Verdict CheckQuantisedVariant(const LaunchParam &launch, GemmVariant variant)
{
    MatrixProduct product = LinearProductOf(launch);
    if (product.depth > INT32_MAX) {
        return Verdict::Refuse("K is {0}, needs less than 2^31", product.depth);
    }
    if (variant.tileRows == kTallVariant.tileRows) { // it takes any number of rows
        product.rows = 1;
    }
    return CheckTensorCoreGemm(launch, product, variant);
}

Status TileQuantisedVariant(const LaunchParam &launch, GemmVariant variant, KernelInfo &info)
{
    const bool maySplit = !launch.GetRequired().Include(Promise::BATCH_INVARIANT);
    auto &tiling = info.NewTiling<QuantisedGemmTilingData>();
    tiling = {.gemm = TensorCoreGemmTilingData::Of(LinearProductOf(launch), variant, maySplit),
              .shape = LinearShape::Of(launch),
              .layout = PackedLayout::Of(launch.GetInDesc(WEIGHT))};
    const int64_t pieces =
        tiling.layout.panels * PackedLayout::kPanelColumns * tiling.shape.weight.column / Quant::Piece::kTerms;
    tiling.dequantise = LaunchShape::Over(pieces, launch.GetTarget());
    tiling.rescue = LaunchShape::Over(tiling.shape.rows * tiling.shape.columns, launch.GetTarget());
    return DeclareScratch(info, tiling.gemm.PartialSums(), sizeof(float));
}

Verdict CheckDequantising(const LaunchParam &launch)
{
    constexpr int64_t kMaxWeights = int64_t{1} << 29;
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    const MatrixProduct product = LinearProductOf(launch);
    if (product.rows <= kTallVariant.tileRows) {
        return Verdict::Refuse("x has {0} rows, needs more than {1}", product.rows, kTallVariant.tileRows);
    }
    if (weight.Numel() > kMaxWeights) {
        return Verdict::Refuse("the weight has {0} elements, and the scratch takes at most {1}", weight.Numel(),
                               kMaxWeights);
    }
    // Rounding a weight to bfloat16 costs less than the contract allows for rounding x, which float8 does not allow.
    // In float16 a tiny weight is exact only if its scale is a float16 too.
    const Encoding &encoding = InfoOf(weight.format).encoding;
    if (encoding.codes == CodeKind::FLOAT8 ||
        (launch.GetInDesc(X).dtype == TENSOR_DTYPE_FLOAT16 && encoding.scale != ScaleKind::F16)) {
        return Verdict::Refuse("rounding these weights to the dtype of x would lose too many digits");
    }
    const Verdict ofOwnKernel = CheckQuantisedVariant(launch, kTallVariant);
    return ofOwnKernel.Accepted() ? CheckCublasLt(launch, product) : ofOwnKernel;
}

Status PrepareDequantising(const LaunchParam &launch, KernelInfo &info)
{
    MKI_RETURN_IF_ERROR(PrepareCublasLt(launch, LinearProductOf(launch), info));
    const auto before = static_cast<int64_t>(info.GetScratchBytes());
    info.SetScratchBytes(RoundUp(before, kCacheLineBytes) +
                         info.GetTiling<QuantisedGemmTilingData>().DequantisedBytes());
    return {};
}

} // namespace AsdOps::LinearOp
