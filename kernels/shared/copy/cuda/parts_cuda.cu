#include "kernels/common/cuda/packet.cuh"
#include "kernels/shared/copy/parts.h"

namespace AsdOps::Copy {
using namespace Mki;
namespace {

using enum CopyTiling::Operand;

// A part that has at most two axes once it is collapsed, as every part of an ordinary tensor has.
struct Matrix {
    void *to;
    const void *from;
    int64_t rowStrides[2];
    int64_t columnStrides[2];
    int64_t columns;
    int64_t packets;
    int64_t packetsPerRow;
    uint64_t multiplier; // divides by `packetsPerRow`, as in `PacketWalk`
    int16_t shift;
    int16_t packetElements;
    uint32_t endBlock; // its blocks follow those of the part before
};

// A batch has as many parts as fit in the arguments of one launch.
struct Batch {
    static constexpr int kCapacity = 46;

    Matrix parts[kCapacity];
    int count;
};

template <class T> __global__ void CopyBatch(const __grid_constant__ Batch batch)
{
    int index = 0;
    for (int step = 32; step > 0; step /= 2) {
        index += index + step < batch.count && batch.parts[index + step - 1].endBlock <= blockIdx.x ? step : 0;
    }
    const Matrix &part = batch.parts[index];
    const int64_t firstBlock = index == 0 ? 0 : batch.parts[index - 1].endBlock;
    const int64_t threads = (part.endBlock - firstBlock) * blockDim.x;
    for (int64_t packet = GridThread() - firstBlock * blockDim.x; packet < part.packets; packet += threads) {
        const auto row = static_cast<int64_t>((__umul64hi(packet, part.multiplier) + packet) >> part.shift);
        const int64_t column = (packet - row * part.packetsPerRow) * part.packetElements;
        const auto count = static_cast<int>(min(int64_t{part.packetElements}, part.columns - column));
        const auto at = [&](int operand) {
            return row * part.rowStrides[operand] + column * part.columnStrides[operand];
        };
        Packet<T, kPacketBytes / sizeof(T)>::Load(static_cast<const T *>(part.from) + at(FROM),
                                                  part.columnStrides[FROM], count)
            .Store(static_cast<T *>(part.to) + at(TO), part.columnStrides[TO], count);
    }
}

Matrix MatrixOf(const CopyTiling &copy, std::byte *to, const std::byte *from, int64_t endBlock)
{
    const Layout &layout = copy.layout;
    return {.to = to + copy.toStart * copy.width,
            .from = from + copy.fromStart * copy.width,
            .rowStrides = {layout.RowStride(TO), layout.RowStride(FROM)},
            .columnStrides = {layout.ColumnStride(TO), layout.ColumnStride(FROM)},
            .columns = layout.Columns(),
            .packets = copy.walk.packets,
            .packetsPerRow = copy.walk.packetsPerRow,
            .multiplier = static_cast<uint64_t>(copy.walk.multipliers.back()),
            .shift = static_cast<int16_t>(copy.walk.shifts.back()),
            .packetElements = static_cast<int16_t>(copy.walk.packetElements),
            .endBlock = static_cast<uint32_t>(endBlock)};
}

} // namespace

Status CopyPartsOnCuda(const KernelArgs &args)
{
    const std::span<const CopyTiling> parts = PartsOf(args);

    Batch batch = {};
    LaunchShape shape;
    const auto launch = [&]<class T>() { return Launch(CopyBatch<T>, shape, args, batch); };
    for (size_t part = 0; part < parts.size(); ++part) {
        const CopyTiling &copy = parts[part];
        if (copy.HasTiles() || copy.layout.dims.size() > 2) {
            MKI_RETURN_IF_ERROR(CopyViewOnCuda(args, copy, DestinationOfPart(args, part), SourceOfPart(args, part)));
        } else if (copy.walk.packets != 0) {
            shape = {shape.grid + copy.walk.launch.grid, copy.walk.launch.block};
            batch.parts[batch.count++] =
                MatrixOf(copy, DestinationOfPart(args, part), SourceOfPart(args, part), shape.grid);
        }
        if (batch.count == Batch::kCapacity || part + 1 == parts.size()) {
            MKI_RETURN_IF_ERROR(VisitWidth(copy.width, launch));
            batch.count = 0;
            shape = {};
        }
    }
    return {};
}

} // namespace AsdOps::Copy
