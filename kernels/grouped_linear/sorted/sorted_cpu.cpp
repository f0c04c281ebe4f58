// GroupedLinear on a CPU:
//
//     count each expert's choices, which sorts them
//     lay out each choice's row of x among those of its expert; a token's row is quantised once, and then copied
//     cut the experts into work items of about equal cost, which the tasks take in turn: Linear's panel GEMM
//     with scales: y[token] = Σ scale · product
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "kernels/common/first_error.h"
#include "kernels/grouped_linear/sorted/tiling/sorted_tiling.h"
#include "kernels/shared/gemm/cpu/float_rows.h"
#include "kernels/shared/panel_gemm/cpu/panel_call.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/grouped_linear/sorted/sorted_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::GroupedLinearOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

void AddScaled(const float *product, float scale, float *sums, int64_t count)
{
    const hn::ScalableTag<float> d;
    for (int64_t i = 0; i < count; i += kLaneCount<decltype(d)>) {
        hn::Store(hn::MulAdd(hn::Load(d, product + i), hn::Set(d, scale), hn::Load(d, sums + i)), d, sums + i);
    }
}

} // namespace
} // namespace AsdOps::GroupedLinearOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::GroupedLinearOp {

HWY_EXPORT(AddScaled);

namespace {

class SortedLaunch {
public:
    explicit SortedLaunch(const Mki::KernelArgs &args)
        : args_(args), tiling_(args.Tiling<GroupedPanelsTilingData>()), panels_(tiling_.panels), cpu_(tiling_.cpu),
          call_(GroupedCall::Of(tiling_.shape, args.launch)), operands_(LinearOperands::Of(args, EXPERT_BIAS)),
          works_(ScratchPart<ExpertWork>(args, cpu_.worksAt), call_.experts + 1),
          places_(ScratchPart<int64_t>(args, cpu_.placesAt)), xOffsets_(ScratchPart<int64_t>(args, cpu_.xOffsetsAt)),
          yOffsets_(ScratchPart<int64_t>(args, cpu_.yOffsetsAt)), products_(ScratchPart<float>(args, cpu_.productsAt))
    {
        if (call_.scales.IsPresent()) {
            operands_.y = products_;
            operands_.yDtype = Mki::TENSOR_DTYPE_FLOAT;
        }
    }

    Mki::Status Run()
    {
        FirstError error;
        std::ranges::fill(works_, ExpertWork());
        for (int64_t token = 0; token < call_.tokens; ++token) {
            for (int64_t j = 0; j < call_.k; ++j) {
                const int64_t expert = call_.CheckChoice(token, j, error);
                places_[token * call_.k + j] = expert >= 0 ? works_[expert].rows++ : -1;
            }
        }
        if (call_.columns != 0) {
            const int64_t tasks = PlanItems();
            ForEachToken(cpu_.layOut, &SortedLaunch::LayOut);
            ForEachItem(args_, tasks, works_.back().firstItem,
                        [&](int64_t task, int64_t item) { Multiply(task, item); });
            ForEachToken(cpu_.finish, call_.scales.IsPresent() ? &SortedLaunch::AddUp : &SortedLaunch::ZeroSkipped);
        }
        return error.ToStatus();
    }

private:
    void ForEachToken(const WorkSplit &split, void (SortedLaunch::*visit)(int64_t) const) const
    {
        ForEachRange(args_, split, [&](int64_t begin, int64_t end) {
            for (int64_t token = begin; token < end; ++token) {
                (this->*visit)(token);
            }
        });
    }

    static int64_t PaddedRows(const ExpertWork &work)
    {
        return CpuPanelWalk::PaddedRows(work.rows, work.registerBlock);
    }

    // Returns the number of tasks. An expert is cut by columns first, since those items share no weights.
    int64_t PlanItems()
    {
        constexpr double kItemsPerTask = 4;
        double allWork = 0;
        for (const ExpertWork &work : works_) {
            allWork += work.rows != 0 ? panels_.WorkOf(work.rows) : 0;
        }
        const int64_t tasks = std::min(TasksFor(allWork, args_.launch.GetTarget()), cpu_.tasks);
        const double perItem = tasks == 1 ? allWork : allWork / static_cast<double>(tasks) / kItemsPerTask;
        ExpertWork next;
        for (ExpertWork &work : works_) {
            work = {work.rows, next.firstRow, next.firstPaddedRow, next.firstItem};
            if (work.rows == 0) {
                continue;
            }
            work.registerBlock = panels_.RegisterBlockFor(work.rows);
            work.microKernels = &MicroKernelsFor(panels_, operands_, work.registerBlock);
            const int64_t parts = std::max<int64_t>(std::lround(panels_.WorkOf(work.rows) / perItem), 1);
            work.columnsPerItem = RoundUp(CeilDiv(call_.columns, parts), work.microKernels->columns);
            const int64_t columnParts = CeilDiv(call_.columns, work.columnsPerItem);
            work.rowsPerItem =
                RoundUp(CeilDiv(PaddedRows(work), std::max<int64_t>(parts / columnParts, 1)), CpuPanelWalk::kTall.rows);
            next.firstRow += work.rows;
            next.firstPaddedRow += PaddedRows(work);
            next.firstItem += columnParts * CeilDiv(PaddedRows(work), work.rowsPerItem);
        }
        return tasks;
    }

