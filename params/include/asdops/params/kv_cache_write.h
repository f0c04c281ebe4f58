#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `k [T, Hk, D], v [T, Hk, Dv], kCache, vCache, slots [T], kScales?, vScales? → kCache, vCache, and the scales if they
/// are given`. Stores each token's keys and values in its slot of a paged cache.
///
/// - The caches are [pages, pageSize, Hk, D] and [pages, pageSize, Hk, Dv]; strides give head-major storage. Slot s
///   (int32 or int64) is place s % pageSize of page s / pageSize.
/// - Pass the caches as the outputs too: then only the slots are touched. Any other output first gets a copy of the
///   whole cache.
/// - k and v share one dtype, and so do the caches. The two are the same, or else float32 k and v are rounded to
///   nearest even into float16 or bfloat16 caches.
/// - With `kScales` and `vScales`, which are float32 [pages, pageSize, Hk] and are updated in place too, float k and v
///   go into int8 caches. A head's scale is its largest magnitude / 127, and its codes are x / scale, rounded to
///   nearest even. Each element is then within 1 / 254 of that magnitude, but for float32's rounding. A head that is
///   not finite gets the scale NaN, and zeros.
/// - Slot −1 is skipped. Of several tokens with one slot, the last wins.
/// - Any other slot outside the caches is `OUT_OF_RANGE`. That token is skipped, and the others are still stored.
struct KvCacheWrite {};
MKI_FIELDS(KvCacheWrite);

} // namespace AsdOps::OpParam
