#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "mki/utils/fp16/fp16_t.h"

namespace Mki {

/// An 8-bit float for storage, as the OCP defines E4M3 and E5M2. Every conversion into it rounds once, to nearest even.
/// E4M3 has no infinities, so it saturates at ±448, as PyTorch and ONNX do.
template <int FractionBits> struct Float8 {
    static constexpr bool kHasInfinity = FractionBits == 2;
    static constexpr int kBias = (1 << (6 - FractionBits)) - 1;
    static constexpr int kDroppedBits = 23 - FractionBits;
    static constexpr uint32_t kNaN = 0x7F;
    /// Magnitudes are clamped to this before they are rounded. In E5M2 it becomes the infinity.
    static constexpr float kCeiling = kHasInfinity ? 65536 : 448;
    static constexpr float kLeastNormal = 1.0F / (1 << (kBias - 1));
    /// Floats just above this value have the spacing of float8's subnormals, so adding it rounds to one of those.
    static constexpr float kSubnormalRounder = kLeastNormal * (1 << kDroppedBits);
    /// Added to the bits of a normal float32, it changes the exponent's bias and rounds half down.
    static constexpr uint32_t kRebiasAndRound = (1U << (kDroppedBits - 1)) - 1 - ((127U - kBias) << 23);

    uint8_t bits;

    Float8() = default;
    MKI_HOST_DEVICE constexpr explicit Float8(float value) : bits(Encode(value)) {}
    MKI_HOST_DEVICE constexpr explicit Float8(double value) : Float8(Detail::ToOddFloat(value)) {}
    template <std::integral T> MKI_HOST_DEVICE constexpr explicit Float8(T value) : Float8(Detail::ToOddDouble(value))
    {
    }

    MKI_HOST_DEVICE constexpr operator float() const
    {
        if constexpr (kHasInfinity) { // it is the high byte of a float16
            return Detail::HalfFormat::Decode(static_cast<uint16_t>(bits << 8));
        } else { // in a float16, the same exponent and fraction stand for 1/256 of the value
            const uint32_t magnitude = (bits & 0x7FU) == kNaN ? 0x7E00 : (bits & 0x7FU) << 7;
            return Detail::HalfFormat::Decode(static_cast<uint16_t>((bits & 0x80U) << 8 | magnitude)) * 256;
        }
    }

private:
    MKI_HOST_DEVICE static constexpr uint8_t Encode(float value)
    {
        const uint32_t sign = std::bit_cast<uint32_t>(value) >> 24 & 0x80;
        const uint32_t whole = std::bit_cast<uint32_t>(value) & 0x7FFFFFFF;
        const float size = std::bit_cast<float>(whole) < kCeiling ? std::bit_cast<float>(whole) : kCeiling;
        const auto magnitude = std::bit_cast<uint32_t>(size);
        const uint32_t code = size < kLeastNormal
                                  ? std::bit_cast<uint32_t>(size + kSubnormalRounder)
                                  : (magnitude + kRebiasAndRound + (magnitude >> kDroppedBits & 1)) >> kDroppedBits;
        return static_cast<uint8_t>(sign | (whole > 0x7F800000 ? kNaN : code & 0x7F));
    }
};

using fp8_e4m3_t = Float8<3>; // NOLINT(readability-identifier-naming)
using fp8_e5m2_t = Float8<2>; // NOLINT(readability-identifier-naming)

} // namespace Mki
