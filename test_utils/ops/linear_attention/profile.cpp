#include <vector>

#include "asdops/params/linear_attention.h"
#include "test_utils/ops/shared/slot_inputs.h"
#include "test_utils/profile.h"

namespace Mki::Test::LinearAttentionOp {
namespace {

// The state is the main tensor.
DrawnCall DrawWorkload(ShapeSource &source)
{
    const int64_t size = source.AtMost(source.Elements() / 128, {16, 64, 128});
    const int64_t heads = source.AtMost(source.Elements() / size / size, {2, 16, 32});
    const auto slots = source.OneIn(2)
                           ? SlotInputs::Even(std::min<int64_t>(TimesIn(source.Elements(), heads * size * size), 32), 1)
                           : SlotInputs::Even(1, source.OneOf({32, 256}));
    const auto floats = [&](const Dims &dims, double low, double high) {
        return TensorSpec{{.dtype = TENSOR_DTYPE_FLOAT, .dims = dims}, RandomSource{low, high}};
    };
    const TensorSpec qk = source.Dense({slots.Tokens(), heads / 2, size});
    DrawnCall call = {AsdOps::OpParam::LinearAttention{.normalizeQk = true},
                      {qk, qk, source.Dense({slots.Tokens(), heads, size}), floats({slots.Tokens(), heads}, -0.5, 0),
                       floats({slots.Tokens(), heads}, 0, 1), floats({slots.slots, heads, size, size}, -1, 1)},
                      StrCat(slots.Tokens(), " tokens of ", slots.slots, " sequences, ", heads, " heads of ", size),
                      {{1, 5}}};
    std::ranges::copy(slots.Specs(), std::back_inserter(call.inputs));
    return call;
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 1, DrawWorkload}}; }

// A token multiplies the state by q, adds to it, and with the delta rule multiplies it by k too.
void CountSteps(const GoldenContext &context, Cost &cost)
{
    const int64_t products = context.opDesc.specificParam.Get<AsdOps::OpParam::LinearAttention>().delta ? 3 : 2;
    cost.multiplyAdds = products * context.hostOutTensors[0].Numel() * context.hostInTensors[0].desc.dims[2];
}

} // namespace

MKI_EXPORT_PROFILE(LinearAttentionOperation, .accuracy = Always<Accuracy::SUM>, .adjustCost = CountSteps,
                   .workloads = Workloads)

} // namespace Mki::Test::LinearAttentionOp
