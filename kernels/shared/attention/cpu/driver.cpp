#include "kernels/shared/attention/cpu/driver.h"
#include "kernels/common/first_error.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <span>

namespace AsdOps::Attention {
using namespace Mki;
namespace {

FirstError ReadSequences(const AttentionCall &call, std::span<SequenceWork> works)
{
    FirstError report;
    const int64_t goodStarts = call.CountGoodStarts(report);
    for (int64_t index = 0; SequenceWork &work : works) {
        work = {call.ReadSequence(index++, goodStarts, report)};
        if (!call.CheckPages(work.sequence, call.CheckKeyRanges(work.sequence, 0, 1, report), 0, 1, report)) {
            work.sequence.keys = 0;
        }
    }
    return report;
}

double WorkOfOneHead(const AttentionProblem &problem, const Sequence &sequence)
{
    const KeyRange keys = problem.Visible(sequence);
    return sequence.queries == 0 ? 0 : AttentionWork(problem, problem.Rows(sequence), keys.end - keys.begin);
}

// Neighbouring key heads share an item, for longer sequential reads, as long as the item's work stays within `maxWork`.
int64_t HeadsPerItem(const AttentionTilingData &tiling, const SequenceWork &work, double maxWork)
{
    constexpr int64_t kLongRunBytes = 2048; // two blocks of such keys and values fit L2
    const AttentionProblem &problem = tiling.problem;
    if (work.sequence.queries == 0 || problem.keyHeads <= 1 || problem.kStrides.head != problem.headSize ||
        problem.vStrides.head != problem.valueSize || problem.headSize + problem.valueSize == 0) {
        return 1;
    }
    const int64_t headBytes = std::max(problem.headSize, problem.valueSize) * ElementSize(problem.cacheDtype);
    const int64_t fitting = std::min(tiling.tileRows / problem.Rows(work.sequence), kLongRunBytes / headBytes);
    const double affordable = maxWork * static_cast<double>(work.splits) / WorkOfOneHead(problem, work.sequence);
    const auto maximum = static_cast<int64_t>(std::max(std::min(affordable, static_cast<double>(fitting)), 1.0));
    return CeilDiv(problem.keyHeads, CeilDiv(problem.keyHeads, maximum));
}

// Leaves out the keys at either end that no row of the item sees.
WorkItem Narrowed(const AttentionCall &call, WorkItem item)
{
    if (!call.HasIrregularRows()) {
        return item;
    }
    const int64_t firstHead = item.firstHead * call.group;
    const int64_t heads = call.maskHeads > 1 ? item.heads * call.group : 1;
    KeyRange seen = {0, 0};
    for (int64_t query = item.firstRow / call.group; query * call.group < item.firstRow + item.rows; ++query) {
        for (int64_t head = firstHead; head < firstHead + heads; ++head) {
            seen = seen.Hull(call.KeysOfRow(item.work->sequence, head, query).range);
        }
    }
    item.keys = item.keys.Intersection(seen);
    return item;
}

} // namespace

Status RunAttention(const KernelArgs &args, AttentionLoops loops)
{
    constexpr double kItemsPerTask = 3;
    const auto &tiling = args.Tiling<AttentionTilingData>();
    const Target &target = args.launch.GetTarget();
    const auto call = AttentionCall::Of(tiling.problem, args.launch, ScratchPart<RowKeys>(args, tiling.maskRowsAt));
    const auto schedule = AttentionSchedule::Of(args);
    const std::span works(schedule.works, call.sequences + 1);
    const FirstError error = ReadSequences(call, works);
    ForEachRange(args, tiling.scanMask, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
            call.maskRows[row] = loops.scanMask(call, row);
        }
    });

    double allWork = 0;
    for (const SequenceWork &work : works) {
        allWork += WorkOfOneHead(call, work.sequence) * static_cast<double>(call.keyHeads);
    }
    const int64_t tasks = std::min(TasksFor(allWork, target), tiling.tasks);
    const double maxWork = tasks == 1 ? allWork : allWork / static_cast<double>(tasks) / kItemsPerTask;
    int64_t items = 0;
    int64_t partials = 0;
    for (SequenceWork &work : works) {
        const int64_t wanted = tasks == 1 ? 0 : work.AskToSplit(tiling);
        work.GrantPartials(tiling, partials, wanted);
        partials += work.splits > 1 ? wanted : 0;
        work.headsPerItem = HeadsPerItem(tiling, work, maxWork);
        work.firstItem = items;
        items += work.Items(call, tiling.tileRows);
    }

    // Items differ in length, so each task takes the next when it is free. No bit depends on which task that is.
    auto *scratch = ScratchPart(args, tiling.deviceAt);
    const auto itemOf = [&](int64_t number) { return Narrowed(call, schedule.Item(call, tiling.tileRows, number)); };
    const auto shareOut = [&](int64_t count, int64_t takers, const auto &run) {
        std::atomic<int64_t> next = takers;
        args.ParallelFor(std::min(takers, count), [&](int64_t taker) {
            std::optional<int64_t> reserved;
            const auto reserve = [&] {
                return *(reserved = reserved ? *reserved : next.fetch_add(1, std::memory_order_relaxed));
            };
            const auto nextItem = [&] { return reserve() < items ? itemOf(*reserved) : WorkItem(); };
            const AttentionTask task = {call,
                                        tiling.task,
                                        tiling.multipliesBf16,
                                        schedule,
                                        reinterpret_cast<float *>(scratch) + taker * tiling.task.floats,
                                        nextItem};
            for (int64_t number = taker; number < count; number = reserve()) {
                reserved.reset();
                run(task, number);
            }
        });
    };
    shareOut(items, tasks, [&](const AttentionTask &task, int64_t number) { loops.attend(task, itemOf(number)); });
    if (partials != 0) {
        const auto bytes = static_cast<double>(partials * call.valueSize * sizeof(float));
        shareOut(call.sequences * call.keyHeads, std::min(TasksFor(bytes, target), tasks),
                 [&](const AttentionTask &task, int64_t number) {
                     if (const SequenceWork &work = works[number / call.keyHeads]; work.splits > 1) {
                         loops.merge(task, work, number % call.keyHeads);
                     }
                 });
    }
    return error.ToStatus();
}

} // namespace AsdOps::Attention
