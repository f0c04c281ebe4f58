#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x [T, C], weight [C, W], bias? [C], state [S, W − 1, C], queryStarts [B + 1], readSlots [B], writeSlots [T] → y [T,
/// C], state`. A depthwise convolution along the tokens of B sequences, which carries its last inputs from call to
/// call.
///
/// - `y[t, c] = bias[c] + Σ weight[c, w] · x[t − (W − 1) + w, c]`, added in float32. Inputs before a sequence's first
///   token come from its state, which holds the last W − 1 inputs, oldest first.
/// - x, weight and bias are any floats, and the state has the dtype of x or float32. W is from 1 to 16.
/// - Sequence b has the tokens from `queryStarts[b]` up to `queryStarts[b + 1]`. It starts from slot `readSlots[b]` of
///   the state, or from zeros for −1. The state after token t goes to slot `writeSlots[t]`, unless that is −1. Usually
///   only a sequence's last token writes; more writes keep a prefix, or allow going back after speculation.
/// - T, B and S are capacities. A sequence may have no tokens, and tokens from `queryStarts[B]` on give zeros. Their
///   slots may hold anything. The three index inputs are int32 or int64.
/// - Pass the state as the second output too: then only its slots are touched. Any other output first gets a copy.
///
/// The sequences that these errors concern give zeros and write nothing, and the others are computed:
///
/// | Input | Needs | Error | Concerns |
/// |---|---|---|---|
/// | `queryStarts` | As in PagedAttention | `OUT_OF_RANGE` | The sequence that ends there, and all later |
/// | A slot | −1 to S − 1 | `OUT_OF_RANGE` | That sequence |
/// | A slot that a sequence writes | No other sequence to read or write it | `INVALID_ARGUMENT` | Both |
struct CausalConv {
    bool silu = false; ///< Whether SiLU follows, before y is rounded.
};
MKI_FIELDS(CausalConv, silu);

} // namespace AsdOps::OpParam
