#include "kernels/shared/attention/cpu/key_block.h"

namespace AsdOps::Attention {

void KeyBlock::Locate(const AttentionCall &call, const WorkItem &item, int64_t firstKey)
{
    first = firstKey;
    used = item.keys.Within(first, kBlockKeys);
    if (used.IsEmpty()) {
        return;
    }
    for (int64_t key = used.begin; key < used.end;) {
        KeyOffsets at = call.Locate(item.work->sequence, first + key);
        const int64_t pageEnd = key + std::min(call.pageSize - (first + key) % call.pageSize, used.end - key);
        for (; key < pageEnd; ++key, at.k += call.kStrides.position, at.v += call.vStrides.position) {
            offsets[key] = at;
        }
    }
    std::fill(offsets, offsets + used.begin, offsets[used.begin]);
    std::fill(offsets + used.end, offsets + kBlockKeys, offsets[used.begin]);
}

void BlockPrefetcher::Aim(const AttentionCall &call, const WorkItem &item, const KeyBlock &block)
{
    const int64_t width = Mki::ElementSize(call.cacheDtype);
    int64_t maxSteps = 0;
    for (int64_t number = 0; Cursor &cursor : cursors_) {
        const bool isOfKeys = number % 2 == 0;
        const int64_t first = number++ / 2 * kKeysPerCursor;
        const HeadStrides &strides = isOfKeys ? call.kStrides : call.vStrides;
        const uintptr_t ofHead =
            reinterpret_cast<uintptr_t>(isOfKeys ? call.k : call.v) + item.firstHead * strides.head * width;
        const int64_t bytes = item.heads * (isOfKeys ? call.headSize : call.valueSize) * width;
        const KeyRange keys = block.used.Within(first, strides.element == 1 ? kKeysPerCursor : 0);
        int64_t runs = 0;
        int64_t steps = 0;
        for (int64_t key = first + keys.end; key > first + keys.begin; ++runs) {
            const auto addressOf = [&](int64_t at) {
                return ofHead + (isOfKeys ? block.offsets[at].k : block.offsets[at].v) * width;
            };
            const uintptr_t end = addressOf(--key) + bytes;
            while (key > first + keys.begin && addressOf(key - 1) + bytes == addressOf(key)) {
                --key;
            }
            cursor.runs[runs] = {addressOf(key) / kCacheLineBytes * kCacheLineBytes, end};
            steps += CeilDiv(static_cast<int64_t>(end - cursor.runs[runs].begin), kStepBytes);
        }
        cursor.now = {};
        cursor.runsLeft = runs;
        maxSteps = std::max(maxSteps, steps);
    }
    stepsLeft_ = maxSteps * kCursors;
}

} // namespace AsdOps::Attention
