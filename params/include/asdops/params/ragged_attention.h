#pragma once

#include <optional>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `q [T, H, D], k [Tk, Hk, D], v [Tk, Hk, Dv], queryStarts [B + 1], keyStarts? [B + 1], sinks? [H], keyRanges? [T, 2]
/// → y [T, H, Dv], and lse with returnLse`. Attention over B sequences that lie one after another with no padding and
/// no cache, as an encoder has them.
///
/// - Sequence b has the queries from `queryStarts[b]` up to `queryStarts[b + 1]`, and its keys likewise by `keyStarts`,
///   which is `queryStarts` by default.
/// - With `causal`, query i of a sequence sees the keys up to keyLength − queryLength + i.
/// - `keyStarts` starts at 0, never falls, and stays within Tk. Otherwise it is `OUT_OF_RANGE`, as `queryStarts` is.
/// - All else is as in [PagedAttention](#pagedattentionoperation).
struct RaggedAttention {
    std::optional<float> scale = {}; ///< Multiplies q · k. It is finite, and 1 / √D if unset.
    bool causal = false;             ///< Whether a query sees no key after its own.
    float softcap = 0;               ///< Above 0, a score s becomes `softcap` · tanh(s / `softcap`).
    bool returnLse = false;          ///< Whether there is a second output.
};
MKI_FIELDS(RaggedAttention, scale, causal, softcap, returnLse);

} // namespace AsdOps::OpParam
