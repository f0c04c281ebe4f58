#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `logits [B, V], temperature?, topK?, topP?, minP?, rng? → int64 [B]`. Draws one token from each row of float
/// logits. Tokens rank by logit, and the lower index wins ties. Each setting is a tensor [B], applied in this order:
///
/// | Setting | Dtype | Values | Does | Without it |
/// |---|---|---|---|---|
/// | `temperature` | float32 | Finite, 0 or more | Weighs a token exp(logit / temperature). 0 takes the best | 1 |
/// | `topK` | int32, int64 | 0 or more | Keeps that many tokens. 0 keeps all | 0 |
/// | `topP` | float32 | 0 to 1 | Keeps the best, and any with less than this share of the weight before it | 1 |
/// | `minP` | float32 | 0 to 1 | Keeps the tokens with at least this share of the best one's weight | 0 |
///
/// - `topP` is a share of the weight that `topK` has kept.
/// - The token is Multinomial's first draw from the kept weights, and `rng` and `randSeed` mean what they do there.
///   Advance a row's offset by 1 between calls. The kernel is batch invariant only with `rng`.
/// - Weights have float32's precision, and their sums are exact. A token with less than V / 2^62 of the best one's
///   weight may count as zero, and one whose logit is −inf is never drawn.
/// - A row with NaN, +inf or only −inf, or with a setting outside its values, is `INVALID_ARGUMENT`. Its token is −1,
///   and the other rows are still drawn.
/// - V is from 1 to 2^32 − 1.
struct Sample {
    uint32_t randSeed = 0; ///< Used without `rng`. Python draws a fresh one unless it is given.
};
MKI_FIELDS(Sample, randSeed);

} // namespace AsdOps::OpParam
