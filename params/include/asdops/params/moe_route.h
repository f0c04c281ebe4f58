#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `logits [T, E], bias? [E], tokenCount? [1] → weights float32 [T, k], experts int64 [T, k]`. The router of a mixture
/// of experts: it chooses k experts for each token, for [GroupedLinear](#groupedlinearoperation).
///
/// - logits and bias are any floats, and tokenCount is int32 or int64. E is at most 4096.
/// - An expert's score is the softmax or the sigmoid of its logit. Experts rank by score + bias in float32, best first,
///   and the lower index wins a tie. Without a bias or groups to drop, they rank by their logits, which rounds nothing.
/// - A group of neighbouring experts ranks by the sum of its best two, and only the experts of kept groups compete.
/// - A weight is the score without the bias, divided by the sum of the k scores if `renormalize`, times `scale`. If all
///   k scores are 0, so are the weights.
/// - Tokens from `tokenCount` on get expert −1 and weight 0, so padding reads no expert. A count outside 0 to T is
///   `OUT_OF_RANGE`, and counts as 0.
/// - A token whose score + bias is NaN for some expert gets the same, and is `INVALID_ARGUMENT`. That is the case for a
///   NaN among its logits, and under softmax for +inf, or nothing but −inf.
struct MoeRoute {
    enum Scoring : uint8_t { SCORING_SOFTMAX, SCORING_SIGMOID };

    int64_t k = 1;                     ///< The experts of each token: from 1 to the number that compete.
    Scoring scoring = SCORING_SOFTMAX; ///< How logits become scores.
    bool renormalize = true;           ///< Whether a token's weights add up to `scale`.
    float scale = 1;                   ///< Multiplies the weights. It is finite.
    int64_t groups = 1;                ///< It divides E.
    int64_t keptGroups = 1;            ///< From 1 to `groups`.
};
MKI_ENUM(MoeRoute::Scoring, SCORING_SOFTMAX, SCORING_SIGMOID);
MKI_FIELDS(MoeRoute, k, scoring, renormalize, scale, groups, keptGroups);

} // namespace AsdOps::OpParam
