#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `weights [B, V] or [V], rng? → int64 [B, numSamples] or [numSamples]`. Draws indices in proportion to each row's
/// float weights, which need not sum to 1. A zero weight is never drawn.
///
/// - Draw s of a row takes the first two words w0, w1 of Philox4x32-10, with the key `seed` and the counter
///   `{offset + s, stream}`, each 64-bit value low word first. With `u = ((w1 << 32 | w0) >> 11) / 2^53`, it is the
///   first index whose running total, in float64, exceeds u times the row's total.
/// - `rng` is int64 [B, 2], or [2] for one row: a seed and an offset per row, with stream 0. Advance the offset by
///   `numSamples` between calls. Only with `rng` is a row's result independent of its place in the batch.
/// - Without `rng` the seed is `randSeed`, the offset 0 and the stream the row's number.
/// - A row with a negative, NaN or infinite weight, or with too few positive ones, is `INVALID_ARGUMENT`. Its draws
///   are −1, and the other rows are still drawn.
struct Multinomial {
    uint32_t numSamples = 1; ///< Draws per row; at least 1.
    uint32_t randSeed = 0;   ///< Used without `rng`. Python draws a fresh one unless it is given.
    bool replacement = true; ///< If false, an index counts as zero once it is drawn.
};
MKI_FIELDS(Multinomial, numSamples, randSeed, replacement);

} // namespace AsdOps::OpParam
