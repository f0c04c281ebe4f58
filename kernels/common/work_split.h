#pragma once

// How work is shared among CPU threads.

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/common/layout.h"
#include "mki/export.h"
#include "mki/fields.h"
#include "mki/kernel_table.h"

namespace AsdOps {

/// Items 0 to `items` - 1, cut into equal runs.
struct WorkSplit {
    int64_t items = 0;
    int64_t tasks = 0;
    int64_t itemsPerTask = 0;
};
MKI_FIELDS(WorkSplit, items, tasks, itemsPerTask);

/// Makes as many tasks as pay for themselves, and at most one for each worker. `bytesPerItem` is the memory that an
/// item moves, or as much as could be moved in the time that it takes. Runs are a multiple of `multiple`.
MKI_API WorkSplit SplitWork(int64_t items, double bytesPerItem, const Mki::Target &target, int64_t multiple = 1);

/// The number of tasks that pay for themselves, for work that can be cut anywhere.
MKI_API int64_t TasksFor(double bytes, const Mki::Target &target);

/// Shares `tiles` that the caller asked for among all workers, whether or not that pays.
MKI_API WorkSplit SplitTiles(int64_t tiles, const Mki::Target &target);

/// Shares the steps of a walk for `ForEachBlock`: its tiles if it has any, and else its elements.
MKI_API WorkSplit SplitWalk(const Layout &layout, double bytesPerElement, const Mki::Target &target,
                            int64_t multiple = 1);

/// The call's tile, for a walk over output 0. It is empty where a GPU could not number the tiles' packets in 32 bits.
MKI_API Mki::Dims TileOfWalk(const Mki::LaunchParam &launch);
/// A tiling function that follows `TileOfWalk` unchanged calls this to record the tile in `info`.
MKI_API void ReportTile(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

/// Whether a call that moves this many bytes should use non-temporal stores. From the size of L3 on, its output
/// would be evicted before it is read, and an ordinary store would first read the cache line that it overwrites.
MKI_API bool ShouldUseNonTemporalStores(double trafficBytes, const Mki::Target &target);

/// Calls `run(begin, end)` for each task's items.
template <class Run> void ForEachRange(const Mki::KernelArgs &args, const WorkSplit &split, const Run &run)
{
    if (split.tasks == 1) {
        run(int64_t{0}, split.items);
        return;
    }
    args.ParallelFor(split.tasks, [&](int64_t task) {
        run(task * split.itemsPerTask, std::min((task + 1) * split.itemsPerTask, split.items));
    });
}

/// Calls `run(task, item)` for items of uneven cost. Each task takes the next one when it is free.
template <class Run> void ForEachItem(const Mki::KernelArgs &args, int64_t tasks, int64_t items, const Run &run)
{
    std::atomic<int64_t> next = tasks;
    args.ParallelFor(std::min(tasks, items), [&](int64_t task) {
        for (int64_t item = task; item < items; item = next.fetch_add(1, std::memory_order_relaxed)) {
            run(task, item);
        }
    });
}

} // namespace AsdOps
