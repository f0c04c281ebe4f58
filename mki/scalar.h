#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>

#include "mki/dtype.h"
#include "mki/export.h"
#include "mki/status.h"

namespace Mki {

/// A number that keeps every int64 and every double exactly. `true` is 1.
class MKI_API Scalar {
public:
    constexpr Scalar() = default;
    constexpr Scalar(double value) : value_(value) {}
    template <std::integral T> constexpr Scalar(T value) : value_(static_cast<int64_t>(value))
    {
        if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(int64_t)) {
            if (!std::in_range<int64_t>(value)) {
                *this = Scalar(static_cast<double>(value));
            }
        }
    }

    constexpr const std::variant<int64_t, double> &Value() const { return value_; }

    /// The bits of this number as one element of `dtype`, in the low bytes. Floats round to nearest even and integers
    /// truncate. A number that the dtype cannot hold is OUT_OF_RANGE.
    Result<uint64_t> ToBits(TensorDType dtype) const;

private:
    std::variant<int64_t, double> value_;
};

MKI_API std::string ToString(const Scalar &scalar);

} // namespace Mki
