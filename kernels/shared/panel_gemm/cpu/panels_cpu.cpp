// The panel GEMM on a CPU. A panel is 16 rows of the weight, which are 16 columns of y.
//
//     lay out x by K block, in strips of rows; for a quantised weight, quantise each chunk of 32 terms to int8
//     for each cache block of a task's rows and columns, and each K block:
//         for each register block's panels, which are packed here if the weight came unpacked:
//             for each strip of x:
//                 micro-kernel: sums = strip × panels, while the next panels are prefetched
//                 add the sums to those of earlier K blocks
//                 after the last K block: add the bias, and round into y
//
// The quantised micro-kernel does this for each chunk:
//
//     dot = −zeroPoint · Σ xCode      (zero-point compensation, computed when x is laid out)
//     dot += Σ xCode · weightCode     (exact, in int32)
//     sums += dot · xScale · weightScale
//
// A group's own zero point or minimum is multiplied by Σ xCode, and subtracted in the last step.
#include <algorithm>

#include "kernels/common/cpu/prefetch.h"
#include "kernels/shared/panel_gemm/cpu/panel_call.h"
#include "kernels/shared/panel_gemm/rescue.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/panel_gemm/cpu/panels_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/gemm/cpu/long_sums-inl.h"
#include "kernels/shared/panel_gemm/cpu/store_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::PanelGemm::HWY_NAMESPACE {
namespace {

using Mki::PackedLayout;

bool AreFinite(const float *sums, int64_t count)
{
    const FloatLanes d;
    auto areFinite = hn::FirstN(d, kFloatLanes);
    for (int64_t i = 0; i < count; i += kFloatLanes) {
        areFinite = hn::And(areFinite, hn::IsFinite(hn::Load(d, sums + i)));
    }
    return hn::AllTrue(d, areFinite);
}

HWY_NOINLINE void RescueSums(const PanelCall &call, const Sums &sums)
{
    for (int64_t row = 0; row < sums.rows; ++row) {
        for (int64_t column = 0; column < sums.columns; ++column) {
            float &sum = sums.values[row * sums.stride + column];
            sum = std::isfinite(sum) ? sum : call.Rescue(sums.firstRow + row, sums.firstColumn + column);
        }
    }
}

// Packs up to a vector of columns into `lines` lines of a panel, with two terms in each lane and zeros after the last.
HWY_NOINLINE void PackPairs(MatrixView<const uint16_t> from, int64_t terms, int64_t columns, int64_t lines, float *to)
{
    const FloatLanes d;
    const hn::Repartition<uint16_t, FloatLanes> halves;
    if (from.strides.row != 1) {
        const auto load = [&](int64_t term) HWY_ATTR {
            // The terms lie too far apart for the hardware to fetch the next register block's part of them.
            Prefetch<Cache::L2>(from.data, 2 * term * from.strides.row + 2 * kCacheLineBytes);
            return term < terms ? LoadLanes(halves, from.From(term, 0).data, columns, from.strides.column)
                                : hn::Zero(halves);
        };
        for (int64_t line = 0; line < lines; ++line) {
            const auto pairs = hn::InterleaveWholeLower(halves, load(2 * line), load(2 * line + 1));
            hn::Store(hn::BitCast(d, pairs), d, to + line * PackedLayout::kPanelColumns);
        }
        return;
    }
    for (int64_t line = 0; line < lines; line += kFloatLanes) {
        const int64_t count = std::clamp<int64_t>(terms - 2 * line, 0, 2 * kFloatLanes);
        FloatVector square[kFloatLanes];
#pragma GCC unroll 16
        for (int64_t i = 0; i < kFloatLanes; ++i) {
            const uint16_t *column = from.From(count != 0 ? 2 * line : 0, std::min(i, columns - 1)).data;
            Prefetch<Cache::L2>(column, 2 * terms); // the next K block
            square[i] = hn::BitCast(d, LoadLanes(halves, column, count, 1));
        }
        Impl::TransposeSquare(square);
#pragma GCC unroll 16
        for (int64_t i = 0; i < kFloatLanes; ++i) {
            if (line + i < lines) {
                hn::Store(square[i], d, to + (line + i) * PackedLayout::kPanelColumns);
            }
        }
    }
}

class Task {
public:
    Task(const PanelCall &call, const PanelPart &part)
        : call_(call), walk_(call.tiling.cpu), layout_(call.tiling.layout), part_(part)
    {
    }

    void Multiply()
    {
        for (Place place = {part_.firstRow, part_.firstColumn, 0, part_.firstColumn}; place.firstRow < part_.endRow;) {
            const Place next = After(place);
            MultiplyStrips(place, call_.tiling.isPacked ? LocatePanels(place, next) : PackWeights(place));
            place = next;
        }
    }

private:
    struct Place {
        int64_t firstRow;    // of the block
        int64_t firstColumn; // of the block
        int64_t blockOfK;
        int64_t column; // of the register block
    };

