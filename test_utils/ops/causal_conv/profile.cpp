#include <vector>

#include "asdops/params/causal_conv.h"
#include "test_utils/ops/shared/slot_inputs.h"
#include "test_utils/profile.h"

namespace Mki::Test::CausalConvOp {
namespace {

DrawnCall DrawWorkload(ShapeSource &source)
{
    constexpr int64_t kWidth = 4;
    const int64_t channels = source.AtMost(source.Elements(), {96, 1536, 6144, 8192});
    const int64_t tokens = std::min<int64_t>(TimesIn(source.Elements(), channels), 4096);
    const auto slots = tokens <= 64 && source.OneIn(2) ? SlotInputs::Even(tokens, 1) : SlotInputs::Even(1, tokens);
    DrawnCall call = {AsdOps::OpParam::CausalConv{true},
                      {source.Dense({tokens, channels}, -1, 1),
                       source.Dense({channels, kWidth}, -1, 1),
                       {},
                       source.Dense({slots.slots, kWidth - 1, channels}, -1, 1)},
                      StrCat(tokens, " tokens of ", slots.slots, " sequences, ", channels, " channels"),
                      {{1, 3}}};
    std::ranges::copy(slots.Specs(), std::back_inserter(call.inputs));
    return call;
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 1, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(CausalConvOperation, .accuracy = Always<Accuracy::SUM>, .workloads = Workloads)

} // namespace Mki::Test::CausalConvOp
