#include "kernels/mat_mul/blocks.h"
#include "kernels/common/scratch.h"
#include "kernels/mat_mul/operands.h"

#include <algorithm>
#include <optional>

namespace AsdOps::MatMulOp {
using namespace Mki;
namespace {

std::optional<BlockGrid> TakeTile(const LaunchParam &launch, const MatrixProduct &product, BlockGrid unit,
                                  BlockGrid limit, KernelInfo &info)
{
    const Dims &asked = launch.GetTile();
    const Dims &dims = launch.GetOutDesc(0).dims;
    const size_t rowAxis = dims.size() - (product.isTransposed ? 1 : 2);
    const size_t columnAxis = dims.size() - (product.isTransposed ? 2 : 1);
    if (std::min(launch.GetInDesc(A).Rank(), launch.GetInDesc(B).Rank()) < 2 || dims[rowAxis] != product.rows ||
        dims[columnAxis] != product.columns) {
        info.SetTileNote("its rows and columns are not the output's last two axes");
        return std::nullopt;
    }
    const BlockGrid grid = {RoundUp(std::min({asked[rowAxis], limit.rows, product.rows}), unit.rows),
                            RoundUp(std::min({asked[columnAxis], limit.columns, product.columns}), unit.columns)};
    Dims used(dims.size(), 1);
    used[rowAxis] = grid.rows;
    used[columnAxis] = grid.columns;
    info.SetTile(ClampTile(used, dims));
    info.SetTileNote("a block is part of one matrix, is made of whole register blocks, and fits the cache");
    return grid;
}

// Whether some tasks would stand idle for long: too few have blocks, or others get the slivers at the output's edges.
bool IsUneven(const MatrixProduct &product, BlockGrid grid, int64_t tasks)
{
    const int64_t blocks = grid.Count(product);
    if (RoundUp(blocks, tasks) - blocks > blocks / 8) {
        return true;
    }
    const int64_t ofFirst = CeilDiv(blocks, tasks);
    if (ofFirst == blocks || ofFirst >= 4) {
        return false;
    }
    double sums = 0;
    for (int64_t index = 0; index < ofFirst; ++index) {
        const OutputBlock block = grid.Block(product, index);
        sums += static_cast<double>(block.rows * block.columns);
    }
    const auto all = static_cast<double>(product.batch.Count() * product.rows * product.columns);
    return sums * static_cast<double>(tasks) > 1.25 * all;
}

} // namespace

BlockSplit BlockSplit::Of(const LaunchParam &launch, const MatrixProduct &product, BlockGrid unit, BlockGrid limit,
                          KernelInfo &info)
{
    const int64_t batches = product.batch.Count();
    if (batches == 0) {
        return {};
    }
    if (const auto grid = launch.GetTile().empty() ? std::nullopt : TakeTile(launch, product, unit, limit, info)) {
        return {*grid, SplitTiles(grid->Count(product), launch.GetTarget())};
    }
    const double bytes = BytesOfWork(launch, product);
    constexpr int64_t kCrumbs = int64_t{1} << 30; // with so many items, the cost alone decides
    const int64_t tasks = SplitWork(kCrumbs, bytes / kCrumbs, launch.GetTarget()).tasks;

    // Cutting the longer side keeps blocks square, which minimises the bytes that are read.
    const BlockGrid maximum = {CeilDiv(product.rows, unit.rows), CeilDiv(product.columns, unit.columns)};
    int64_t down = CeilDiv(product.rows, limit.rows);
    int64_t across = CeilDiv(product.columns, limit.columns);
    // Rounding up to whole units can leave far fewer blocks than cuts.
    const auto toGrid = [&] {
        return BlockGrid{RoundUp(CeilDiv(product.rows, down), unit.rows),
                         RoundUp(CeilDiv(product.columns, across), unit.columns)};
    };
    while (IsUneven(product, toGrid(), tasks) && (down < maximum.rows || across < maximum.columns)) {
        const bool cutsRows =
            across >= maximum.columns || (down < maximum.rows && product.rows / down > product.columns / across);
        ++(cutsRows ? down : across);
    }
    const BlockGrid grid = toGrid();
    const int64_t blocks = grid.Count(product);
    return {grid, SplitWork(blocks, bytes / static_cast<double>(blocks), launch.GetTarget())};
}

Status BlockSplit::ReserveScratch(KernelInfo &info, int64_t bytesPerTask)
{
    scratchPerTask = RoundUp(bytesPerTask, kCacheLineBytes);
    ScratchLayout scratch;
    scratch.Add(blocks.tasks, scratchPerTask);
    return scratch.Declare(info);
}

void BlockSplit::ForEachBlock(const KernelArgs &args, const MatrixProduct &product,
                              FunctionRef<void(const OutputBlock &, std::byte *)> run) const
{
    ForEachRange(args, blocks, [&](int64_t begin, int64_t end) {
        const int64_t task = begin / blocks.itemsPerTask;
        std::byte *scratch = ScratchPart(args, task * scratchPerTask);
        for (int64_t index = begin; index < end; ++index) {
            run(grid.Block(product, index), scratch);
        }
    });
}

} // namespace AsdOps::MatMulOp
