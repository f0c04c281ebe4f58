#include <algorithm>
#include <functional>

#include "kernels/common/strides.h"
#include "kernels/shared/pointwise/pointwise.h"

namespace AsdOps::Pointwise {
using namespace Mki;
namespace {

// A shorter row is not worth cutting between tasks, nor worth non-temporal stores: its unaligned ends are stored in the
// ordinary way.
constexpr int64_t kLongRowBytes = 1024;

bool IsStaged(const Layout &layout, size_t operand)
{
    const int64_t stride = layout.ColumnStride(operand);
    return stride != 1 && (stride != 0 || operand == 0);
}

// This counts each distinct element once, since a broadcast input stays in the cache.
double TrafficBytes(const PointwiseCall &call)
{
    double total = 0;
    for (size_t operand = 0; operand < call.widths.size(); ++operand) {
        int64_t bytes = call.widths[operand];
        for (size_t axis = 0; axis < call.layout.dims.size(); ++axis) {
            bytes *= call.layout.strides[operand][axis] != 0 ? call.layout.dims[axis] : 1;
        }
        total += static_cast<double>(bytes);
    }
    return total;
}

// Where an input is transposed, its own narrowest axis becomes the rows, so that a tile uses all of each line it loads.
bool AlignRowsWithTransposedInput(Layout &layout)
{
    for (size_t operand = 1; operand < kMaxOperands; ++operand) {
        if (const size_t narrowest = NarrowestAxis(layout, operand); narrowest + 1 < layout.dims.size()) {
            layout.MoveToRows(narrowest);
            return true;
        }
    }
    return false;
}

StagingTile ChooseTile(Layout &layout, const Extents &widths)
{
    int64_t stagedBytes = 0;
    for (size_t operand = 0; operand < widths.size(); ++operand) {
        stagedBytes += IsStaged(layout, operand) ? widths[operand] : 0;
    }
    int64_t elements = StagingTile::kMaxElements;
    while (elements * stagedBytes > StagingTile::kMaxBytes) {
        elements /= 2;
    }
    int64_t widest = elements;
    if (AlignRowsWithTransposedInput(layout)) { // with few rows, a square would be mostly empty
        constexpr int64_t kSquare = 32;
        const int64_t rows = std::clamp<int64_t>(layout.dims[layout.dims.size() - 2], 1, elements / kSquare);
        widest = widest / rows / kSquare * kSquare;
    }
    const int64_t columns = std::clamp<int64_t>(layout.Columns(), 1, widest);
    return {elements / columns, columns};
}

void TileForCpu(const PointwiseCall &call, PointwiseFamily family, const Target &target, PointwiseTiling &tiling)
{
    const int64_t count = call.layout.Count();
    int64_t bytesPerElement = 0;
    for (size_t operand = 0; operand < call.widths.size(); ++operand) {
        constexpr int64_t kStagingBytes = 16; // an element copied by itself costs about as much
        const bool isFree = call.cost == 1 && std::ranges::all_of(call.layout.strides[operand], std::logical_not());
        bytesPerElement += isFree && operand != 0 ? 0 : call.widths[operand] * call.cost;
        bytesPerElement += IsStaged(call.layout, operand) ? kStagingBytes : 0;
    }
    const int64_t run = call.layout.tile.empty() ? call.layout.Columns() : call.layout.tile.back();
    auto work = static_cast<double>(bytesPerElement);
    int64_t multiple = kCacheLineBytes;
    if (family == PointwiseFamily::STRIDED) {
        tiling.tile = ChooseTile(tiling.layout, call.widths);
        const int64_t band = tiling.tile.rows * std::max<int64_t>(tiling.layout.Columns(), 1);
        multiple = band <= count / target.workers ? band : multiple;
    } else if (run * call.widths[0] >= kLongRowBytes) {
        tiling.nonTemporalStores = ShouldUseNonTemporalStores(TrafficBytes(call), target);
        work /= call.cost == 1 ? 2 : 1; // a plain stream through L2 is twice as fast as `SplitWork` reckons
    } else if (call.layout.dims.size() > 1) {
        multiple = call.layout.Columns();
    }
    tiling.split = SplitWalk(tiling.layout, work, target, multiple);
}

} // namespace

PointwiseCall PointwiseCall::Broadcasting(const TensorDesc &output, const Inputs &inputs, const Dims &tile)
{
    Layout layout = {
        .dims = Extents(output.dims), .strides = {BroadcastStrides(output, output.Rank())}, .tile = Extents(tile)};
    Extents widths;
    widths.push_back(ElementSize(output.dtype));
    for (const TensorDesc *input : inputs) {
        if (input != nullptr) {
            layout.strides[widths.size()] = BroadcastStrides(*input, output.Rank());
        }
        widths.push_back(ElementSize(input != nullptr ? input->dtype : output.dtype));
    }
    return {layout.Collapsed(), widths};
}

Verdict CheckContiguousRows(const PointwiseCall &call)
{
    for (size_t operand = 0; operand < call.widths.size(); ++operand) {
        if (IsStaged(call.layout, operand)) {
            return Verdict::Refuse(operand == 0 ? "the output's narrowest stride is {0}, needs 1"
                                                : "an input has stride {0} along the output's rows, needs 0 or 1",
                                   call.layout.ColumnStride(operand));
        }
    }
    return Verdict::Accept();
}

void TilePointwise(const PointwiseCall &call, PointwiseFamily family, const Target &target, PointwiseTiling &tiling)
{
    tiling.layout = call.layout;
    tiling.widths = call.widths;
    if (target.IsCpu()) {
        TileForCpu(call, family, target, tiling);
    } else {
        tiling.walk = PacketWalk::Over(call.layout, kPacketBytes / std::ranges::max(call.widths), target);
    }
}

} // namespace AsdOps::Pointwise
