#pragma once

// What the traits of a GGUF type say: where each code and scale lies in its block. Importing and exporting both follow
// from that, so one is the exact inverse of the other.

#include <cstdint>

#include "mki/formats/format_info.h"

namespace AsdOps::Quant {

/// `count` bits of a byte of the block, from bit `shift` on. For a quad they are those of four neighbouring bytes.
struct Bits {
    int byte = 0;
    int shift = 0;
    int count = 0;
    bool isDense = false; ///< A quad's four single bits are neighbours in one byte instead.
};

/// A number whose high bits may lie apart from its low ones.
struct SplitBits {
    Bits low = {};
    Bits high = {};
};

/// The defaults of the traits. Each type adds `Quad(chunk, quad)`, for the chunks of 32 weights in its block.
template <Mki::TensorFormat Format> struct GgufTraits {
    static constexpr Mki::TensorFormat kFormat = Format;
    static constexpr int kScaleAt = 0;
    static constexpr int kMinimumAt = 2;
    static constexpr uint32_t kCodeFlip = 0; ///< The bits that turn a signed code into an unsigned one.
    static constexpr int kSubScaleZero = 0;

    static constexpr SplitBits SubScale(int /*index*/) { return {}; }
    static constexpr SplitBits SubMinimum(int /*index*/) { return {}; }

    /// Sixteen bytes, whose low halves are the first 16 weights and whose high halves are the others.
    static constexpr Bits Nibbles(int start, int quad) { return {start + quad % 4 * 4, quad / 4 * 4, 4}; }
};

} // namespace AsdOps::Quant