    StripsOfX StripsOf(const ExpertWork &work) const
    {
        const int64_t rowBytes = panels_.layout.chunks * work.microKernels->chunkBytesOfX;
        return {panels_, *work.microKernels, PaddedRows(work), ScratchPart(args_, work.firstPaddedRow * rowBytes)};
    }

    void LayOut(int64_t token) const
    {
        std::optional<std::pair<StripsOfX, int64_t>> laidOut;
        for (int64_t j = 0; j < call_.k; ++j) {
            const int64_t choice = token * call_.k + j;
            const int64_t row = places_[choice];
            if (row < 0) {
                continue;
            }
            const ExpertWork &work = works_[call_.chosen.Index(token, j)];
            const StripsOfX strips = StripsOf(work);
            xOffsets_[work.firstRow + row] = call_.RowOfX(token, j);
            yOffsets_[work.firstRow + row] =
                call_.scales.IsPresent() ? choice * cpu_.productStride : call_.y.Offset(token, j);
            if (laidOut && call_.sharesX) {
                strips.CopyRow(row, laidOut->first, laidOut->second);
            } else {
                strips.LayOutRow(row, operands_, call_.RowOfX(token, j));
                laidOut.emplace(strips, row);
            }
            if (row + 1 == work.rows && work.rows != strips.paddedRows) {
                strips.CopyRow(row + 1, strips, row);
            }
        }
    }

    void Multiply(int64_t task, int64_t item) const
    {
        const auto found = std::ranges::upper_bound(works_, item, {}, &ExpertWork::firstItem) - 1;
        const ExpertWork &work = *found;
        const int64_t expert = found - works_.begin();
        PanelCall call = {StripsOf(work), work.registerBlock,        operands_,
                          work.rows,      xOffsets_ + work.firstRow, yOffsets_ + work.firstRow};
        call.operands.weight += expert * call_.matrixBytes;
        if (call_.bias.IsPresent()) {
            call.operands.bias = call_.bias.data + call_.bias.Offset(expert) * Mki::ElementSize(call_.bias.dtype);
        }
        const int64_t columnParts = CeilDiv(call_.columns, work.columnsPerItem);
        const int64_t row = (item - work.firstItem) / columnParts * work.rowsPerItem;
        const int64_t column = (item - work.firstItem) % columnParts * work.columnsPerItem;
        const int64_t rows = std::min(work.rowsPerItem, call.paddedRows - row);
        const int64_t columns = std::min(work.columnsPerItem, call_.columns - column);
        call.Multiply({row, row + rows, column, column + columns,
                       panels_.CacheBlockFor(work.registerBlock, rows, columns, args_.launch.GetTarget()),
                       ScratchPart(args_, panels_.cpu.tasksAt + task * panels_.cpu.taskBytes)});
    }

    void ZeroSkipped(int64_t token) const
    {
        for (int64_t j = 0; j < call_.k; ++j) {
            if (places_[token * call_.k + j] < 0) {
                ZeroRows({call_.y, call_.y.Offset(token, j), {0, call_.y.strides[2]}, 1, call_.columns});
            }
        }
    }

    void AddUp(int64_t token) const
    {
        constexpr int64_t kColumns = 1024;
        alignas(kCacheLineBytes) float sums[kColumns];
        for (int64_t column = 0; column < call_.columns; column += kColumns) {
            const int64_t count = std::min(kColumns, call_.columns - column);
            std::fill_n(sums, RoundUp(count, kLineFloats), 0.0F);
            for (int64_t j = 0; j < call_.k; ++j) {
                if (const int64_t choice = token * call_.k + j; places_[choice] >= 0) {
                    HWY_DYNAMIC_DISPATCH(AddScaled)(products_ + choice * cpu_.productStride + column,
                                                    call_.scales.Float(token, j), sums, count);
                }
            }
            NarrowRows(sums, 0, {call_.y, call_.y.Offset(token, column), {0, call_.y.strides[1]}, 1, count});
        }
    }

    const Mki::KernelArgs &args_;
    const GroupedPanelsTilingData &tiling_;
    const LinearPanelsTilingData &panels_;
    const CpuGrouping &cpu_;
    GroupedCall call_;
    LinearOperands operands_;
    std::span<ExpertWork> works_; // with one more at the end, which only counts
    int64_t *places_;
    int64_t *xOffsets_;
    int64_t *yOffsets_;
    float *products_;
};

} // namespace

Mki::Status GroupedPanelsOnCpu(const Mki::KernelArgs &args) { return SortedLaunch(args).Run(); }

} // namespace AsdOps::GroupedLinearOp
#endif
