#pragma once

// The GGUF types with blocks of 32 weights.

#include "kernels/shared/quant/formats/gguf_block.h"

namespace AsdOps::Quant {

struct GgufQ8 : GgufTraits<Mki::TENSOR_FORMAT_Q8_0> {
    static constexpr uint32_t kCodeFlip = 0x80808080;
    static constexpr SplitBits Quad(int /*chunk*/, int quad) { return {{2 + 4 * quad, 0, 8}}; }
};

/// Q4_0, Q4_1, IQ4_NL and MXFP4, whose codes follow `Header` bytes of scale and minimum.
template <Mki::TensorFormat Format, int Header> struct GgufQ4 : GgufTraits<Format> {
    static constexpr SplitBits Quad(int /*chunk*/, int quad) { return {GgufQ4::Nibbles(Header, quad)}; }
};

/// Q5_0 and Q5_1, in which a word with the top bit of each code comes before the rest.
template <Mki::TensorFormat Format, int Header> struct GgufQ5 : GgufTraits<Format> {
    static constexpr SplitBits Quad(int /*chunk*/, int quad)
    {
        return {GgufQ5::Nibbles(Header + 4, quad), {Header + quad / 2, quad % 2 * 4, 1, true}};
    }
};

} // namespace AsdOps::Quant
