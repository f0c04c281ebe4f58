#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "mki/export.h"
#include "mki/utils/host_device.h"

namespace Mki {
namespace Detail {

// Rounding to odd keeps a trace of the dropped bits, so that a second rounding to 16 bits gives the nearest value.
MKI_HOST_DEVICE constexpr float ToOddFloat(double value)
{
    const auto nearest = static_cast<float>(value);
    const bool isOver = value > 0 ? nearest > value : nearest < value;
    const bool isInexact = nearest < value || nearest > value;
    return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - (isOver ? 1U : 0U)) | (isInexact ? 1U : 0U));
}

template <std::integral T> MKI_HOST_DEVICE constexpr double ToOddDouble(T value)
{
    const auto nearest = static_cast<double>(value);
    if constexpr (sizeof(T) == sizeof(int64_t)) {
        if ((nearest >= 0x1p53 || nearest <= -0x1p53) && (value & 0x7FF) != 0) {
            return static_cast<double>((value & ~T{0x7FF}) | 0x800);
        }
    }
    return nearest;
}

struct MKI_API HalfFormat {
    MKI_HOST_DEVICE static constexpr uint16_t Encode(float value)
    {
        const auto bits = std::bit_cast<uint32_t>(value);
        const uint32_t sign = (bits >> 16) & 0x8000;
        const uint32_t magnitude = bits & 0x7FFFFFFF;
        uint32_t half = 0;
        if (magnitude >= 0x47800000) { // 65536 and above, or NaN
            half = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
        } else if (magnitude < 0x38800000) { // subnormal: floats near 0.5 have the same spacing, 2^-24
            half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000;
        } else {
            half = (magnitude - 0x38000000 + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
        }
        return static_cast<uint16_t>(sign | half);
    }

    MKI_HOST_DEVICE static constexpr float Decode(uint16_t half)
    {
        const uint32_t magnitude = half & 0x7FFFU;
        uint32_t bits = (magnitude << 13) + 0x38000000;
        if (magnitude >= 0x7C00) {
            bits |= 0x7F800000;
        } else if (magnitude < 0x400) {
            bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
        }
        return std::bit_cast<float>(bits | (half & 0x8000U) << 16);
    }
};

struct MKI_API BrainFormat {
    MKI_HOST_DEVICE static constexpr uint16_t Encode(float value)
    {
        const auto bits = std::bit_cast<uint32_t>(value);
        const bool isNaN = (bits & 0x7FFFFFFF) > 0x7F800000;
        return static_cast<uint16_t>((isNaN ? bits | 0x400000 : bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
    }

    MKI_HOST_DEVICE static constexpr float Decode(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

} // namespace Detail

/// A 16-bit float for storage. Every conversion into it rounds once, to nearest even.
template <class Format> struct Float16 {
    uint16_t bits;

    Float16() = default;
    MKI_HOST_DEVICE constexpr explicit Float16(float value) : bits(Format::Encode(value)) {}
    MKI_HOST_DEVICE constexpr explicit Float16(double value) : Float16(Detail::ToOddFloat(value)) {}
    template <std::integral T> MKI_HOST_DEVICE constexpr explicit Float16(T value) : Float16(Detail::ToOddDouble(value))
    {
    }
    MKI_HOST_DEVICE constexpr operator float() const { return Format::Decode(bits); }
};

using fp16_t = Float16<Detail::HalfFormat>;  // NOLINT(readability-identifier-naming)
using bf16_t = Float16<Detail::BrainFormat>; // NOLINT(readability-identifier-naming)

template <class T>
concept Is16BitFloat = std::same_as<T, fp16_t> || std::same_as<T, bf16_t>;

template <int FractionBits> struct Float8;
template <class T>
concept Is8BitFloat = std::same_as<T, Float8<3>> || std::same_as<T, Float8<2>>;

template <class T>
concept IsFloat = Is8BitFloat<T> || Is16BitFloat<T> || std::floating_point<T>;

} // namespace Mki
