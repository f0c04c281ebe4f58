#include <hwy/cache_control.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "kernels/scatter_elements/lanes/strip.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scatter_elements/lanes/scatter_lanes_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/cast-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::ScatterElementsOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Doubles = hn::ScalableTag<double>;
constexpr int64_t kLanes = kLaneCount<Doubles>;

// `sums = values`, or `sums += values`.
template <class T> void WidenRowOf(double *sums, const T *values, int64_t stride, int64_t count, bool adds)
{
    const Doubles d;
    int64_t at = 0;
    for (const int64_t end = stride == 1 ? count - kLanes : -1; at <= end; at += kLanes) {
        const auto wide = CastLanes<double>(LoadLanes(d, values + at));
        StoreWholeLanes(adds ? hn::Add(LoadLanes(d, sums + at), wide) : wide, sums + at);
    }
    for (; at < count; at += kLanes) {
        const int64_t some = std::min(kLanes, count - at);
        const auto wide = CastLanes<double>(LoadLanes(d, values + at * stride, some, stride));
        StoreLanes(adds ? hn::Add(LoadLanes(d, sums + at, some), wide) : wide, sums + at, some);
    }
}

template <class T> void RoundRowOf(const double *sums, T *values, int64_t stride, int64_t count)
{
    const Doubles d;
    int64_t at = 0;
    for (const int64_t end = stride == 1 ? count - kLanes : -1; at <= end; at += kLanes) {
        StoreWholeLanes(CastLanes<T>(LoadLanes(d, sums + at)), values + at);
    }
    for (; at < count; at += kLanes) {
        const int64_t some = std::min(kLanes, count - at);
        StoreLanes(CastLanes<T>(LoadLanes(d, sums + at, some)), values + at * stride, some, stride);
    }
}

void WidenRow(Mki::TensorDType dtype, double *sums, const void *values, int64_t stride, int64_t count, bool adds)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(
        dtype, [=]<class T>() { WidenRowOf(sums, static_cast<const T *>(values), stride, count, adds); });
}

