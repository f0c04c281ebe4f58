#pragma once

#include "mki/formats/format_info.h"

namespace AsdOps::Quant {

/// What the formats of PackWeight share: a weight is `(code − kZeroPoint) × scale`, with a bfloat16 scale for each
/// group. Codes are unsigned, as dot-product instructions want them, so `kZeroPoint` is a fixed zero point.
template <Mki::TensorFormat Format> struct Symmetric {
    static constexpr Mki::TensorFormat kFormat = Format;
    static constexpr int kBits = static_cast<uint8_t>(Mki::InfoOf(Format).encoding.codeBits);
    static constexpr int kZeroPoint = 1 << (kBits - 1);
    static constexpr int kMax = kZeroPoint - 1;
    /// No scale is nearer to zero, or it would have too few digits.
    static constexpr float kMinScale = 0x1p-126F;
};

} // namespace AsdOps::Quant
