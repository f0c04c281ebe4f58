#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "mki/any.h"
#include "mki/export.h"
#include "mki/tensor.h"

namespace Mki::Test {

/// What a test or a case file sets in place of the default tolerance.
struct ToleranceOverride {
    std::optional<double> atol = {}; ///< Replaces the absolute parts: `atol` and `ofMagnitude`.
    std::optional<double> rtol = {}; ///< Replaces the relative parts: `rtol` and `ulps`.
};

/// A float may be off by `atol + rtol * |expected| + ulps * Ulp(expected) + ofMagnitude * magnitude`.
/// Nothing here depends on the actual value, or an infinite result would allow itself.
struct MKI_API Tolerance {
    double atol = 0;
    double rtol = 0;
    double ulps = 0;
    double ofMagnitude = 0;   ///< It scales the sum of the terms' magnitudes, for results whose terms can cancel.
    bool signedZeros = false; ///< Whether 0 and −0 differ.

    Tolerance With(const ToleranceOverride &given) const;
};

/// Where the expected values come from. Only a golden is known to be rounded once from the very same inputs.
enum class ExpectedFrom : uint8_t { GOLDEN, ELSEWHERE };

/// The default for an output of `dtype`. `opName` is the full name, as `Operation::GetName` gives it, and `param` is
/// that operation's. The operation's `Profile` decides.
MKI_API Tolerance DefaultTolerance(std::string_view opName, const Any &param, TensorDType dtype,
                                   ExpectedFrom source = ExpectedFrom::ELSEWHERE);

/// Compares two host tensors of one dtype and dims, with any strides. Integers and bools compare exactly. NaN matches
/// only NaN, and an infinity only itself. `magnitudes` is optional, and is float64 with the same dims.
/// A difference is CHECK_FAILED, with the worst index, both values and the count.
MKI_API Status CompareTensors(const Tensor &actual, const Tensor &expected, const Tolerance &tolerance = {},
                              const Tensor &magnitudes = {});

} // namespace Mki::Test
