#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x, weight?, bias?, residual?, gate? → y, and x + residual when given`. Normalises each row, which spans `beginAxis`
/// and all later axes. `weight` and `bias` have the dims of a row, and the float dtype of x or float32. `residual` and
/// `gate` have the dims and dtype of x.
///
/// | `normType` | y |
/// |---|---|
/// | `RMS_NORM` | x / √(mean(x²) + `epsilon`) · (weight + `weightOffset`) + bias |
/// | `LAYER_NORM` | (x − mean(x)) / √(variance(x) + `epsilon`) · (weight + `weightOffset`) + bias |
///
/// - With `residual`, the row that is normalised is the sum as rounded to x's dtype, which is the second output.
/// - With `gate`, y is multiplied by silu(gate), as in Qwen3.5. With `gateFirst`, the row is multiplied before it is
///   normalised, as in Mamba2. Either product is in float32, and is not rounded further.
/// - Either output may be the same view as x or as `residual`.
/// - The result holds for a mean that dwarfs the spread, and for values whose squares float32 cannot hold.
/// - A tensor of rank 0 is one row of one element.
struct Norm {
    enum NormType : uint8_t { RMS_NORM, LAYER_NORM };

    NormType normType = RMS_NORM; ///< Whether the mean is subtracted.
    float epsilon = 1e-5F;        ///< Finite, and 0 or more.
    int64_t beginAxis = -1;       ///< The first axis of a row. Negative counts from the end.
    float weightOffset = 0;       ///< 1 for weights that are stored less one. Anything but 0 needs `weight`.
    bool gateFirst = false;       ///< Whether the gate comes before normalising. It needs `gate`.
};
MKI_ENUM(Norm::NormType, RMS_NORM, LAYER_NORM);
MKI_FIELDS(Norm, normType, epsilon, beginAxis, weightOffset, gateFirst);

} // namespace AsdOps::OpParam
