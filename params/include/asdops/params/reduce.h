#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Combines the elements along `axes` into one.
///
/// | `reduceType`, after `REDUCE_` | Dtypes | y | Over no elements |
/// |---|---|---|---|
/// | `SUM` | floats, float64, int32, int64 | x's dtype | 0 |
/// | `MEAN` | floats, float64 | x's dtype | NaN |
/// | `MAX` `MIN` | floats, float64, int32, int64 | x's dtype | `INVALID_ARGUMENT` |
/// | `ARGMAX` `ARGMIN` | the same | int64 | `INVALID_ARGUMENT` |
///
/// - A sum is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
/// - `MAX` and `MIN` pass NaN on. `ARGMAX` and `ARGMIN` take one axis, and give the first NaN or else the first of
///   equals.
/// - The order of additions depends only on the device and on the extents and strides of the reduced axes.
struct Reduce {
    enum ReduceType : uint8_t {
        REDUCE_UNDEFINED,
        REDUCE_SUM,
        REDUCE_MEAN,
        REDUCE_MAX,
        REDUCE_MIN,
        REDUCE_ARGMAX,
        REDUCE_ARGMIN,
    };

    ReduceType reduceType = REDUCE_UNDEFINED; ///< The function. It must be set.
    Mki::Dims axes = {};                      ///< In any order, each once. Empty means all.
    bool keepDims = false;                    ///< Keeps the reduced axes, with extent 1.
};
MKI_ENUM(Reduce::ReduceType, REDUCE_UNDEFINED, REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_MIN, REDUCE_ARGMAX,
         REDUCE_ARGMIN);
MKI_FIELDS(Reduce, reduceType, axes, keepDims);

} // namespace AsdOps::OpParam
