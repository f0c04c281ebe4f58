// The default tolerances. docs/extend/testing.md gives the reasons.
#include "test_utils/compare.h"
#include "test_utils/float_util.h"
#include "test_utils/profile.h"

namespace Mki::Test {
namespace {

// Subnormal numbers have few digits, so no relative bound holds for them: `atol` is their spacing.
Tolerance Approximate(TensorDType dtype)
{
    switch (dtype) {
    case TENSOR_DTYPE_FLOAT: return {.atol = Ulp(dtype, 0), .rtol = 1e-5};
    case TENSOR_DTYPE_DOUBLE: return {.atol = Ulp(dtype, 0), .rtol = 1e-14};
    default: return {.ulps = 2};
    }
}

} // namespace

Tolerance Tolerance::With(const ToleranceOverride &given) const
{
    return {.atol = given.atol.value_or(atol),
            .rtol = given.rtol.value_or(rtol),
            .ulps = given.rtol ? 0 : ulps,
            .ofMagnitude = given.atol ? 0 : ofMagnitude,
            .signedZeros = signedZeros && !given.atol && !given.rtol};
}

Tolerance DefaultTolerance(std::string_view opName, const Any &param, TensorDType dtype, ExpectedFrom source)
{
    if (!kRealDtypes.Contains(dtype)) { // storage dtypes are only moved and cast
        return {.signedZeros = source == ExpectedFrom::GOLDEN};
    }
    const bool isGolden = source == ExpectedFrom::GOLDEN;
    Tolerance approximate = Approximate(dtype);
    switch (FindProfile(opName).accuracy(param)) {
    case Accuracy::MOVED: return {.signedZeros = isGolden};
    case Accuracy::EXTREME: return {};
    case Accuracy::CORRECTLY_ROUNDED: return isGolden ? Tolerance{.signedZeros = true} : approximate;
    case Accuracy::SUM:
        approximate.ofMagnitude = 8 * Ulp(dtype == TENSOR_DTYPE_DOUBLE ? dtype : TENSOR_DTYPE_FLOAT, 1);
        break;
    case Accuracy::WEIGHTED_MEAN:
        approximate.ofMagnitude = 8 * Ulp(TENSOR_DTYPE_FLOAT, 1) + (ElementSize(dtype) == 2 ? Ulp(dtype, 1) / 2 : 0);
        break;
    case Accuracy::APPROXIMATE: break;
    }
    return approximate;
}

} // namespace Mki::Test
