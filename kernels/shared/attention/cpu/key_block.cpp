#include "kernels/shared/attention/cpu/key_block.h"

#include <bit>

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

namespace {

// Calls `visit(key, count, scales of keys, scales of values)` for the keys in `keys` of each page.
template <class Visit>
void ForEachPageOfScales(const AttentionCall &call, const WorkItem &item, KeyRange keys, int64_t head,
                         const Visit &visit)
{
    for (int64_t key = keys.begin, count = 0; key < keys.end; key += count) {
        const KeyOffsets at = call.LocateScales(item.work->sequence, key);
        count = std::min(call.pageSize - key % call.pageSize, keys.end - key);
        visit(key, count, &call.kScales.At<float>(0, 0, head) + at.k, &call.vScales.At<float>(0, 0, head) + at.v);
    }
}

} // namespace

void BlockScales::Read(const AttentionCall &call, const WorkItem &item, const KeyBlock &block, int64_t head)
{
    const int64_t keyStride = call.kScales.strides[1];
    const int64_t valueStride = call.vScales.strides[1];
    const auto keysFrom = [&](int64_t first) { return item.keys.Intersection({first, first + kBlockKeys}); };
    if (block.used.end - block.used.begin != kBlockKeys) {
        *this = {};
    }
    ForEachPageOfScales(call, item, keysFrom(block.first), head,
                        [&](int64_t key, int64_t count, const float *ofKeys, const float *ofValues) {
                            for (int64_t i = 0; i < count; ++i) {
                                keys[key - block.first + i] = ofKeys[i * keyStride];
                                values[key - block.first + i] = ofValues[i * valueStride];
                            }
                        });
    const int64_t step = std::max<int64_t>(kLineFloats / std::max<int64_t>(keyStride, 1), 1);
    ForEachPageOfScales(call, item, keysFrom(block.first + kBlockKeys), head,
                        [&](int64_t, int64_t count, const float *ofKeys, const float *ofValues) {
                            for (int64_t i = 0; i < count; i += step) {
                                Prefetch<Cache::L2>(ofKeys + i * keyStride, 0);
                                Prefetch<Cache::L2>(ofValues + i * valueStride, 0);
                            }
                        });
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
            // Usually all of a cursor's keys lie in one page, with no gaps.
            const int64_t earliest = first + keys.begin;
            key = addressOf(earliest) + (key - earliest) * bytes == addressOf(key) ? earliest : key;
            while (key > earliest && addressOf(key - 1) + bytes == addressOf(key)) {
                --key;
            }
            cursor.runs[runs] = {addressOf(key) / kCacheLineBytes * kCacheLineBytes, end};
            steps += CeilDiv(static_cast<int64_t>(end - cursor.runs[runs].begin), kStepBytes);
        }
        cursor.now = {};
        cursor.runsLeft = runs;
        maxSteps = std::max(maxSteps, steps);
    }
    const uint64_t longestBurst = width == 1 ? 2 : 8; // as measured: an int8 cache has more arithmetic for each byte
    stepsLeft_ = maxSteps * kCursors;
    valueSteps_ = stepsLeft_ / 2;
    burstBits_ = std::countr_zero(static_cast<uint64_t>(maxSteps) | longestBurst); // so no burst is cut short
}

} // namespace AsdOps::Attention
