#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv1d.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/zeros.h>

#include <optional>

#include "asdops/params/causal_conv.h"
#include "test_utils/ops/shared/slot_golden.h"

namespace Mki::Test::CausalConvOp {
using namespace SlotGoldens;
namespace {

using AsdOps::OpParam::CausalConv;

constexpr size_t kState = 3;

Status CausalConvGolden(const GoldenContext &context)
{
    const auto sequences = SlotSequences::Of(context, kState);
    MKI_RETURN_IF_ERROR(sequences.ExpectError(context));
    const at::Tensor x = Widen(Input(context, 0));
    const at::Tensor weight = Widen(Input(context, 1));
    const at::Tensor bias = Input(context, 2).defined() ? Widen(Input(context, 2)) : weight.new_zeros({1});
    const at::Tensor before = Widen(Input(context, kState));
    const at::Tensor state = before.clone();
    const at::Tensor y = at::zeros(x.sizes(), at::kDouble);
    const at::Tensor magnitudes = y.clone();
    const int64_t width = weight.size(1);
    for (const SlotSequence &sequence : sequences.good) {
        const auto own = [&](const at::Tensor &tokens) { return tokens.narrow(0, sequence.first, sequence.Length()); };
        const at::Tensor inputs = at::cat({sequence.Start(before), own(x)});
        const at::Tensor terms = inputs.unfold(0, width, 1) * weight;
        const at::Tensor sums = terms.sum(2) + bias;
        own(y).copy_(context.opDesc.specificParam.Get<CausalConv>().silu ? at::silu(sums) : sums);
        own(magnitudes).copy_(terms.abs().sum(2) + bias.abs());
        for (int64_t token = 0; token < sequence.Length(); ++token) {
            if (const int64_t slot = sequence.writeSlots[token]; slot >= 0) {
                state[slot].copy_(inputs.narrow(0, token + 1, width - 1));
            }
        }
    }
    GoldenContext exactly = context;
    exactly.tolerance = {.atol = context.tolerance.atol.value_or(0), .rtol = context.tolerance.rtol.value_or(0)};
    MKI_RETURN_IF_ERROR(ExpectOutput(exactly, 1, Convert(state, Output(context, 1).scalar_type())));
    return ExpectOutput(context, 0, Convert(y, Output(context, 0).scalar_type()), magnitudes);
}

// A caller would go on with LibTorch's own result, so copying it to y is not timed.
Result<Baseline> Conv1d(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    const auto sequences = SlotSequences::Of(context, kState);
    if (!sequences.IsEven(x.size(0))) {
        return Fail(ErrorCode::UNSUPPORTED, "LibTorch needs equally long sequences, each with the slot of its number");
    }
    const int64_t batch = std::ssize(sequences.good);
    const at::Tensor bias = Input(context, 2);
    Output(context, 1).copy_(Input(context, kState));
    return AsBaseline([silu = context.opDesc.specificParam.Get<CausalConv>().silu, tokens = x.unflatten(0, {batch, -1}),
                       weight = Input(context, 1).to(x.dtype()).unsqueeze(1),
                       bias = bias.defined() ? std::optional(bias.to(x.dtype())) : std::nullopt,
                       before = Input(context, kState).narrow(0, 0, batch),
                       after = Output(context, 1).narrow(0, 0, batch), y = Output(context, 0),
                       isFirst = true]() mutable {
        const at::Tensor inputs = at::cat({before.to(tokens.dtype()), tokens}, 1);
        at::Tensor sums = at::conv1d(inputs.mT(), weight, bias, 1, at::IntArrayRef{0}, 1, weight.size(0));
        after.copy_(inputs.narrow(1, tokens.size(1), before.size(1)));
        sums = silu ? at::silu_(sums) : sums;
        if (std::exchange(isFirst, false)) {
            y.copy_(sums.mT().flatten(0, 1));
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(CausalConvOperation, .golden = &CausalConvGolden, .baseline = &Conv1d)

} // namespace Mki::Test::CausalConvOp
