// GroupedLinear on a GPU is four launches, none of which reads anything back, so a graph can hold them.
#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/long_sums.cuh"
#include "kernels/grouped_linear/sorted/tiling/sorted_tiling.h"
#include "kernels/shared/panel_gemm/cuda/pieces.cuh"

namespace AsdOps::GroupedLinearOp {
using namespace Mki;
namespace {

struct GpuLaunch {
    GroupedCall call;
    GpuGrouping gpu;
    PackedLayout layout;
    LinearOperands given;
    int32_t *counts;
    int32_t *places;
    RowTile *tiles;
    std::byte *sortedX;
    float *sums;

    static GpuLaunch Of(const KernelArgs &args, const GroupedShape &shape, const GpuGrouping &gpu,
                        const PackedLayout &layout)
    {
        return {GroupedCall::Of(shape, args.launch),
                gpu,
                layout,
                LinearOperands::Of(args, EXPERT_BIAS),
                ScratchPart<int32_t>(args, gpu.countsAt),
                ScratchPart<int32_t>(args, gpu.placesAt),
                ScratchPart<RowTile>(args, gpu.tilesAt),
                ScratchPart(args, gpu.xAt),
                ScratchPart<float>(args, gpu.sumsAt)};
    }
};

// One warp calls this. It turns each expert's count into its first row, and lists the tiles.
__device__ void ListTiles(const GpuLaunch &launch)
{
    const int64_t tileRows = launch.gpu.tileRows;
    int64_t rows = 0;
    int64_t tiles = 0;
    for (int64_t first = 0; first < launch.call.experts; first += kWarpThreads) {
        const int64_t expert = first + threadIdx.x;
        const int64_t count = expert < launch.call.experts ? launch.counts[expert] : 0;
        const int64_t firstRow = TakeNumbers(count, rows);
        RowTile *tile = launch.tiles + TakeNumbers(CeilDiv(count, tileRows), tiles);
        for (int64_t row = 0; row < count; row += tileRows) {
            *tile++ = {expert, firstRow + row, min(count - row, tileRows)};
        }
        if (count != 0) {
            launch.counts[expert] = static_cast<int32_t>(firstRow);
        }
    }
    for (int64_t unused = tiles + threadIdx.x; unused < launch.gpu.tiles; unused += kWarpThreads) {
        launch.tiles[unused] = {};
    }
}

// A counting sort in one block. The order of an expert's rows varies, and no result depends on it.
__global__ void __launch_bounds__(512, 1)
    SortChoicesKernel(const __grid_constant__ GpuLaunch launch, ErrorRecord *record)
{
    const GroupedCall &call = launch.call;
    for (int64_t expert = threadIdx.x; expert < call.experts; expert += blockDim.x) {
        launch.counts[expert] = 0;
    }
    __syncthreads();
    for (int64_t choice = threadIdx.x; choice < call.Choices(); choice += blockDim.x) {
        const int64_t expert = call.CheckChoice(choice / call.k, choice % call.k,
                                                [record](const DataError &error) { Report(record, error); });
        launch.places[choice] = expert >= 0 ? atomicAdd(&launch.counts[expert], 1) : -1;
    }
    __syncthreads();
    if (threadIdx.x < kWarpThreads) {
        ListTiles(launch);
    }
    __syncthreads();
    for (int64_t choice = threadIdx.x; choice < call.Choices(); choice += blockDim.x) {
        if (launch.places[choice] >= 0) {
            launch.places[choice] += launch.counts[call.chosen.Index(choice / call.k, choice % call.k)];
        }
    }
}

template <class Bits> __global__ void GatherRowsKernel(const __grid_constant__ GpuLaunch launch)
{
    constexpr int kElements = kPacketBytes / sizeof(Bits);
    const GroupedCall &call = launch.call;
    const int64_t packets = launch.gpu.xStride / kElements;
    for (int64_t i = GridThread(); i < call.Choices() * packets; i += GridThreads()) {
        const int64_t choice = i / packets;
        const int64_t term = (i - choice * packets) * kElements;
        if (const int64_t row = launch.places[choice]; row >= 0) {
            const int64_t from = call.RowOfX(choice / call.k, choice % call.k) + term * call.StrideOfX();
            LoadOrZero<kElements>(reinterpret_cast<const Bits *>(call.x.data), from, call.StrideOfX(),
                                  call.depth - term)
                .Store(reinterpret_cast<Bits *>(launch.sortedX) + row * launch.gpu.xStride + term, 1, kElements);
        }
    }
}

// The product of a choice that has an expert, with its bias.
__device__ float ProductOf(const GpuLaunch &launch, int64_t token, int64_t j, int64_t column)
{
    const GroupedCall &call = launch.call;
    const int64_t expert = call.chosen.Index(token, j);
    const int64_t row = launch.places[token * call.k + j];
    float sum = 0;
    for (int64_t split = 0; split < launch.gpu.splits; ++split) {
        sum += launch.sums[(split * call.Choices() + row) * launch.gpu.sumStride + column];
    }
    if (launch.given.encoding.codeBits != 0 && !isfinite(sum)) {
        const PackedRow weights =
            RowOf(launch.given.weight + expert * call.matrixBytes, launch.layout, launch.given.encoding, column);
        sum = RescueQuantisedSum(weights, call.depth, [&](int64_t term) {
            return LoadFloat(call.x, call.RowOfX(token, j) + term * call.StrideOfX());
        });
    }
    return call.bias.IsPresent() ? sum + LoadFloat(call.bias, call.bias.Offset(expert, column)) : sum;
}

__global__ void FinishKernel(const __grid_constant__ GpuLaunch launch)
{
    const GroupedCall &call = launch.call;
    const bool adds = call.scales.IsPresent();
    for (int64_t i = GridThread(); i < (adds ? call.tokens : call.Choices()) * call.columns; i += GridThreads()) {
        const int64_t row = i / call.columns;
        const int64_t column = i - row * call.columns;
        const int64_t token = adds ? row : row / call.k;
        const int64_t first = adds ? 0 : row - token * call.k;
        float sum = 0;
        for (int64_t j = first; j < (adds ? call.k : first + 1); ++j) {
            if (launch.places[token * call.k + j] >= 0) {
                sum = fmaf(ProductOf(launch, token, j, column),
                           adds ? LoadFloat(call.scales, call.scales.Offset(token, j)) : 1, sum);
            }
        }
        StoreFloat(call.y, adds ? call.y.Offset(token, column) : call.y.Offset(token, first, column), sum);
    }
}

template <class Multiply> Status LaunchAround(const KernelArgs &args, const GpuLaunch &launch, const Multiply &multiply)
{
    MKI_RETURN_IF_ERROR(Launch(SortChoicesKernel, launch.gpu.sort, args, launch, args.run.stream->GetErrorRecord()));
    const auto gather =
        launch.call.x.dtype == TENSOR_DTYPE_FLOAT ? GatherRowsKernel<uint32_t> : GatherRowsKernel<uint16_t>;
    MKI_RETURN_IF_ERROR(Launch(gather, launch.gpu.gather, args, launch));
    MKI_RETURN_IF_ERROR(multiply());
    return Launch(FinishKernel, launch.gpu.finish, args, launch);
}

} // namespace

Status GroupedPanelsOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<GroupedPanelsTilingData>();
    const auto launch = GpuLaunch::Of(args, tiling.shape, tiling.gpu, tiling.panels.layout);
    LinearOperands operands = launch.given;
    operands.x = launch.sortedX;
    operands.bias = nullptr;
    operands.y = launch.sums;
    operands.yDtype = TENSOR_DTYPE_FLOAT;
    return LaunchAround(args, launch, [&] {
        return LaunchManyRows(args, tiling.panels, operands,
                              {launch.tiles, tiling.gpu.tiles, tiling.shape.matrixBytes});
    });
}

Status GroupedGemmOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<GroupedGemmTilingData>();
    const auto launch = GpuLaunch::Of(args, tiling.shape, tiling.gpu, tiling.layout);
    const ProductOperands factors = {.left = launch.sortedX,
                                     .right = launch.given.weight,
                                     .factorDtype = launch.given.xDtype,
                                     .rowTiles = launch.tiles};
    return LaunchAround(args, launch, [&] {
        return launch.given.encoding.codeBits != 0
                   ? LaunchQuantisedGemm(args, tiling.gemm, factors, {tiling.layout, launch.given.encoding},
                                         launch.sums)
                   : LaunchFloatGemm(args, tiling.gemm, factors, launch.sums);
    });
}

} // namespace AsdOps::GroupedLinearOp
