#pragma once

// Typed helpers that record one node each, in the program of their inputs. `Program::Call` records any operation.
// Each operation's contract is with its parameters, in asdops/params/. `{}` is an absent optional input.

#include <utility>
#include <vector>

#include "asdops/params/params.h"
#include "asdops/program.h"
#include "mki/export.h"

namespace Mki::Ops {

namespace Param = AsdOps::OpParam;

MKI_API Value Elewise(Param::Elewise::ElewiseType type, const Value &a, const Value &b = {}, const Value &c = {});
inline Value Add(const Value &a, const Value &b) { return Elewise(Param::Elewise::ELEWISE_ADD, a, b); }
inline Value Sub(const Value &a, const Value &b) { return Elewise(Param::Elewise::ELEWISE_SUB, a, b); }
inline Value Mul(const Value &a, const Value &b) { return Elewise(Param::Elewise::ELEWISE_MUL, a, b); }
inline Value Div(const Value &a, const Value &b) { return Elewise(Param::Elewise::ELEWISE_DIV, a, b); }
MKI_API Value Cast(const Value &x, TensorDType dtype);

MKI_API Value Activation(Param::Activation::ActivationType type, const Value &x);
/// With the gate and up as two values, or with the settings of `SWIGLU`.
MKI_API Value Activation(const Param::Activation &param, const Value &x, const Value &up = {});
inline Value Relu(const Value &x) { return Activation(Param::Activation::ACTIVATION_RELU, x); }
inline Value Silu(const Value &x) { return Activation(Param::Activation::ACTIVATION_SILU, x); }
inline Value Gelu(const Value &x) { return Activation(Param::Activation::ACTIVATION_GELU, x); }
inline Value SwiGlu(const Value &x) { return Activation(Param::Activation::ACTIVATION_SWIGLU, x); }

/// To add a residual, write `Norm(Add(x, residual), …)`: compiling fuses the two.
MKI_API Value Norm(const Value &x, const Value &weight = {}, const Value &bias = {}, const Param::Norm &param = {});
MKI_API Value GatedNorm(const Value &x, const Value &gate, const Value &weight = {}, const Param::Norm &param = {});
MKI_API Value Softmax(const Value &x, const Param::Softmax &param = {});
MKI_API Value Reduce(const Value &x, const Param::Reduce &param);

MKI_API Value Gather(const Value &x, const Value &indices, const Param::Gather &param = {});
MKI_API Value Concat(const std::vector<Value> &parts, const Param::Concat &param = {});
/// A row-major copy.
MKI_API Value Copy(const Value &x);
/// Overwrites a state, or a view of one.
MKI_API void CopyInto(const Value &state, const Value &x);

MKI_API Value MatMul(const Value &a, const Value &b, const Value &bias = {}, const Param::MatMul &param = {});
MKI_API Value Linear(const Value &x, const Value &weight, const Value &bias = {}, const Param::Linear &param = {});

/// Returns the weights and the experts.
MKI_API std::pair<Value, Value> MoeRoute(const Value &logits, const Param::MoeRoute &param, const Value &bias = {},
                                         const Value &tokenCount = {});
MKI_API Value GroupedLinear(const Value &x, const Value &weight, const Value &experts, const Value &bias = {},
                            const Value &scales = {}, const Param::GroupedLinear &param = {});

/// Applies rope, and returns the rotated q and k.
MKI_API std::pair<Value, Value> Rope(const Value &q, const Value &k, const Value &cos, const Value &sin,
                                     const Value &positions, const Param::Rope &param);
/// What an int8 KV cache has beside its codes.
struct CacheScales {
    Value k = {};
    Value v = {};
};
/// The caches and their scales are states, and are written in place.
MKI_API void KvCacheWrite(const Value &k, const Value &v, const Value &kCache, const Value &vCache, const Value &slots,
                          const CacheScales &scales = {});
MKI_API Value PagedAttention(const Value &q, const Value &kCache, const Value &vCache, const Value &pageTable,
                             const Value &queryStarts, const Value &kvLengths, const Param::PagedAttention &param = {},
                             const CacheScales &scales = {});
MKI_API Value Attention(const Value &q, const Value &k, const Value &v, const Value &mask = {},
                        const Param::Attention &param = {});

MKI_API Value RaggedAttention(const Value &q, const Value &k, const Value &v, const Value &queryStarts,
                              const Value &keyStarts = {}, const Param::RaggedAttention &param = {});

/// Returns y and the log-sum-exp.
MKI_API std::pair<Value, Value> MergeAttention(const Value &y, const Value &lse);

/// Where the sequences of a recurrent layer are. Its `state` is a state, and is written in place.
struct StateSlots {
    Value state;
    Value queryStarts;
    Value readSlots;
    Value writeSlots;
};
MKI_API Value CausalConv(const Value &x, const Value &weight, const Value &bias, const StateSlots &slots,
                         const Param::CausalConv &param = {});
MKI_API Value LinearAttention(const Value &q, const Value &k, const Value &v, const Value &decay, const Value &beta,
                              const StateSlots &slots, const Value &skip = {},
                              const Param::LinearAttention &param = {});

/// The optional inputs of `Sample`.
struct SampleSettings {
    Value temperature = {};
    Value topK = {};
    Value topP = {};
    Value minP = {};
    Value rng = {};
};
MKI_API Value Sample(const Value &logits, const SampleSettings &settings = {}, const Param::Sample &param = {});
/// Returns the tokens and their counts.
MKI_API std::pair<Value, Value> VerifyDraft(const Value &logits, const Value &draft, const Value &draftLengths = {},
                                            const Value &draftProbs = {}, const SampleSettings &settings = {},
                                            const Param::VerifyDraft &param = {});

/// The optional inputs of `AdjustLogits`.
struct LogitAdjustments {
    Value tokens = {};
    Value lengths = {};
    Value promptLengths = {};
    Value repetition = {};
    Value frequency = {};
    Value presence = {};
    Value biasIds = {};
    Value biasValues = {};
    Value bitmask = {};
};
MKI_API Value AdjustLogits(const Value &logits, const LogitAdjustments &adjustments);

} // namespace Mki::Ops
