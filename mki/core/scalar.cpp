#include "mki/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

namespace Mki {
namespace {

template <class T, class From> std::optional<T> Hold(From value)
{
    if constexpr (std::same_as<T, bool>) {
        return value != 0;
    } else if constexpr (IsFloat<T>) {
        const auto held = static_cast<T>(value);
        // E4M3 saturates, so rounding does not show an overflow. 464 is halfway from its maximum, 448, to the next
        // step.
        const bool overflows = std::same_as<T, fp8_e4m3_t>
                                   ? std::abs(static_cast<double>(value)) > 464
                                   : std::isinf(static_cast<double>(held)) && !std::isinf(value);
        return overflows ? std::nullopt : std::optional(held);
    } else if constexpr (std::integral<From>) {
        return std::in_range<T>(value) ? std::optional(static_cast<T>(value)) : std::nullopt;
    } else {
        return value >= -0x1p63 && value < 0x1p63 ? Hold<T>(static_cast<int64_t>(value)) : std::nullopt;
    }
}

} // namespace

Result<uint64_t> Scalar::ToBits(TensorDType dtype) const
{
    std::optional<uint64_t> bits;
    VisitDtype(dtype, [&]<class T>() {
        if (const std::optional<T> held = std::visit([](auto value) { return Hold<T>(value); }, value_)) {
            std::memcpy(&bits.emplace(0), &*held, sizeof(T));
        }
    });
    if (!bits) {
        return Fail(ErrorCode::OUT_OF_RANGE, dtype, " cannot hold ", *this);
    }
    return *bits;
}

std::string ToString(const Scalar &scalar)
{
    return std::visit([](auto value) { return ToString(value); }, scalar.Value());
}

} // namespace Mki
