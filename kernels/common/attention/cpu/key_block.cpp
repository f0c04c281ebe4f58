#include "kernels/common/attention/cpu/key_block.h"

namespace AsdOps {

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
    const auto add = [&](const void *data, const HeadStrides &strides, int64_t size, int64_t KeyOffsets::*offset) {
        const uintptr_t ofHead = reinterpret_cast<uintptr_t>(data) + item.firstHead * strides.head * width;
        for (int64_t key = block.used.begin; key < block.used.end && strides.element == 1; ++key) {
            const uintptr_t begin = ofHead + block.offsets[key].*offset * width;
            if (count_ == 0 || runs_[count_ - 1].end != begin) {
                runs_[count_++].begin = begin / kLineBytes * kLineBytes;
            }
            runs_[count_ - 1].end = begin + item.heads * size * width;
        }
    };
    now_ = {};
    next_ = count_ = 0;
    add(call.k, call.kStrides, call.headSize, &KeyOffsets::k);
    add(call.v, call.vStrides, call.valueSize, &KeyOffsets::v);
    linesPerStep_ = 2 * width;
}

} // namespace AsdOps
