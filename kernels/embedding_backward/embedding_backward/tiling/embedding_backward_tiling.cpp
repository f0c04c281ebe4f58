#include "kernels/embedding_backward/embedding_backward/tiling/embedding_backward_tiling.h"

#include <bit>

#include "asdops/params/embedding_backward.h"

namespace AsdOps::EmbeddingBackwardOp {
using namespace Mki;
namespace {

Status TileForGpu(int64_t width, const Target &target, EmbeddingBackwardTilingData &tiling)
{
    // A sort key is row × terms + position, with one row more for the terms that are left out.
    const int64_t terms = tiling.indices.elements;
    if (int64_t keys = 0; __builtin_mul_overflow(tiling.rows + 1, terms, &keys)) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, tiling.rows, " rows times ", terms,
                    " indices overflow the sort keys");
    }
    constexpr int64_t kMaxBlock = 1024;
    const auto sorted = static_cast<int64_t>(
        std::bit_ceil<uint64_t>(std::clamp<int64_t>(terms, 64, EmbeddingBackwardTilingData::kSortedPerBlock)));
    tiling.sort = {std::min<int64_t>(CeilDiv(terms, sorted), int64_t{8} * target.workers),
                   static_cast<int32_t>(std::min(sorted / 2, kMaxBlock)),
                   static_cast<int32_t>(sorted * sizeof(int64_t))};
    tiling.findStarts = GridFor(tiling.rows + 1, target);
    tiling.sum = PacketWalk::Over({.dims = Extents({{tiling.rows, tiling.columns}})}, kPacketBytes / width, target);
    return {};
}

} // namespace

Status EmbeddingBackwardTiling(const LaunchParam &launch, KernelInfo &info)
{
    const auto &param = launch.GetParam<OpParam::EmbeddingBackward>();
    const TensorDesc &grad = launch.GetInDesc(GRAD);
    const Dims outStrides = launch.GetOutDesc(0).Strides();
    const Target &target = launch.GetTarget();
    auto &tiling = info.NewTiling<EmbeddingBackwardTilingData>();
    tiling = {.rows = param.numWeights,
              .columns = grad.dims.back(),
              .paddingRow = param.paddingIdx.value_or(-1),
              .scales = param.scaleGradByFreq,
              .gradRows = FlatView::Of(grad, 0, grad.Rank() - 1),
              .gradColumnStride = grad.Strides().back(),
              .outRowStride = outStrides[0],
              .outColumnStride = outStrides[1],
              .indices = ValueCheck::OfIndices(launch.GetInDesc(INDICES), param.numWeights, false, target),
              .termsAt = param.numWeights + 2};
    if (launch.GetOutDesc(0).Numel() == 0) {
        return {};
    }
    const int64_t terms = tiling.indices.elements;
    const int64_t width = ElementSize(grad.dtype);
    info.SetScratchBytes(static_cast<size_t>(tiling.termsAt + (target.IsCpu() ? terms : 2 * terms)) * sizeof(int64_t));
    if (!target.IsCpu()) {
        return TileForGpu(width, target, tiling);
    }
    const auto rowBytes = static_cast<double>(tiling.columns * width);
    tiling.split = SplitWork(tiling.rows + terms, rowBytes + 64, target);
    tiling.nonTemporalStores = ShouldUseNonTemporalStores(static_cast<double>(tiling.split.items) * rowBytes, target);
    return {};
}

} // namespace AsdOps::EmbeddingBackwardOp