    Place After(Place place) const
    {
        const int64_t nextBlock = place.firstColumn + part_.cacheBlock.columns;
        if (place.column + call_.microKernels.columns < std::min(nextBlock, part_.endColumn)) {
            return {place.firstRow, place.firstColumn, place.blockOfK, place.column + call_.microKernels.columns};
        }
        if (place.blockOfK + 1 < walk_.blocksOfK) {
            return {place.firstRow, place.firstColumn, place.blockOfK + 1, place.firstColumn};
        }
        if (nextBlock < part_.endColumn) {
            return {place.firstRow, nextBlock, 0, nextBlock};
        }
        return {place.firstRow + part_.cacheBlock.rows, part_.firstColumn, 0, part_.firstColumn};
    }

    PanelKernelArgs LocatePanels(Place place, Place next) const
    {
        const int64_t chunksPerGroup = std::max<int64_t>(layout_.chunksPerGroup, 1);
        const int64_t chunk = call_.FirstChunk(place.blockOfK);
        const int64_t nextChunk = call_.FirstChunk(next.blockOfK);
        const int64_t toNextPanel =
            (next.column / PackedLayout::kPanelColumns - place.column / PackedLayout::kPanelColumns) *
            layout_.panelBytes;
        PanelKernelArgs args = {.weights = call_.operands.weight + chunk * layout_.chunkBytes,
                                .panelBytes = layout_.panelBytes,
                                .column = place.column,
                                .lastColumn = part_.endColumn - 1,
                                .prefetchOffset = toNextPanel + (nextChunk - chunk) * layout_.chunkBytes};
        if (layout_.chunksPerGroup != 0) {
            args.encoding = call_.operands.encoding;
            const int64_t groupBytes = PackedLayout::kPanelColumns * args.encoding.RecordBytes();
            args.scales =
                call_.operands.weight + layout_.chunks * layout_.chunkBytes + chunk / chunksPerGroup * groupBytes;
            args.scalePrefetchOffset = toNextPanel + (nextChunk / chunksPerGroup - chunk / chunksPerGroup) * groupBytes;
            args.chunksPerGroup = chunksPerGroup;
            args.chunksOfFirstGroup = chunksPerGroup - chunk % chunksPerGroup;
        }
        return args;
    }

    // A weight that came unpacked is packed into panels here, one K block of one register block at a time.
    PanelKernelArgs PackWeights(Place place) const
    {
        constexpr int64_t kPanelColumns = PackedLayout::kPanelColumns;
        const LinearShape &shape = call_.tiling.shape;
        const int64_t firstTerm = call_.FirstChunk(place.blockOfK) * PackedLayout::kFloatChunk;
        const int64_t padded = call_.Chunks(place.blockOfK) * PackedLayout::kFloatChunk;
        const int64_t terms = std::min(padded, shape.depth - firstTerm);
        const int64_t columns = std::min(call_.microKernels.columns, part_.endColumn - place.column);
        if (call_.tiling.panelDtype == Mki::TENSOR_DTYPE_BF16) {
            const MatrixView<const uint16_t> weight = {reinterpret_cast<const uint16_t *>(call_.operands.weight),
                                                       shape.weight};
            for (int64_t column = 0; column < columns && terms != 0; column += kFloatLanes) {
                float *words = reinterpret_cast<float *>(part_.scratch) + (column & -kPanelColumns) * padded / 2;
                PackPairs(weight.From(firstTerm, place.column + column), terms, std::min(kFloatLanes, columns - column),
                          padded / 2, words + column % kPanelColumns);
            }
            return {.weights = part_.scratch,
                    .panelBytes = padded / 2 * PackedLayout::kLineBytes,
                    .lastColumn = columns - 1};
        }
        Mki::VisitDtype<Mki::kFloatDtypes>(call_.operands.weightDtype, [&]<class T>() {
            const MatrixView<const T> weight = {reinterpret_cast<const T *>(call_.operands.weight), shape.weight};
            for (int64_t column = 0; column < columns && terms != 0; column += kPanelColumns) {
                float *panel = reinterpret_cast<float *>(part_.scratch) + column * padded;
                WidenMatrix(weight.From(firstTerm, place.column + column), terms,
                            std::min(kPanelColumns, columns - column), panel, kPanelColumns);
                std::fill(panel + terms * kPanelColumns, panel + padded * kPanelColumns, 0.0F);
            }
        });
        return {.weights = part_.scratch, .panelBytes = padded * PackedLayout::kLineBytes, .lastColumn = columns - 1};
    }

