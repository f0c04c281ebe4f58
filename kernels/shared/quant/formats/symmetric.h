#pragma once

#include "mki/formats/format_info.h"

namespace AsdOps::Quant {

/// What the formats of PackWeight share: a weight is `(code − kZero) × scale`, with a bfloat16 scale for each group.
/// Codes are unsigned, as dot-product instructions want them, so `kZero` is a fixed zero point.
template <Mki::TensorFormat Format> struct Symmetric {
    static constexpr Mki::TensorFormat kFormat = Format;
    static constexpr int kBits = Mki::InfoOf(Format).codeBits;
    static constexpr int kZero = 1 << (kBits - 1);
    static constexpr int kMax = kZero - 1;
    /// No scale is nearer to zero, or it would have too few digits.
    static constexpr float kLeastScale = 0x1p-126F;
};

} // namespace AsdOps::Quant
