#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `logits [B, n + 1, V], draft [B, n], draftLengths? [B], draftProbs? [B, n, V], temperature?, topK?, topP?, minP?,
/// rng? → tokens int64 [B, n + 1], counts int64 [B]`. The check of speculative decoding. It accepts drafted tokens and
/// draws one more, so that the tokens are distributed exactly as those of [Sample](#sampleoperation).
///
/// - `logits[b, j]` are the model's for the place of `draft[b, j]`, and the last row is for the token after the draft.
///   The settings are Sample's, with one for each sequence.
/// - draft and draftLengths are int32 or int64. A draft ends at its length, which is n by default, or at a token of −1.
/// - Let p be the distribution that Sample draws from, and q the float32 `draftProbs`, or else all on the drafted
/// token.
///   That token is accepted with probability min(1, p / q). At the first refusal one token is drawn from max(p − q, 0),
///   and with none, one more from p. `counts` includes that token, and the rest of the row is −1.
/// - At temperature 0 the tokens are the greedy ones.
/// - Advance a sequence's offset in `rng` by 2 (n + 1) between calls. Without `draftProbs` you may advance it by
///   `counts` instead, and then get the very tokens that Sample gives one at a time.
/// - A length outside 0 to n, or a token outside the vocabulary, is `OUT_OF_RANGE`. A row that Sample would refuse is
///   `INVALID_ARGUMENT`, and so is a number outside 0 to 1 among the `draftProbs` of a token that is not accepted. That
///   sequence gets a count of 0, and the others are still verified. Logits past a refusal may hold anything.
struct VerifyDraft {
    uint32_t randSeed = 0; ///< Used without `rng`. Python draws a fresh one unless it is given.
};
MKI_FIELDS(VerifyDraft, randSeed);

} // namespace AsdOps::OpParam
