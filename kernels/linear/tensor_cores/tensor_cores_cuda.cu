#include "kernels/common/cuda/packet.cuh"
#include "kernels/linear/tensor_cores/tiling/tensor_cores_tiling.h"
#include "kernels/shared/gemm/cublaslt.h"
#include "kernels/shared/panel_gemm/cuda/pieces.cuh"
#include "kernels/shared/panel_gemm/cuda/store_sum.cuh"

namespace AsdOps::LinearOp {
using namespace Mki;
namespace {

// Sixteen neighbouring threads read whole lines of a panel, and each writes 32 bytes of its own row.
template <class T>
__global__ void DequantiseKernel(const __grid_constant__ QuantisedGemmTilingData tiling, const LinearOperands operands,
                                 T *to)
{
    constexpr int64_t kRows = PackedLayout::kPanelColumns;
    constexpr int kPacket = kPacketBytes / sizeof(T);
    const int64_t stride = tiling.shape.weight.column;
    const int64_t piecesPerRow = stride / kPieceTerms;
    for (int64_t i = GridThread(); i < tiling.layout.panels * kRows * piecesPerRow; i += GridThreads()) {
        const int64_t row = i / kRows / piecesPerRow * kRows + i % kRows;
        const int64_t term = i / kRows % piecesPerRow * kPieceTerms;
        if (row >= tiling.shape.columns) {
            continue;
        }
        const Piece piece = RowOf(operands.weight, tiling.layout, operands.encoding, row).ReadPiece(term);
#pragma unroll
        for (int first = 0; first < kPieceTerms; first += kPacket) {
            Packet<T, kPacket> packet;
#pragma unroll
            for (int j = 0; j < kPacket; ++j) {
                packet.values[j] = Narrow<T>(piece.Weight(first + j));
            }
            packet.Store(to + row * stride + term + first, 1, kPacket);
        }
    }
}

// Computes each element of y that is not finite again.
__global__ void RescueKernel(const __grid_constant__ QuantisedGemmTilingData tiling, const LinearOperands operands)
{
    const LinearShape &shape = tiling.shape;
    for (int64_t i = GridThread(); i < shape.rows * shape.columns; i += GridThreads()) {
        const int64_t row = i / shape.columns;
        const int64_t column = i - row * shape.columns;
        if (!isfinite(AnyFloats{operands.y, operands.yDtype}[shape.yRows.Offset(row) + column * shape.yStride])) {
            StoreSum(shape, operands, row, column,
                     RescueOnGpu(shape, tiling.layout, operands, shape.xRows.Offset(row), column));
        }
    }
}

} // namespace

Status QuantisedGemmOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<QuantisedGemmTilingData>();
    const auto operands = LinearOperands::Of(args);
    const auto factors = ProductOperands::Of(args, tiling.gemm.product);
    auto *partials = args.Scratch<float>();
    MKI_RETURN_IF_ERROR(LaunchQuantisedGemm(args, tiling.gemm, factors, {tiling.layout, operands.encoding}, partials));
    MKI_RETURN_IF_ERROR(LaunchSplitKReduce(args, tiling.gemm, factors, partials));
    return Launch(RescueKernel, tiling.rescue, args, tiling, operands);
}

Status DequantiseAndMultiplyOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<QuantisedGemmTilingData>();
    const auto operands = LinearOperands::Of(args);
    const int64_t at = static_cast<int64_t>(args.info.GetScratchBytes()) - tiling.DequantisedBytes();
    MKI_RETURN_IF_ERROR(WithElementType<k16BitFloatDtypes>(operands.xDtype, [&]<class T>() {
        return Launch(DequantiseKernel<T>, tiling.dequantise, args, tiling, operands, args.Scratch<T>(at));
    }));
    const std::optional<Status> status = LaunchCublasLt(args, args.Scratch<std::byte>(at));
    if (!status) {
        return QuantisedGemmOnCuda(args);
    }
    MKI_RETURN_IF_ERROR(*status);
    return Launch(RescueKernel, tiling.rescue, args, tiling, operands);
}

} // namespace AsdOps::LinearOp