void RoundRow(Mki::TensorDType dtype, const double *sums, void *values, int64_t stride, int64_t count)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(dtype,
                                       [=]<class T>() { RoundRowOf(sums, static_cast<T *>(values), stride, count); });
}

} // namespace
} // namespace AsdOps::ScatterElementsOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::ScatterElementsOp {
using namespace Mki;
namespace {

HWY_EXPORT(WidenRow);
HWY_EXPORT(RoundRow);

using Tiling = ScatterLanesTilingData;
using Place = Strip::Place;

// Makes the updates of a strip, and says whether all its indices were allowed.
using UpdateStrip = bool (*)(const KernelArgs &, const Strip &, void *scratch);

template <class T> bool Replace(const KernelArgs &args, const Strip &strip, void *)
{
    return strip.ForEachUpdate(
        [y = args.Out<T>(0), updates = args.In<T>(UPDATES)](const Place &at) { y[at.y] = updates[at.update]; });
}

bool ReplaceRows(const KernelArgs &args, const Strip &strip, void *)
{
    const int64_t width = ElementSize(args.launch.GetInDesc(X).dtype);
    return strip.ForEachUpdate([&, y = args.Out(0), updates = args.In(UPDATES)](const Place &at) {
        CopyTile(y + at.y * width, {0, strip.YStride()}, updates + at.update * width, strip.UpdateStrides(), 1,
                 strip.Columns(), width);
    });
}

// Adds in place. This serves float64, and integers as unsigned ones, which wrap.
template <class T> bool AddInPlace(const KernelArgs &args, const Strip &strip, void *)
{
    T *y = args.Out<T>(0);
    const T *updates = args.In<T>(UPDATES);
    if (!args.Tiling<Tiling>().sharesIndices) {
        return strip.ForEachUpdate([=](const Place &at) { y[at.y] += updates[at.update]; });
    }
    return strip.ForEachUpdate([=, count = strip.Columns(), yStride = strip.YStride(),
                                stride = strip.UpdateStrides().column](const Place &at) {
        for (int64_t column = 0; column < count; ++column) {
            y[at.y + column * yStride] += updates[at.update + column * stride];
        }
    });
}

template <class T> bool AddWidened(const KernelArgs &args, const Strip &strip, void *scratch)
{
    T *y = args.Out<T>(0);
    auto *sums = static_cast<double *>(scratch);
    const auto add = [sums, updates = args.In<T>(UPDATES)](const Place &at) {
        sums[at.sum] += static_cast<float>(updates[at.update]);
    };
    if (!args.Tiling<Tiling>().widensAll) {
        strip.ForEachUpdate([=](const Place &at) { sums[at.sum] = static_cast<float>(y[at.y]); });
        strip.ForEachUpdate(add);
        return strip.ForEachUpdate([=](const Place &at) { y[at.y] = static_cast<T>(sums[at.sum]); });
    }
    const T *start = args.Tiling<Tiling>().readsX ? args.In<T>(X) : y;
    strip.ForEachRowOfY([&](const Place &at, int64_t count) {
        HWY_DYNAMIC_DISPATCH(WidenRow)(DtypeOf<T>(), sums + at.sum, start + at.y, strip.YStride(), count, false);
    });
    const bool isAllowed = strip.ForEachUpdate(add);
    strip.ForEachRowOfY([&](const Place &at, int64_t count) {
        HWY_DYNAMIC_DISPATCH(RoundRow)(DtypeOf<T>(), sums + at.sum, y + at.y, strip.YStride(), count);
    });
    return isAllowed;
}

// The rows of each target are first linked in order, so that it is widened and rounded only once.
bool AddRowsWidened(const KernelArgs &args, const Strip &strip, void *scratch)
{
    constexpr int64_t kNone = -1;
    auto *lastRow = static_cast<int64_t *>(scratch);
    int64_t *nextRow = lastRow + args.Tiling<Tiling>().axis.extent;
    strip.ForEachUpdate([=](const Place &at) { lastRow[at.target] = nextRow[at.row] = kNone; });
    strip.ForEachUpdate([=](const Place &at) {
        if (const int64_t previous = std::exchange(lastRow[at.target], at.row); previous != kNone) {
            nextRow[previous] = at.row;
        }
    });

    const TensorDType dtype = args.launch.GetInDesc(X).dtype;
    const int64_t width = ElementSize(dtype);
    const TileStrides strides = strip.UpdateStrides();
    const std::byte *updates = args.In(UPDATES);
    const int64_t prefetchedBytes = strides.column == 1 ? std::min<int64_t>(strip.Columns() * width, 512) : 0;
    const auto widen = HWY_DYNAMIC_POINTER(WidenRow);
    alignas(64) double sums[Tiling::kMaxSharingLanes];
    return strip.ForEachUpdate([&](const Place &at) {
        if (std::exchange(lastRow[at.target], kNone) == kNone) {
            return;
        }
        const auto updatesOf = [&](int64_t row) {
            return updates + (at.update + (row - at.row) * strides.row) * width;
        };
        std::byte *y = args.Out(0) + at.y * width;
        widen(dtype, sums, y, strip.YStride(), strip.Columns(), false);
        for (int64_t row = at.row; row != kNone; row = nextRow[row]) {
            // No hardware prefetcher can guess the next row.
            for (int64_t line = 0; line < prefetchedBytes && nextRow[row] != kNone; line += 64) {
                hwy::Prefetch(updatesOf(nextRow[row]) + line);
            }
            widen(dtype, sums, updatesOf(row), strides.column, strip.Columns(), true);
        }
        HWY_DYNAMIC_DISPATCH(RoundRow)(dtype, sums, y, strip.YStride(), strip.Columns());
    });
}

UpdateStrip ChooseUpdate(TensorDType dtype, const Tiling &tiling)
{
    if (!tiling.adds) {
        return tiling.sharesIndices ? ReplaceRows
                                    : VisitWidth(ElementSize(dtype), []<class T>() { return &Replace<T>; });
    }
    UpdateStrip add = dtype == TENSOR_DTYPE_DOUBLE
                          ? AddInPlace<double>
                          : VisitWidth(ElementSize(dtype), []<class T>() { return &AddInPlace<T>; });
    VisitDtype<kFloatDtypes>(dtype, [&]<class T>() { add = tiling.sharesIndices ? AddRowsWidened : AddWidened<T>; });
    return add;
}

} // namespace

Status UpdateLanesOnCpu(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    const Layout &lanes = tiling.lanes;
    const UpdateStrip update = ChooseUpdate(args.launch.GetInDesc(X).dtype, tiling);
    // With an empty y no strip looks at the indices.
    std::atomic<bool> needsCheck = tiling.split.items == 0;
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        void *scratch = args.Scratch<int64_t>() + begin / tiling.split.itemsPerTask * tiling.scratchWordsPerTask;
        ForEachBlock(lanes, begin, end, [&](const Offsets &first, int64_t rows, int64_t columns) {
            for (int64_t row = 0; row < rows; ++row) {
                for (int64_t column = 0; column < columns; column += tiling.lanesPerStrip) {
                    Offsets at = first;
                    for (size_t operand = 0; operand < kMaxOperands; ++operand) {
                        at[operand] += row * lanes.RowStride(operand) + column * lanes.ColumnStride(operand);
                    }
                    const Strip strip(tiling, args.In(INDICES), at, std::min(tiling.lanesPerStrip, columns - column));
                    if (!update(args, strip, scratch)) {
                        needsCheck = true;
                    }
                }
            }
        });
    });
    // Checking the indices again in order reports the same error with any number of threads.
    return needsCheck ? CheckValuesOnCpu(tiling.indices, args.In(INDICES), kBadScatterIndex) : Status();
}

} // namespace AsdOps::ScatterElementsOp
#endif