    void MultiplyStrips(Place place, PanelKernelArgs args)
    {
        const MicroKernelSet &microKernels = call_.microKernels;
        const int64_t endRow = std::min(place.firstRow + part_.cacheBlock.rows, part_.endRow);
        const KBlock blockOfK = {place.blockOfK, place.blockOfK + 1 == walk_.blocksOfK};
        const int64_t keptPerRow = KeptPerSum(walk_.blocksOfK * kTermsPerKBlock) * microKernels.columns;
        float *kept = reinterpret_cast<float *>(part_.scratch + walk_.packingBytes) +
                      (place.column - place.firstColumn) / microKernels.columns * part_.cacheBlock.rows * keptPerRow;
        args.chunks = call_.Chunks(place.blockOfK);
        args.sums = sums_;
        // Each strip prefetches its share of the next register block's weights. Prefetching all at once would stall the
        // first strip.
        const bool prefetches = call_.registerBlock == CpuPanelWalk::kTall && call_.tiling.isPacked;
        args.prefetchStep =
            prefetches ? CeilDiv(layout_.chunkBytes, CeilDiv(endRow - place.firstRow, microKernels.rows)) : 0;
        for (int64_t row = place.firstRow; row < endRow;
             row += microKernels.rows, kept += microKernels.rows * keptPerRow) {
            const int64_t rows = call_.StripRows(row);
            args.x = call_.Strip(place.blockOfK, row);
            microKernels.multiply[rows / 2](args);
            args.prefetchOffset += args.prefetchStep * args.chunks;
            MergeKBlock(blockOfK, sums_, kept, rows * microKernels.columns);
            if (blockOfK.isLast) {
                const Sums sums = {sums_,        microKernels.columns,
                                   row,          std::min(rows, call_.rows - row),
                                   place.column, std::min(microKernels.columns, part_.endColumn - place.column)};
                if (layout_.chunksPerGroup != 0 && !AreFinite(sums_, rows * microKernels.columns)) [[unlikely]] {
                    RescueSums(call_, sums);
                }
                StoreSums(call_.tiling.shape, call_.operands, sums, call_.yOffsets);
            }
        }
    }

    HWY_ALIGN float sums_[CpuPanelWalk::kMaxSums] = {};
    const PanelCall &call_;
    const CpuPanelWalk &walk_;
    const PackedLayout &layout_;
    PanelPart part_;
};

void RunTask(const PanelCall &call, const PanelPart &part) { Task(call, part).Multiply(); }

} // namespace
} // namespace AsdOps::PanelGemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::PanelGemm {

const MicroKernelSet &MicroKernelsFor(const LinearPanelsTilingData &tiling, const LinearOperands &operands,
                                      RegisterBlock size)
{
    if (tiling.panelDtype == Mki::TENSOR_DTYPE_UNDEFINED && !tiling.isFloat8) {
        return QuantisedMicroKernels(operands.encoding, size);
    }
    return FloatMicroKernels(tiling.isFloat8 ? Mki::TENSOR_DTYPE_FLOAT8_E4M3 : tiling.panelDtype, operands.xDtype,
                             size);
}

float PanelCall::Rescue(int64_t row, int64_t column) const
{
    const LinearShape &shape = tiling.shape;
    const int64_t offset = xOffsets != nullptr ? xOffsets[row] : shape.xRows.Offset(row);
    const auto x = [&](int64_t term) {
        float value = 0;
        Mki::VisitDtype<Mki::kFloatDtypes>(operands.xDtype, [&]<class T>() {
            value = static_cast<const T *>(operands.x)[offset + term * shape.xStride];
        });
        return value;
    };
    return RescueQuantisedSum(RowOf(operands.weight, tiling.layout, operands.encoding, column), shape.depth, x);
}

HWY_EXPORT(RunTask);

void PanelCall::Multiply(const PanelPart &part) const { HWY_DYNAMIC_DISPATCH(RunTask)(*this, part); }

Mki::Status LinearPanelsOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<LinearPanelsTilingData>();
    if (tiling.shape.IsEmpty()) {
        return {};
    }
    const auto operands = LinearOperands::Of(args);
    const LinearShape &shape = tiling.shape;
    const CpuPanelWalk &walk = tiling.cpu;
    const MicroKernelSet &microKernels = MicroKernelsFor(tiling, operands, walk.registerBlock);
    std::byte *scratch = ScratchPart(args);
    const PanelCall call = {{tiling, microKernels, walk.paddedRows, scratch}, walk.registerBlock, operands, shape.rows};
    ForEachRange(args, walk.layOut, [&](int64_t begin, int64_t end) { call.LayOutRows(begin, end, operands); });
    args.ParallelFor(walk.rows.tasks * walk.columns.tasks, [&](int64_t task) {
        const int64_t row = task / walk.columns.tasks * walk.rows.itemsPerTask;
        const int64_t column = task % walk.columns.tasks * walk.columns.itemsPerTask;
        call.Multiply({row, std::min(row + walk.rows.itemsPerTask, walk.paddedRows), column,
                       std::min(column + walk.columns.itemsPerTask, shape.columns), walk.cacheBlock,
                       scratch + walk.tasksAt + task * walk.taskBytes});
    });
    return {};
}

} // namespace AsdOps::PanelGemm
#endif
