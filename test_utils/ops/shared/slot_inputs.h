#pragma once

// The `queryStarts`, `readSlots` and `writeSlots` of a recurrent layer.

#include "test_utils/ops/shared/index_lists.h"
#include "test_utils/sample.h"
#include "test_utils/workload.h"

namespace Mki::Test {

struct SlotInputs {
    std::vector<int64_t> starts = {0};
    std::vector<int64_t> reads = {};
    std::vector<int64_t> writes = {};
    int64_t slots = 0;

    int64_t Tokens() const { return std::ssize(writes); }
    std::vector<TensorSpec> Specs(TensorDType dtype = TENSOR_DTYPE_INT32) const
    {
        return {IndexList(starts, dtype), IndexList(reads, dtype), IndexList(writes, dtype)};
    }

    /// Each sequence has two slots of its own, which any token may write, and all may read one more.
    static SlotInputs Draw(SampleSource &source, int64_t longest)
    {
        const int64_t sequences = source.OneOf({0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3});
        SlotInputs inputs = {.slots = 2 * sequences + 1};
        const auto fullest = source.Integer(0, std::max<int64_t>(sequences - 1, 0));
        for (int64_t b = 0; b < sequences; ++b) {
            const int64_t length = b == fullest ? longest : source.OneOf<int64_t>({0, 1, longest / 2});
            inputs.reads.push_back(length == 0 ? -7 : source.OneOf<int64_t>({-1, 2 * b, 2 * b, 2 * sequences}));
            for (int64_t token = 0; token < length; ++token) {
                const bool writes = token + 1 == length ? !source.OneIn(6) : source.OneIn(length);
                inputs.writes.push_back(writes ? 2 * b + source.Integer(0, 1) : -1);
            }
            inputs.starts.push_back(inputs.Tokens());
        }
        inputs.writes.resize(inputs.Tokens() + (source.OneIn(4) ? 2 : 0), -7);
        return inputs;
    }

    /// Equally long sequences, each of which updates its slot.
    static SlotInputs Even(int64_t sequences, int64_t length)
    {
        SlotInputs inputs = {.slots = sequences};
        for (int64_t b = 0; b < sequences; ++b) {
            inputs.reads.push_back(b);
            inputs.writes.resize(inputs.Tokens() + length - 1, -1);
            inputs.writes.push_back(b);
            inputs.starts.push_back(inputs.Tokens());
        }
        return inputs;
    }
};

} // namespace Mki::Test
