#pragma once

// What the GPU's attention kernels share: their argument, their items, and moving rows into shared memory.

#include <cstdint>

#include "kernels/common/cuda/any_float.cuh"
#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/shared/attention/call.h"
#include "kernels/shared/attention/schedule.h"
#include "kernels/shared/attention/shared_memory.h"

namespace AsdOps::Attention {

/// The offset of a row that must not be read.
inline constexpr int64_t kUnusedRow = -1;

struct AttentionLaunch {
    AttentionCall call;
    AttentionSchedule schedule;
    uint8_t *hasBadPage; ///< For each sequence of a paged call.

    /// All lanes of a warp call it.
    __device__ WorkItem Item(int64_t tileRows, int64_t number) const
    {
        WorkItem item = schedule.Item(call, tileRows, number);
        if (call.HasIrregularRows()) {
            KeyRange seen = {0, 0};
#pragma unroll 1
            for (int64_t row = threadIdx.x % kWarpThreads; row < item.rows; row += kWarpThreads) {
                seen = seen.Hull(KeysOfRow(item, row).range);
            }
            item.keys = WarpReduce(seen, [](KeyRange a, KeyRange b) { return a.Hull(b); });
        }
        if (item.keys.IsEmpty() || (call.isPaged && hasBadPage[item.work->sequence.index] != 0)) {
            item.keys = {0, 0};
        }
        return item;
    }

    /// Returns those of the item's keys that a row sees.
    __device__ RowKeys KeysOfRow(const WorkItem &item, int64_t row) const
    {
        if (row >= item.rows) {
            return {};
        }
        const int64_t query = (item.firstRow + row) / call.group;
        RowKeys keys =
            call.KeysOfRow(item.work->sequence, (item.firstHead - query) * call.group + item.firstRow + row, query);
        keys.range = keys.range.Intersection(item.keys);
        return keys;
    }

    /// `AttentionCall::FinishRow`
    __device__ float FinishRow(const WorkItem &item, int row, SoftmaxTotal total, bool storesLse) const
    {
        return call.FinishRow(item.work->sequence, item.firstHead, item.firstRow + row, total, storesLse);
    }

    /// Returns where a row of a split item leaves its results.
    __device__ float *Partial(const WorkItem &item, int row) const
    {
        return schedule.Partial(call, *item.work, item.split, item.firstHead, item.firstRow + row);
    }
};

Mki::Status AttendOnTensorCores(const Mki::KernelArgs &args, const AttentionLaunch &launch);

/// Finds a key and its value, for the item's own key head.
__device__ inline void LocateKey(const AttentionCall &call, const WorkItem &item, int64_t key, int64_t &k, int64_t &v)
{
    k = v = kUnusedRow;
    if (item.keys.Contains(key)) {
        const KeyOffsets at = call.Locate(item.work->sequence, key);
        k = at.k + item.firstHead * call.kStrides.head;
        v = at.v + item.firstHead * call.vStrides.head;
    }
}

__device__ inline int64_t RowOffset(const AttentionCall &call, const HeadStrides &strides, const WorkItem &item,
                                    int row)
{
    return row < item.rows ? call.RowOffset(strides, item.work->sequence, item.firstHead, item.firstRow + row)
                           : kUnusedRow;
}

__device__ inline void WriteResult(const AttentionCall &call, int64_t rowOffset, int64_t column, float value)
{
    VisitFloatDtype(call.queryDtype, [&]<class T>() {
        static_cast<T *>(call.y)[rowOffset + column * call.yStrides.element] = Narrow<T>(value);
    });
}

/// An entry of either kind of mask, as a float one has it.
__device__ inline float MaskEntry(const AttentionCall &call, int64_t maskRow, int64_t key)
{
    const int64_t offset = maskRow + key * call.maskStrides.element;
    if (call.maskDtype == Mki::TENSOR_DTYPE_BOOL) {
        return static_cast<const uint8_t *>(call.mask)[offset] != 0 ? 0 : kMaskedScore;
    }
    return AnyFloats{call.mask, call.maskDtype}[offset];
}

/// Applies the softcap and the mask to the score of a key that the row sees.
__device__ inline float AdjustScore(const AttentionCall &call, float score, int64_t maskRow, int64_t key)
{
    if (call.softcap != 0) {
        score = tanhf(score / call.softcap) * call.softcap;
    }
    const float entry = call.mask != nullptr ? MaskEntry(call, maskRow, key) : 0;
    return entry == kMaskedScore ? entry : score + entry;
}

/// Some columns of rows that lie anywhere.
struct ScatteredRows {
    const void *data;
    const int64_t *offsets;
    int64_t stride;
    int64_t firstColumn;
    int64_t size;
};

/// Calls `store(row, column, packet)` for each 16 bytes of `[Rows, Columns]`, with zeros where there is nothing to
/// read. A thread starts all its loads before its first store, so that many are in flight.
template <class T, int Rows, int Columns, class Store>
__device__ void GatherRows(const ScatteredRows &from, const Store &store)
{
    constexpr int kElements = kPacketBytes / sizeof(T);
    constexpr int kPerRow = Columns / kElements;
    constexpr int kRowStep = kAttentionThreads / kPerRow;
    const int firstRow = static_cast<int>(threadIdx.x) / kPerRow;
    const int column = static_cast<int>(threadIdx.x) % kPerRow * kElements;
    const auto count = static_cast<int>(min(int64_t{kElements}, from.size - from.firstColumn - column));
    const int64_t ofColumn = (from.firstColumn + column) * from.stride;
    Packet<T, kElements> packets[Rows / kRowStep] = {};
#pragma unroll
    for (int i = 0; i < Rows / kRowStep; ++i) {
        if (const int64_t offset = from.offsets[firstRow + i * kRowStep]; offset != kUnusedRow && count > 0) {
            packets[i] =
                Packet<T, kElements>::Load(static_cast<const T *>(from.data) + offset + ofColumn, from.stride, count);
        }
    }
#pragma unroll
    for (int i = 0; i < Rows / kRowStep; ++i) {
        if (count > 0 && count < kElements) {
#pragma unroll
            for (int j = 1; j < kElements; ++j) {
                packets[i].values[j] = j < count ? packets[i].values[j] : T();
            }
        }
        store(firstRow + i * kRowStep, column, packets[i]);
    }
}

} // namespace AsdOps::Attention
