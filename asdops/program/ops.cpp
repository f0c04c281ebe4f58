#include "asdops/program/recorder.h"
#include "asdops/program_ops.h"

namespace Mki::Ops {
namespace {

// Records the operation that is named after the parameter struct. If every input is absent, the program has already
// failed.
Values Record(const Any &param, const std::vector<Value> &inputs, const std::vector<Value> &into = {})
{
    for (const std::vector<Value> *values : {&inputs, &into}) {
        for (const Value &value : *values) {
            if (value.IsPresent()) {
                return Detail::Recorder::Of(value)->Call(param.Type()->name, param, inputs, {.into = into});
            }
        }
    }
    return {};
}

} // namespace

Value Elewise(Param::Elewise::ElewiseType type, const Value &a, const Value &b, const Value &c)
{
    return Record(Param::Elewise{type}, {a, b, c})[0];
}

Value Cast(const Value &x, TensorDType dtype)
{
    return Record(Param::Elewise{Param::Elewise::ELEWISE_CAST, dtype}, {x})[0];
}

Value Activation(Param::Activation::ActivationType type, const Value &x)
{
    return Record(Param::Activation{type}, {x})[0];
}

Value Norm(const Value &x, const Value &weight, const Value &bias, const Param::Norm &param)
{
    return Record(param, {x, weight, bias})[0];
}

Value Activation(const Param::Activation &param, const Value &x, const Value &up) { return Record(param, {x, up})[0]; }

Value GatedNorm(const Value &x, const Value &gate, const Value &weight, const Param::Norm &param)
{
    return Record(param, {x, weight, {}, {}, gate})[0];
}

Value Softmax(const Value &x, const Param::Softmax &param) { return Record(param, {x})[0]; }

Value Reduce(const Value &x, const Param::Reduce &param) { return Record(param, {x})[0]; }

Value Gather(const Value &x, const Value &indices, const Param::Gather &param)
{
    return Record(param, {x, indices})[0];
}

Value Concat(const std::vector<Value> &parts, const Param::Concat &param) { return Record(param, parts)[0]; }

Value Copy(const Value &x) { return Record(Param::Copy(), {x})[0]; }

void CopyInto(const Value &state, const Value &x) { Record(Param::Copy(), {x}, {state}); }

Value MatMul(const Value &a, const Value &b, const Value &bias, const Param::MatMul &param)
{
    return Record(param, {a, b, bias})[0];
}

Value Linear(const Value &x, const Value &weight, const Value &bias, const Param::Linear &param)
{
    return Record(param, {x, weight, bias})[0];
}

std::pair<Value, Value> Rope(const Value &q, const Value &k, const Value &cos, const Value &sin, const Value &positions,
                             const Param::Rope &param)
{
    const Values rotated = Record(param, {q, k, cos, sin, positions});
    return {rotated[0], rotated[1]};
}

void KvCacheWrite(const Value &k, const Value &v, const Value &kCache, const Value &vCache, const Value &slots,
                  const CacheScales &scales)
{
    if (scales.k.IsPresent() || scales.v.IsPresent()) {
        Record(Param::KvCacheWrite(), {k, v, kCache, vCache, slots, scales.k, scales.v},
               {kCache, vCache, scales.k, scales.v});
    } else {
        Record(Param::KvCacheWrite(), {k, v, kCache, vCache, slots}, {kCache, vCache});
    }
}

Value PagedAttention(const Value &q, const Value &kCache, const Value &vCache, const Value &pageTable,
                     const Value &queryStarts, const Value &kvLengths, const Param::PagedAttention &param,
                     const CacheScales &scales)
{
    return Record(param, {q, kCache, vCache, pageTable, queryStarts, kvLengths, {}, {}, scales.k, scales.v})[0];
}

std::pair<Value, Value> MergeAttention(const Value &y, const Value &lse)
{
    const Values merged = Record(Param::MergeAttention(), {y, lse});
    return {merged[0], merged[1]};
}

Value Attention(const Value &q, const Value &k, const Value &v, const Value &mask, const Param::Attention &param)
{
    return Record(param, {q, k, v, mask})[0];
}

Value RaggedAttention(const Value &q, const Value &k, const Value &v, const Value &queryStarts, const Value &keyStarts,
                      const Param::RaggedAttention &param)
{
    return Record(param, {q, k, v, queryStarts, keyStarts})[0];
}

std::pair<Value, Value> MoeRoute(const Value &logits, const Param::MoeRoute &param, const Value &bias,
                                 const Value &tokenCount)
{
    const Values routed = Record(param, {logits, bias, tokenCount});
    return {routed[0], routed[1]};
}

Value GroupedLinear(const Value &x, const Value &weight, const Value &experts, const Value &bias, const Value &scales,
                    const Param::GroupedLinear &param)
{
    return Record(param, {x, weight, experts, bias, scales})[0];
}

Value CausalConv(const Value &x, const Value &weight, const Value &bias, const StateSlots &slots,
                 const Param::CausalConv &param)
{
    const auto &[state, queryStarts, readSlots, writeSlots] = slots;
    return Record(param, {x, weight, bias, state, queryStarts, readSlots, writeSlots}, {{}, state})[0];
}

Value LinearAttention(const Value &q, const Value &k, const Value &v, const Value &decay, const Value &beta,
                      const StateSlots &slots, const Value &skip, const Param::LinearAttention &param)
{
    const auto &[state, queryStarts, readSlots, writeSlots] = slots;
    return Record(param, {q, k, v, decay, beta, state, queryStarts, readSlots, writeSlots, skip}, {{}, state})[0];
}

Value Sample(const Value &logits, const SampleSettings &settings, const Param::Sample &param)
{
    return Record(param, {logits, settings.temperature, settings.topK, settings.topP, settings.minP, settings.rng})[0];
}

std::pair<Value, Value> VerifyDraft(const Value &logits, const Value &draft, const Value &draftLengths,
                                    const Value &draftProbs, const SampleSettings &settings,
                                    const Param::VerifyDraft &param)
{
    const Values verified = Record(param, {logits, draft, draftLengths, draftProbs, settings.temperature, settings.topK,
                                           settings.topP, settings.minP, settings.rng});
    return {verified[0], verified[1]};
}

Value AdjustLogits(const Value &logits, const LogitAdjustments &adjustments)
{
    const auto &[tokens, lengths, promptLengths, repetition, frequency, presence, biasIds, biasValues, bitmask] =
        adjustments;
    return Record(Param::AdjustLogits(), {logits, tokens, lengths, promptLengths, repetition, frequency, presence,
                                          biasIds, biasValues, bitmask})[0];
}

} // namespace Mki::Ops
