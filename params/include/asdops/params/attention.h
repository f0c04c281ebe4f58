#pragma once

#include <optional>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `q [B, H, Sq, D], k [B, Hk, Sk, D], v [B, Hk, Sk, Dv], mask? → y [B, H, Sq, Dv]`. For each query, the mean of the
/// values, weighted by the softmax of its scores `scale` · q · k. The scores are never all in memory.
///
/// - k and v share a float dtype, and q has that dtype or float32. y has the dtype of q.
/// - H is a multiple of Hk, and query head h uses key head h / (H / Hk). D and Dv are at most 1024.
/// - The mask broadcasts to `[B, H, Sq, Sk]`. A bool one keeps a key where it is true. A float one is added to the
///   scores, after `softcap`.
/// - With `causal`, query i sees the keys up to Sk − Sq + i. PyTorch's `is_causal` agrees only if Sq = Sk.
/// - A key that is masked, by false, by −inf or by `causal`, is skipped: it and its value may hold NaN. So is one whose
///   score is −inf. Any other key's NaN reaches the result, however small its weight. A query with no keys gives zeros.
/// - Scores and sums are float32. Without `batchInvariant`, a GPU may round the weights to the 16-bit dtype of q, which
///   adds an error of up to 2⁻¹¹ (float16) or 2⁻⁸ (bfloat16) of the weighted mean of |v|.
struct Attention {
    std::optional<float> scale = {}; ///< Multiplies q · k. It is finite, and 1 / √D if unset.
    bool causal = false;             ///< Whether a query sees no key after its own.
    float softcap = 0;               ///< Above 0, a score s becomes `softcap` · tanh(s / `softcap`).
};
MKI_FIELDS(Attention, scale, causal, softcap);

} // namespace AsdOps::OpParam
