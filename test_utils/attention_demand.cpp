#include "test_utils/attention_demand.h"

#include <unordered_set>

#include "kernels/common/attention/call.h"

namespace Mki::Test {

std::optional<AttentionDemand> CountAttention(const GoldenContext &context)
{
    using namespace AsdOps;
    if (const std::string &name = context.opDesc.opName;
        name != "AttentionOperation" && name != "PagedAttentionOperation") {
        return std::nullopt;
    }
    LaunchParam launch;
    launch.SetParam(context.opDesc.specificParam);
    launch.GetInTensors().assign(context.hostInTensors.begin(), context.hostInTensors.end());
    launch.AddOutTensor(context.hostOutTensors.at(0));
    const auto call = AttentionCall::Of(AttentionProblem::Of(launch), launch);

    bool isBad = false;
    const auto report = [&isBad](const DataError &) { isBad = true; };
    const int64_t goodStarts = call.CountGoodStarts(report);
    const int64_t width = call.keyHeads * (call.headSize + call.valueSize);
    AttentionDemand demand;
    std::unordered_set<int64_t> slots; // sequences may share pages
    for (int64_t index = 0; index < call.sequences; ++index) {
        const Sequence sequence = call.ReadSequence(index, goodStarts, report);
        if (!call.CheckPages(sequence, 0, 1, report) || isBad) {
            return std::nullopt;
        }
        for (KeyRange keys = call.Visible(sequence); !keys.IsEmpty(); ++keys.begin) {
            slots.insert(call.Locate(sequence, keys.begin).v);
        }
        for (int64_t row = 0; row < call.Rows(sequence); ++row) {
            const KeyRange keys = call.Visible(sequence, row, row);
            demand.multiplyAdds += (keys.end - keys.begin) * width;
        }
        demand.bytesRead += call.Rows(sequence) * call.keyHeads * call.headSize * ElementSize(call.queryDtype);
    }
    demand.bytesRead += std::ssize(slots) * width * ElementSize(call.cacheDtype);
    if (call.mask != nullptr) {
        demand.bytesRead += static_cast<int64_t>(launch.GetInDesc(ATTENTION_MASK).ByteSize());
    }
    return demand;
}

} // namespace Mki::Test
