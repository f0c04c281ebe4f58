#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `q [T, H, D], k? [T, Hk, D], cos, sin, positions [T] → q, and k when given`. Rotary position embedding: rotates
/// pairs of elements in each head of each token. q and k share one float dtype.
///
/// - `cos` and `sin` are float32 [P, R/2], with R ≤ D, and `positions` (int32 or int64) picks each token's row of them.
///   With c and s from column i of that row, pair i goes from (a, b) to (a·c − b·s, b·c + a·s).
/// - The elements of a head from R on are copied.
/// - Each output may be the same view as its input, such as the q or k part of a fused projection.
/// - A position outside 0..P − 1 is `OUT_OF_RANGE`. That token is copied as it is, and the others are still rotated.
///
/// | `pairing` | Pair i is elements | As in |
/// |---|---|---|
/// | `ROPE_HALVES` | i and i + R/2 | GPT-NeoX, and Llama and Qwen in Hugging Face's layout |
/// | `ROPE_NEIGHBOURS` | 2i and 2i + 1 | GPT-J, and Llama in Meta's layout |
struct Rope {
    enum Pairing : uint8_t { ROPE_UNDEFINED, ROPE_HALVES, ROPE_NEIGHBOURS };

    Pairing pairing = ROPE_UNDEFINED; ///< Must be set, since the wrong one gives plausible numbers.
};
MKI_ENUM(Rope::Pairing, ROPE_UNDEFINED, ROPE_HALVES, ROPE_NEIGHBOURS);
MKI_FIELDS(Rope, pairing);

} // namespace AsdOps::OpParam
