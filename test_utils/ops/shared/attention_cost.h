#pragma once

#include <unordered_set>

#include "kernels/shared/attention/call.h"
#include "test_utils/profile.h"

namespace Mki::Test {

/// What attention must do depends on its lengths, and not on its capacities. It reads the queries, the mask, and each
/// key and value in use once, and multiplies each query with the keys that it sees. A mask counts as hiding none.
inline void CountAttention(const GoldenContext &context, Cost &cost)
{
    using namespace AsdOps::Attention;
    LaunchParam launch;
    launch.SetParam(context.opDesc.specificParam);
    launch.GetInTensors().assign(context.hostInTensors.begin(), context.hostInTensors.end());
    launch.GetOutTensors().assign(context.hostOutTensors.begin(), context.hostOutTensors.end());
    const auto call = AttentionCall::Of(AttentionProblem::Of(launch), launch);

    bool isBad = false;
    const auto report = [&isBad](const DataError &) { isBad = true; };
    const int64_t goodStarts = call.CountGoodStarts(report);
    const int64_t width = call.keyHeads * (call.headSize + call.valueSize);
    Cost demand = {.bytesWritten = cost.bytesWritten,
                   .factors = FactorsOf(launch.GetInDesc(ATTENTION_Q), launch.GetInDesc(ATTENTION_K))};
    std::unordered_set<int64_t> slots; // sequences may share pages
    for (int64_t index = 0; index < call.sequences; ++index) {
        const Sequence sequence = call.ReadSequence(index, goodStarts, report);
        const KeyRange used = call.CheckKeyRanges(sequence, 0, 1, report);
        if (!call.CheckPages(sequence, used, 0, 1, report) || isBad) {
            return;
        }
        for (KeyRange keys = used; !keys.IsEmpty(); ++keys.begin) {
            slots.insert(call.Locate(sequence, keys.begin).v);
        }
        for (int64_t row = 0; row < call.Rows(sequence); ++row) {
            const KeyRange keys = call.hasKeyRanges ? call.ReadKeyRange(sequence, row / call.group, report)
                                                    : call.Visible(sequence, row, row);
            demand.multiplyAdds += (keys.end - keys.begin) * width;
        }
        demand.bytesRead += call.Rows(sequence) * call.keyHeads * call.headSize * ElementSize(call.queryDtype);
    }
    demand.bytesRead += std::ssize(slots) * (width * ElementSize(call.cacheDtype) +
                                             (call.HasScales() ? 2 * call.keyHeads * AsdOps::kFloatBytes : 0));
    if (call.mask != nullptr) {
        demand.bytesRead += static_cast<int64_t>(launch.GetInDesc(kDenseInputs.mask).ByteSize());
    }
    cost = demand;
}

} // namespace Mki::Test
