#include <ATen/TensorOperators.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "asdops/params/linear_attention.h"
#include "test_utils/ops/shared/slot_golden.h"

namespace Mki::Test::LinearAttentionOp {
using namespace SlotGoldens;
namespace {

using AsdOps::OpParam::LinearAttention;

enum Operand : uint8_t { Q, K, V, DECAY, BETA, STATE, SKIP = STATE + 4 };

// q or k for each head of v, normalised if the call asks for that. q includes the scale.
at::Tensor ForEachHead(const LinearAttention &param, at::Tensor x, int64_t heads, bool isQuery)
{
    x = param.normalizeQk ? x * (x.square().sum(2, true) + 1e-6).rsqrt() : x;
    x = isQuery ? x * (param.scale ? *param.scale : 1 / std::sqrt(std::max<int64_t>(x.size(2), 1))) : x;
    return x.size(1) == heads ? x : x.repeat_interleave(heads / x.size(1), 1);
}

at::Tensor Length(const at::Tensor &x, int64_t axis) { return x.square().sum(axis, true).sqrt(); }

// A column of the state carries the rounding errors of all earlier steps, which shrink only with the decay.
Status LinearAttentionGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<LinearAttention>();
    const auto sequences = SlotSequences::Of(context, STATE);
    MKI_RETURN_IF_ERROR(sequences.ExpectError(context));
    const at::Tensor v = Widen(Input(context, V)).unsqueeze(2);
    const at::Tensor q = ForEachHead(param, Widen(Input(context, Q)), v.size(1), true).unsqueeze(3);
    const at::Tensor k = ForEachHead(param, Widen(Input(context, K)), v.size(1), false).unsqueeze(3);
    at::Tensor decay = Widen(Input(context, DECAY)).exp().unsqueeze(-1);
    decay = decay.dim() == 3 ? decay.unsqueeze(3) : decay;
    const at::Tensor beta = Widen(Input(context, BETA)).unsqueeze(2).unsqueeze(3);
    const at::Tensor before = Widen(Input(context, STATE));
    const at::Tensor states = before.clone();
    const at::Tensor ofStates = at::zeros(states.sizes(), at::kDouble);
    const at::Tensor skip = Input(context, SKIP);
    const at::Tensor y = at::zeros(v.sizes(), at::kDouble);
    const at::Tensor ofY = y.clone();
    for (const SlotSequence &sequence : sequences.good) {
        at::Tensor state = sequence.Start(before);
        at::Tensor sizes = Length(state.nan_to_num(), 1);
        for (int64_t t = sequence.first; t < sequence.first + sequence.Length() && v.numel() != 0; ++t) {
            state = state * decay[t];
            const at::Tensor held = Length(state.nan_to_num(), 1);
            const at::Tensor ofKey = Length(k[t].nan_to_num(), 1);
            state = state + k[t] * beta[t] * (param.delta ? v[t] - (k[t] * state).sum(1, true) : v[t]);
            sizes = k.size(2) == 0 ? sizes
                                   : sizes * decay[t].nan_to_num().amax(1, true) + held +
                                         ofKey * beta[t].abs() * (v[t].abs() + ofKey * held);
            const at::Tensor skipped = skip.defined() ? Widen(skip).view({-1, 1, 1}) * v[t] : sizes.new_zeros({1});
            y[t].copy_((q[t] * state).sum(1, true) + skipped);
            ofY[t].copy_(Length(q[t], 1) * sizes + skipped.abs());
            if (const int64_t slot = sequence.writeSlots[t - sequence.first]; slot >= 0) {
                states[slot].copy_(state);
                ofStates[slot].copy_(sizes);
            }
        }
    }
    MKI_RETURN_IF_ERROR(
        ExpectOutput(context, 0, Convert(y.squeeze(2), Output(context, 0).scalar_type()), ofY.squeeze(2)));
    return ExpectOutput(context, 1, Convert(states, at::kFloat), ofStates);
}

// All are `[B, H, tokens, ...]`, and the state is updated. It is the chunked form that chunked-inl.h describes.
at::Tensor TakeChunk(const at::Tensor &q, const at::Tensor &k, const at::Tensor &v, const at::Tensor &decay,
                     const at::Tensor &beta, const at::Tensor &state)
{
    if (q.size(2) == 1) {
        state.mul_(decay.exp());
        return q.matmul(state.addcmul_(k.mT(), beta * (v - k.matmul(state))));
    }
    const at::Tensor total = decay.cumsum(2);
    const at::Tensor since = (total - total.mT()).tril().exp().tril();
    const at::Tensor u = at::linalg_solve_triangular(beta * k.matmul(k.mT()) * since,
                                                     beta * (v - total.exp() * k.matmul(state)), false, true, true);
    const at::Tensor y = total.exp() * q.matmul(state) + (q.matmul(k.mT()) * since).matmul(u);
    state.mul_(total.narrow(2, -1, 1).exp()).add_((k * since.narrow(2, -1, 1).mT()).mT().matmul(u));
    return y;
}

Result<Baseline> ChunkedDeltaRule(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<LinearAttention>();
    const auto sequences = SlotSequences::Of(context, STATE);
    const auto in = [&](size_t input) { return Input(context, input); };
    if (!sequences.IsEven(in(Q).size(0)) || !param.delta || in(DECAY).dim() == 3 || in(SKIP).defined()) {
        return Fail(
            ErrorCode::UNSUPPORTED,
            "the baseline is the gated delta rule, over equally long sequences with the slots of their numbers");
    }
    const int64_t batch = std::ssize(sequences.good);
    return AsBaseline([param, batch, q = in(Q), k = in(K), v = in(V), decay = in(DECAY), beta = in(BETA),
                       before = in(STATE), y = Output(context, 0), state = Output(context, 1)] {
        constexpr int64_t kChunk = 64;
        if (state.data_ptr() != before.data_ptr()) {
            state.copy_(before);
        }
        const auto chunksOf = [&](const at::Tensor &x) {
            return x.unflatten(0, {batch, -1}).transpose(1, 2).split(kChunk, 2);
        };
        const auto queries = chunksOf(ForEachHead(param, q.to(at::kFloat), v.size(1), true));
        const auto keys = chunksOf(ForEachHead(param, k.to(at::kFloat), v.size(1), false));
        const auto values = chunksOf(v.to(at::kFloat));
        const auto decays = chunksOf(decay.unsqueeze(2));
        const auto betas = chunksOf(beta.unsqueeze(2));
        const auto results = chunksOf(y);
        for (size_t i = 0; i < results.size(); ++i) {
            results[i].copy_(TakeChunk(queries[i], keys[i], values[i], decays[i], betas[i], state.narrow(0, 0, batch)));
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(LinearAttentionOperation, .golden = &LinearAttentionGolden, .baseline = &ChunkedDeltaRule)

} // namespace Mki::Test::LinearAttentionOp
