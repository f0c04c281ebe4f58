#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x, weight?, bias?, residual? → y, and x + residual when given`. Normalises each row, which spans `beginAxis` and
/// all later axes. The inputs share one float dtype. `weight` and `bias` have the dims of a row, `residual` those of x.
///
/// | `normType` | y |
/// |---|---|
/// | `RMS_NORM` | x / √(mean(x²) + `epsilon`) · (weight + `weightOffset`) + bias |
/// | `LAYER_NORM` | (x − mean(x)) / √(variance(x) + `epsilon`) · (weight + `weightOffset`) + bias |
///
/// - With `residual`, the row that is normalised is the sum as rounded to x's dtype, which is the second output.
/// - Either output may be the same view as x or as `residual`.
/// - The result holds for a mean that dwarfs the spread, and for values whose squares float32 cannot hold.
/// - A tensor of rank 0 is one row of one element.
struct Norm {
    enum NormType : uint8_t { RMS_NORM, LAYER_NORM };

    NormType normType = RMS_NORM; ///< Whether the mean is subtracted.
    float epsilon = 1e-5F;        ///< Finite, and 0 or more.
    int64_t beginAxis = -1;       ///< The first axis of a row. Negative counts from the end.
    float weightOffset = 0;       ///< 1 for weights that are stored less one. Anything but 0 needs `weight`.
};
MKI_ENUM(Norm::NormType, RMS_NORM, LAYER_NORM);
MKI_FIELDS(Norm, normType, epsilon, beginAxis, weightOffset);

} // namespace AsdOps::OpParam
