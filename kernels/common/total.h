#pragma once

// Sums that keep their accuracy at any length.

#include <cmath>
#include <type_traits>

#include "kernels/common/functions.h"

namespace AsdOps {

/// What elements are added in. In float32, even a partial sum of two could overflow a mean that fits.
template <class T> using SumOf = std::conditional_t<Mki::IsFloat<T>, double, T>;

/// The sum of some elements of type `T`.
template <class T> struct Total {
    SumOf<T> sum = 0;

    MKI_HOST_DEVICE friend Total operator+(Total a, Total b) { return {Fn::Add::Apply(a.sum, b.sum)}; }
    MKI_HOST_DEVICE SumOf<T> Value() const { return sum; }
};

/// There is nothing wider than float64, so it carries what each addition rounded away (Knuth's two-sum).
template <> struct Total<double> {
    double sum = 0;
    double error = 0;

    MKI_HOST_DEVICE friend Total operator+(Total a, Total b)
    {
        const double both = a.sum + b.sum;
        const double fromB = both - a.sum;
        return {both, (a.error + b.error) + ((a.sum - (both - fromB)) + (b.sum - fromB))};
    }
    /// Once the sum has left the finite numbers, the error is NaN.
    MKI_HOST_DEVICE double Value() const { return std::isfinite(error) ? sum + error : sum; }
};

} // namespace AsdOps
