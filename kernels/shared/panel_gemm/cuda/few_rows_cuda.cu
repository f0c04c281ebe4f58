#include "kernels/common/cuda/long_sums.cuh"
#include "kernels/shared/panel_gemm/cuda/pieces.cuh"
#include "kernels/shared/panel_gemm/cuda/store_sum.cuh"
#include "kernels/shared/quant/code_layouts.h"

namespace AsdOps::PanelGemm {
using namespace Mki;
namespace {

using PanelsTiling = LinearPanelsTilingData;
constexpr int kRows = PanelsTiling::kFewGpuRows;
constexpr int kColumns = PackedLayout::kPanelColumns;
constexpr int kTeams = PanelsTiling::kThreads / kColumns; // the teams take the pieces of a panel in turn

__device__ void StageX(const LinearShape &shape, const LinearOperands &operands, int64_t first)
{
    const AnyFloats x = {operands.x, operands.xDtype};
    const int64_t terms = min(int64_t{PanelsTiling::kStagedTerms}, RoundUp(shape.depth - first, kPieceTerms));
#pragma unroll 1
    for (int row = 0; row < shape.rows; ++row) {
        const int64_t offset = shape.xRows.Offset(row);
#pragma unroll 1
        for (int term = static_cast<int>(threadIdx.x); term < terms; term += PanelsTiling::kThreads) {
            const float value = first + term < shape.depth ? x[offset + (first + term) * shape.xStride] : 0;
            DynamicShared<float>()[row * PanelsTiling::kStagedTerms + term] = InfinityToNaN(value);
        }
    }
}

__device__ float Dot(const Piece &piece, const float *x)
{
    float sum = 0;
#pragma unroll
    for (int first = 0; first < kPieceTerms; first += 4) {
        const auto four = *reinterpret_cast<const Packet<float, 4> *>(x + first);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            sum = fmaf(four.values[i], piece.values[first + i], sum);
        }
    }
    return sum;
}

template <class Layout>
__device__ void MultiplyPanel(const PanelsTiling &tiling, const LinearOperands &operands, int64_t panel)
{
    const LinearShape &shape = tiling.shape;
    const int team = static_cast<int>(threadIdx.x) / kColumns;
    const int64_t column = panel * kColumns + threadIdx.x % kColumns;
    const PackedRow weights = RowOf(operands.weight, tiling.layout, Layout::Known(operands.encoding), column);
    float *const shared = DynamicShared<float>();
    float blockSums[kRows] = {};
    float totals[kRows] = {};
    for (int64_t first = 0; first < shape.depth; first += PanelsTiling::kStagedTerms) {
        StageX(shape, operands, first);
        __syncthreads();
        const auto terms = static_cast<int>(min(int64_t{PanelsTiling::kStagedTerms}, shape.depth - first));
#pragma unroll 2
        for (int term = team * kPieceTerms; term < terms; term += kTeams * kPieceTerms) {
            Piece piece = weights.ReadPiece(first + term);
            if (weights.encoding.HasMinimum()) {
                piece = piece.InUnitsOf(1);
            }
#pragma unroll
            for (int row = 0; row < kRows; ++row) {
                if (row < shape.rows) {
                    blockSums[row] =
                        fmaf(Dot(piece, &shared[row * PanelsTiling::kStagedTerms + term]), piece.scale, blockSums[row]);
                }
            }
        }
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            FlushKBlock(blockSums[row], totals[row]);
        }
        __syncthreads();
    }

    // The teams exchange their totals through the shared memory that held x, and team r adds up those of row r.
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
        if (row < shape.rows) {
            shared[row * PanelsTiling::kThreads + threadIdx.x] = totals[row];
        }
    }
    __syncthreads();
    if (team < shape.rows) {
        float sum = 0;
        for (int other = 0; other < kTeams; ++other) {
            sum += shared[team * PanelsTiling::kThreads + other * kColumns + threadIdx.x % kColumns];
        }
        StoreSum(shape, operands, team, column, Rescued(tiling, operands, team, column, sum));
    }
    __syncthreads();
}

template <class Layout>
__global__ void __launch_bounds__(PanelsTiling::kThreads, 1)
    QuantisedGemvKernel(const PanelsTiling tiling, const LinearOperands operands)
{
    for (int64_t panel = blockIdx.x; panel < tiling.layout.panels; panel += gridDim.x) {
        MultiplyPanel<Layout>(tiling, operands, panel);
    }
}

} // namespace

Status LinearFewRowsOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<PanelsTiling>();
    const auto operands = LinearOperands::Of(args);
    const auto launch = [&]<class Layout>() {
        return Launch(QuantisedGemvKernel<Layout>, tiling.launch, args, tiling, operands);
    };
    return tiling.isFloat8 ? launch.operator()<Float8Layout>() : VisitIntegerLayout(operands.encoding, launch);
}

} // namespace AsdOps::PanelGemm
