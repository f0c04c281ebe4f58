#pragma once

#include <optional>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `q [B, H, Sq, D], k [B, Hk, Sk, D], v [B, Hk, Sk, Dv], mask?, sinks? [H] → y [B, H, Sq, Dv], and lse with
/// returnLse`. For each query, the mean of the values, weighted by the softmax of its scores `scale` · q · k. The
/// scores are never all in memory.
///
/// - k and v share a float dtype, and q has that dtype or float32. y has the dtype of q.
/// - H is a multiple of Hk, and query head h uses key head h / (H / Hk). D and Dv are at most 1024.
/// - The mask broadcasts to `[B, H, Sq, Sk]`. A bool one keeps a key where it is true. A float one is added to the
///   scores, after `softcap`.
/// - `sinks` is any float. A head's sink is one more score, neither scaled nor capped, whose value is zero.
/// - lse is float32, with the dims of y but the last: the natural logarithm of the sum of exp(score), or −inf with no
///   scores. It includes the sink, so give `sinks` to only one of the parts that are to be merged.
/// - With `causal`, query i sees the keys up to Sk − Sq + i. PyTorch's `is_causal` agrees only if Sq = Sk.
/// - A key that is masked, by false, by −inf or by `causal`, is skipped: it and its value may hold NaN. So is one whose
///   score is −inf. Any other key's NaN reaches the result, however small its weight. A query with no keys gives zeros.
/// - Scores and sums are float32. Without `batchInvariant`, a kernel may round the weights to the 16-bit dtype of q,
///   which adds an error of up to 2⁻¹¹ (float16) or 2⁻⁸ (bfloat16) of the weighted mean of |v|. A GPU does so, and so
///   does a CPU with bfloat16 instructions, which also read subnormal numbers as zero.
struct Attention {
    std::optional<float> scale = {}; ///< Multiplies q · k. It is finite, and 1 / √D if unset.
    bool causal = false;             ///< Whether a query sees no key after its own.
    float softcap = 0;               ///< Above 0, a score s becomes `softcap` · tanh(s / `softcap`).
    bool returnLse = false;          ///< Whether there is a second output.
};
MKI_FIELDS(Attention, scale, causal, softcap, returnLse);

} // namespace AsdOps::OpParam
