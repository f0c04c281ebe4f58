#include "test_utils/harness/attention_demand.h"

#include <unordered_set>

#include "asdops/params/attention.h"
#include "asdops/params/paged_attention.h"
#include "kernels/shared/attention/call.h"

namespace Mki::Test {

std::optional<AttentionDemand> CountAttention(const Any &param, std::span<const Tensor> inputs,
                                              const TensorDesc &output)
{
    using namespace AsdOps;
    if (param.GetIf<OpParam::Attention>() == nullptr && param.GetIf<OpParam::PagedAttention>() == nullptr) {
        return std::nullopt;
    }
    LaunchParam launch;
    launch.SetParam(param);
    launch.GetInTensors().assign(inputs.begin(), inputs.end());
    launch.AddOutTensor({output});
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
