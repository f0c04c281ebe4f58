#include "kernels/common/cuda/packet.cuh"
#include "kernels/shared/copy/strided_copy.h"
#include "kernels/shared/pointwise/pointwise.h"

namespace AsdOps::Copy {
using namespace Pointwise;
using namespace Mki;
namespace {

// Reads packets down the columns of a tile, and writes packets along its rows.
template <class T>
__global__ void __launch_bounds__(kGpuTileThreads)
    Transpose(const __grid_constant__ CopyTiling tiling, T *__restrict__ to, const T *__restrict__ from)
{
    constexpr int kElements = kPacketBytes / sizeof(T);
    constexpr int kSide = GpuTileSide(sizeof(T));
    constexpr int kPitch = kSide + 1; // spreads a row over the banks
    constexpr int kPacketsPerLine = kSide / kElements;
    constexpr int kLinesAtOnce = kGpuTileThreads / kPacketsPerLine;
    constexpr int kRounds = kSide / kLinesAtOnce;
    using Elements = Packet<T, kElements>;
    T *staged = DynamicShared<T>();
    const int firstLine = static_cast<int>(threadIdx.x) / kPacketsPerLine;
    const int along = static_cast<int>(threadIdx.x) % kPacketsPerLine * kElements;

    for (int64_t tile = blockIdx.x; tile < tiling.walk.packets; tile += gridDim.x) {
        const auto place = Locate<kMaxOperands>(tiling.layout, tiling.walk, tile);
        const auto rows = static_cast<int>(min(int64_t{kSide}, tiling.rows.extent - place.offsets[CopyTiling::ROW]));
        const auto columns =
            static_cast<int>(min(int64_t{kSide}, tiling.columns.extent - place.offsets[CopyTiling::COLUMN]));

        Elements loaded[kRounds] = {}; // all loads are in flight before the first is needed
#pragma unroll
        for (int round = 0; round < kRounds; ++round) {
            if (const int column = firstLine + round * kLinesAtOnce; column < columns && along < rows) {
                loaded[round] = Elements::Load(from + place.offsets[CopyTiling::FROM] +
                                                   column * tiling.columns.fromStride + along * tiling.rows.fromStride,
                                               tiling.rows.fromStride, min(kElements, rows - along));
            }
        }
#pragma unroll
        for (int round = 0; round < kRounds; ++round) {
            for (int i = 0; i < kElements; ++i) {
                staged[(firstLine + round * kLinesAtOnce) * kPitch + along + i] = loaded[round].values[i];
            }
        }
        __syncthreads();
        for (int row = firstLine; row < rows && along < columns; row += kLinesAtOnce) {
            Elements elements;
            for (int i = 0; i < kElements; ++i) {
                elements.values[i] = staged[(along + i) * kPitch + row];
            }
            elements.Store(to + place.offsets[CopyTiling::TO] + row * tiling.rows.toStride +
                               along * tiling.columns.toStride,
                           tiling.columns.toStride, min(kElements, columns - along));
        }
        __syncthreads();
    }
}

} // namespace

Status CopyViewOnCuda(const KernelArgs &args, const CopyTiling &tiling, std::byte *to, const std::byte *from)
{
    to += tiling.toStart * tiling.width;
    from += tiling.fromStart * tiling.width;
    if (!tiling.HasTiles()) {
        const Extents widths({{tiling.width, tiling.width}});
        return CopyOnCuda(args, {.layout = tiling.layout, .widths = widths, .walk = tiling.walk}, {to, {from}});
    }
    return VisitWidth(tiling.width, [&]<class T>() {
        return Launch(Transpose<T>, tiling.walk.launch, args, tiling, reinterpret_cast<T *>(to),
                      reinterpret_cast<const T *>(from));
    });
}

} // namespace AsdOps::Copy
