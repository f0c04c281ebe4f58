#pragma once

#include <cstdint>
#include <optional>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `q [T, H, D], kCache, vCache, pageTable [B, n], queryStarts [B + 1], kvLengths [B], sinks? [H], keyRanges? [T, 2],
/// kScales?, vScales? → y [T, H, Dv], and lse with returnLse`. Attention for one step of B sequences, prefill chunks
/// and decodes alike, whose keys and values lie in pages.
///
/// - kCache is `[pages, pageSize, Hk, D]` and vCache `[pages, pageSize, Hk, Dv]`. They share a float dtype, and q has
///   that dtype or float32. y has the dtype of q. The indices, lengths and ranges are int32 or int64.
/// - Or the caches are int8, with the float32 scales `[pages, pageSize, Hk]` that
///   [KvCacheWrite](#kvcachewriteoperation) gives them, and q is any float. The result is attention over code × scale.
///   Against the original keys and values, a score moves by at most e = |`scale`| · Σ|q| · max|k| / 254, and y by at
///   most max|v| · (exp(2e) − 1 + 1 / 254).
/// - Over such a cache a CPU multiplies integers. It rounds q to 16 bits, which moves an element by at most max|q| /
///   65534, and does the same to the weights, which moves y by at most max|v| / 1000. An infinity in q counts as NaN.
/// - Sequence b has the tokens from `queryStarts[b]` up to `queryStarts[b + 1]`, and `kvLengths[b]` keys, which include
///   those of its tokens. Its key j is in slot j % pageSize of page `pageTable[b, j / pageSize]`.
/// - Query i of a sequence sees the keys up to kvLength − queryLength + i, or all keys without `causal`. With a
///   `window`, it sees only the last `window` of those.
/// - `keyRanges` replaces that rule with each query's first key and end key within its sequence, as for a band or for
///   blocks that see each other. A first key of −1 gives no keys. A `window` is then refused. The sequence uses the
///   pages from the lowest first key to the highest end.
/// - T, B and n are capacities. A sequence may have no tokens, and tokens from `queryStarts[B]` on give zeros. What no
///   query sees may hold anything: slots, entries of the page table, and the length of a sequence without tokens.
/// - Heads, scores, sinks, lse, accuracy and limits are those of [Attention](#attentionoperation).
/// - With `batchInvariant`, a query's result has the same bits alone and in any batch, at any capacities and page size,
///   as a decode and in a chunk of any size.
///
/// These are `OUT_OF_RANGE`. What they concern gives zeros, and the rest is computed:
///
/// | Input | Needs | Concerns |
/// |---|---|---|
/// | `queryStarts` | To start at 0, never to fall, and to stay within T | The sequence that ends there, and all later |
/// | `kvLengths` | At most n · pageSize, and at least queryLength, or 0 without `causal` | That sequence |
/// | `pageTable` | 0 to pages − 1 | That sequence |
/// | `keyRanges` | 0 ≤ first ≤ end ≤ kvLength | That token |
struct PagedAttention {
    std::optional<float> scale = {}; ///< Multiplies q · k. It is finite, and 1 / √D if unset.
    bool causal = true;              ///< Whether a query sees no key after its own.
    int64_t window = 0;              ///< The most keys that a query sees. 0 is no limit.
    float softcap = 0;               ///< Above 0, a score s becomes `softcap` · tanh(s / `softcap`).
    bool returnLse = false;          ///< Whether there is a second output.
};
MKI_FIELDS(PagedAttention, scale, causal, window, softcap, returnLse);

} // namespace AsdOps::OpParam
