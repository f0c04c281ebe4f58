#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `y [P, T, H, Dv], lse [P, T, H] → y [T, H, Dv], lse [T, H]`. Joins the results of attention over P disjoint sets of
/// keys into attention over all of them, as for a shared prefix (cascade attention) or keys that lie on several ranks.
///
/// - The parts are what the attentions give with `returnLse`: y is any float, and lse is float32. Give `sinks` to only
///   one of them.
/// - y is the mean of the parts, weighted by the softmax of lse over P, and the new lse is their log-sum-exp. Both are
///   computed in float32. The parts of a 16-bit y have been rounded already, which adds half a unit in their last place
///   to the error of [Attention](#attentionoperation).
/// - A part whose lse is −inf is skipped, whatever its y holds. With no other part, y is zeros and lse is −inf. An lse
///   of NaN or +inf gives NaN in both.
struct MergeAttention {};
MKI_FIELDS(MergeAttention);

} // namespace AsdOps::OpParam
