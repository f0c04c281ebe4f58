#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Gives exp(x) / Σ exp(x) over each row of a float tensor, where a row runs along `axis`. It works in place.
///
/// - An entry of −inf gives 0, or −inf with `log`.
/// - A row of only −inf, or with NaN or +inf, gives NaN throughout. Other rows are not affected.
/// - A tensor of rank 0 is one row of one element.
/// - Along an outer axis the fastest kernel is not batch invariant. Requiring that promise selects one that is.
struct Softmax {
    int64_t axis = -1; ///< Negative counts from the end.
    bool log = false;  ///< Gives the logarithm instead, which stays accurate where the probability rounds to 0 or 1.
};
MKI_FIELDS(Softmax, axis, log);

} // namespace AsdOps::OpParam
