#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `logits [B, V], tokens? [B, L], lengths? [B], promptLengths? [B], repetition? [B], frequency? [B], presence? [B],
/// biasIds? [B, m], biasValues? [B, m], bitmask? [B, ⌈V / 32⌉] → logits`. Applies a request's biases, penalties and
/// grammar to its float logits, before [Sample](#sampleoperation). The steps are, in order:
///
/// 1. Each bias is added to its token's logit. A bias of −inf forbids the token.
/// 2. Each token among the row's first `lengths` has its logit divided by `repetition` if that logit is positive, and
///    else multiplied by it. That happens once, however often the token occurs.
/// 3. Of those tokens, the ones from `promptLengths` on count as generated. A generated token loses `frequency` × its
///    count + `presence`.
/// 4. Token v gets −inf if bit v % 32 of word v / 32 of `bitmask` is clear, which is the layout of XGrammar and
///    llguidance.
///
/// - Pass the logits as the output too: then only those that change are touched. Any other output first gets a copy.
/// - Ids and lengths are int32 or int64, the bitmask is int32, and the rest is float32. An id of −1 is skipped.
/// - By default `lengths` is L, `promptLengths` is 0, `repetition` is 1, and the other penalties are 0. Lengths and
///   penalties need `tokens`, and the two inputs of the biases need each other. L is below 2^31 − 1.
/// - A 16-bit logit is rounded after each bias, and once more after both penalties.
/// - Any other id outside the vocabulary, a length outside 0 to L and a negative prompt length are `OUT_OF_RANGE`. A
///   penalty that is not finite, a `repetition` that is not positive, a bias of NaN or +inf, and a bitmask that forbids
///   every token are `INVALID_ARGUMENT`. All that row's logits become −inf, so that Sample marks it with −1, and the
///   other rows are still adjusted.
struct AdjustLogits {};
MKI_FIELDS(AdjustLogits);

} // namespace AsdOps::OpParam
