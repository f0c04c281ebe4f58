#pragma once

// The limits of the float dtypes.

#include <algorithm>
#include <cmath>

#include "mki/dtype.h"

namespace Mki::Test {

struct FloatFormat {
    int fractionBits;
    int maxExponent; ///< The least exponent of a normal number is 1 minus this.
};

constexpr FloatFormat FormatOf(TensorDType dtype)
{
    switch (dtype) {
    case TENSOR_DTYPE_FLOAT8_E4M3: return {3, 7};
    case TENSOR_DTYPE_FLOAT8_E5M2: return {2, 15};
    case TENSOR_DTYPE_FLOAT16: return {10, 15};
    case TENSOR_DTYPE_BF16: return {7, 127};
    case TENSOR_DTYPE_FLOAT: return {23, 127};
    default: return {52, 1023};
    }
}

/// One unit in the last place: the gap from the finite `value` to the next number of `dtype` away from zero.
inline double Ulp(TensorDType dtype, double value)
{
    const FloatFormat format = FormatOf(dtype);
    return std::ldexp(1.0, std::max(std::ilogb(value), 1 - format.maxExponent) - format.fractionBits);
}

inline double LargestFinite(TensorDType dtype)
{
    // E4M3 has numbers where the others have their infinities.
    return dtype == TENSOR_DTYPE_FLOAT8_E4M3 ? fp8_e4m3_t::kCeiling
                                             : std::ldexp(2 - Ulp(dtype, 1), FormatOf(dtype).maxExponent);
}

} // namespace Mki::Test
