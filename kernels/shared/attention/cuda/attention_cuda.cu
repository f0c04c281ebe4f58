// A call makes three launches. The first checks the sequences and numbers their work items, the second runs flash
// attention, and the third merges the split-KV partial results by log-sum-exp. With a mask, one more before
// them summarises it.
#include "kernels/shared/attention/cuda/few_rows.cuh"
#include "kernels/shared/attention/kernels.h"

namespace AsdOps::Attention {
using namespace Mki;
namespace {

using Tiling = AttentionTilingData;

// One warp calls this. It looks at the live lengths and not at the GPU's size, so the bits are repeatable.
__device__ int64_t ChooseKeysPerSplit(const Tiling &tiling, const AttentionCall &call, int64_t goodStarts)
{
    constexpr int64_t kPlenty = kKeysPerSplit * kSplitsThatFillAGpu;
    int64_t keys = 0;
    for (int64_t index = threadIdx.x; index < call.sequences && keys < kPlenty; index += kWarpThreads) {
        const Sequence sequence = call.ReadSequence(index, goodStarts, [](const DataError &) {});
        if (const KeyRange visible = call.Visible(sequence); call.Rows(sequence) <= tiling.splitRows) {
            keys += min(visible.end - visible.begin, kPlenty);
        }
    }
    keys = WarpReduce(keys, [](int64_t a, int64_t b) { return a + b; }) * min(call.keyHeads, kPlenty);
    int64_t keysPerSplit = kKeysPerSplit;
    while (keysPerSplit > kMinKeysPerSplit && keys < keysPerSplit * kSplitsThatFillAGpu) {
        keysPerSplit /= 2;
    }
    return keysPerSplit;
}

// One warp calls this.
template <class Reporter>
__device__ void NumberItems(const Tiling &tiling, const AttentionLaunch &launch, const Reporter &report)
{
    const AttentionCall &call = launch.call;
    int64_t goodStarts = call.sequences + 1;
    for (int64_t first = 0; !call.IsDense() && first < goodStarts; first += kWarpThreads) {
        const int64_t index = first + threadIdx.x;
        const unsigned bad = __ballot_sync(~0U, index < goodStarts && !call.CheckStart(index, report));
        goodStarts = bad != 0 ? first + __ffs(static_cast<int>(bad)) - 1 : goodStarts;
    }
    int64_t partials = 0;
    int64_t items = 0;
    const bool mayShortenSplits = tiling.mayShortenSplits && tiling.partials != 0;
    const int64_t keysPerSplit = mayShortenSplits ? ChooseKeysPerSplit(tiling, call, goodStarts) : kKeysPerSplit;
    for (int64_t first = 0; first < call.sequences + 2; first += kWarpThreads) {
        const int64_t index = first + threadIdx.x;
        SequenceWork work = {index <= call.sequences ? call.ReadSequence(index, goodStarts, report) : Sequence()};
        work.keysPerSplit = keysPerSplit;
        if (tiling.partials != 0) {
            const int64_t wanted = work.AskToSplit(tiling);
            work.GrantPartials(tiling, TakeNumbers(wanted, partials), wanted);
        }
        work.firstItem = TakeNumbers(work.Items(call, tiling.tileRows), items);
        if (index < call.sequences + 2) {
            launch.schedule.works[index] = work;
        }
    }
}

// A warp takes a row of the mask.
__global__ void SummariseMaskKernel(const __grid_constant__ AttentionCall call)
{
    for (int64_t number = GridThread() / kWarpThreads; number < call.MaskRows();
         number += GridThreads() / kWarpThreads) {
        const int64_t row = call.MaskRowOffset(number);
        MaskScan scan;
#pragma unroll 4
        for (int64_t key = threadIdx.x % kWarpThreads; key < call.keys; key += kWarpThreads) {
            if (const float entry = MaskEntry(call, row, key); entry != kMaskedScore) {
                scan = scan.With({{key, key + 1}, ~uint64_t{0}, entry == 0 ? 1 : 0});
            }
        }
        scan = WarpReduce(scan, [](const MaskScan &a, const MaskScan &b) { return a.With(b); });
        if (threadIdx.x % kWarpThreads == 0) {
            call.maskRows[number] = scan.Result();
        }
    }
}

// The first block numbers the items, while each of the others checks the key ranges and pages of a sequence.
__global__ void Schedule(const __grid_constant__ Tiling tiling, const __grid_constant__ AttentionLaunch launch,
                         ErrorRecord *record)
{
    const AttentionCall &call = launch.call;
    const auto report = [record](const DataError &error) { Report(record, error); };
    if (blockIdx.x == 0) {
        if (threadIdx.x < kWarpThreads) {
            NumberItems(tiling, launch, report);
        }
        return;
    }
    const auto ignore = [](const DataError &) {};
    for (int64_t index = blockIdx.x - 1; index < call.sequences; index += gridDim.x - 1) {
        const bool hasQueries = call.CheckStart(index, ignore) && call.CheckStart(index + 1, ignore);
        const Sequence sequence = call.ReadSequence(index, hasQueries ? index + 2 : 0, ignore);
        KeyRange used = call.CheckKeyRanges(sequence, threadIdx.x, blockDim.x, report);
        used = call.hasKeyRanges ? BlockReduce(used, [](KeyRange a, KeyRange b) { return a.Hull(b); }) : used;
        const int isBad = __syncthreads_or(!call.CheckPages(sequence, used, threadIdx.x, blockDim.x, report));
        if (threadIdx.x == 0) {
            launch.hasBadPage[index] = isBad != 0 ? 1 : 0;
        }
    }
}

__global__ void __launch_bounds__(kAttentionThreads, 4)
    FewRowsAttentionKernel(const __grid_constant__ AttentionLaunch launch)
{
    for (int64_t number = blockIdx.x; number < launch.schedule.Items(launch.call); number += gridDim.x) {
        FewRowsAttender(launch, launch.Item(FewRowsMemory::kRows, number)).Attend();
    }
}

// The split-KV merge has a block for each row that a split sequence can have, and a thread for each column.
__global__ void MergeSplitKvKernel(const __grid_constant__ AttentionLaunch launch, int64_t maxRows)
{
    const AttentionCall &call = launch.call;
    const int64_t heads = call.sequences * call.keyHeads;
    for (int64_t number = blockIdx.x; number < heads * maxRows; number += gridDim.x) {
        const SequenceWork &work = launch.schedule.works[number % heads / call.keyHeads];
        const int64_t keyHead = number % call.keyHeads;
        const int64_t row = number / heads;
        if (work.splits == 1 || row >= call.Rows(work.sequence)) {
            continue;
        }
        for (int64_t column = threadIdx.x; column < max(call.valueSize, int64_t{1}); column += blockDim.x) {
            const bool exists = column < call.valueSize; // with no values, there may still be a log-sum-exp
            auto softmax = SoftmaxTotal::OfNothing();
            double total = 0;
#pragma unroll 4
            for (int64_t split = 0; split < work.splits; ++split) {
                const float *partial = launch.schedule.Partial(call, work, split, keyHead, row);
                total = softmax.Add(partial[PARTIAL_MAX], partial[PARTIAL_WEIGHT])
                            .Merge(total, exists ? partial[PARTIAL_SUMS + column] : 0);
            }
            const float normaliser = call.FinishRow(work.sequence, keyHead, row, softmax, column == 0);
            if (exists) {
                WriteResult(call, call.RowOffset(call.yStrides, work.sequence, keyHead, row), column,
                            WeightedMean(static_cast<float>(total), normaliser));
            }
        }
    }
}

} // namespace

Status AttentionOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    const AttentionProblem &problem = tiling.problem;
    const AttentionLaunch launch = {
        AttentionCall::Of(problem, args.launch, ScratchPart<RowKeys>(args, tiling.maskRowsAt)),
        AttentionSchedule::Of(args), ScratchPart<uint8_t>(args, tiling.deviceAt)};
    MKI_RETURN_IF_ERROR(Launch(SummariseMaskKernel, tiling.summarise, args, launch.call));
    MKI_RETURN_IF_ERROR(Launch(Schedule, tiling.schedule, args, tiling, launch, args.run.stream->GetErrorRecord()));
    MKI_RETURN_IF_ERROR(tiling.usesTensorCores ? AttendOnTensorCores(args, launch)
                                               : Launch(FewRowsAttentionKernel, tiling.attend, args, launch));
    return Launch(MergeSplitKvKernel, tiling.merge, args, launch,
                  std::min(tiling.splitRows, problem.queries * problem.group));
}

} // namespace AsdOps::Attention
