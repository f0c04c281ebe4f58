#pragma once

#include <optional>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `q [T, Hk, D], k [T, Hk, D], v [T, H, Dv], decay [T, H] or [T, H, D], beta [T, H], state [S, H, D, Dv], queryStarts
/// [B + 1], readSlots [B], writeSlots [T], skip? [H] → y [T, H, Dv], state`. Attention through a state of fixed size,
/// as in the gated delta rule and Mamba2. For each token, with M the head's state:
///
///     M = exp(decay) · M
///     u = v − Mᵀ k with `delta`, and otherwise v
///     M = M + k (beta · u)ᵀ
///     y = scale · Mᵀ q + skip · v
///
/// - q, k and v share a float dtype, which y has too. decay, beta, skip and the state are float32, as is the
///   arithmetic. H is a multiple of Hk, and head h uses q and k of head h / (H / Hk). D is at most 256.
/// - The defaults give Qwen3.5's rule once `normalizeQk` is set. For Mamba2, `delta` is false, `scale` is 1, q is C,
///   k is B, beta is softplus(dt + bias), decay is beta · A, and skip is D.
/// - Sequences, slots and their errors are those of [CausalConv](#causalconvoperation).
/// - With `batchInvariant`, a token has the same bits in any batch, as a decode and in a chunk of any size. Without it,
///   a CPU takes a long sequence in chunks, which round otherwise.
struct LinearAttention {
    bool delta = true;               ///< Whether what the state already holds for k is taken out of v.
    bool normalizeQk = false;        ///< Whether q and k are first divided by √(Σ x² + 1e-6).
    std::optional<float> scale = {}; ///< It is finite, and 1 / √D if unset.
};
MKI_FIELDS(LinearAttention, delta, normalizeQk, scale);

} // namespace AsdOps::OpParam
