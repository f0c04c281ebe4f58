#pragma once

// The GGUF types with blocks of 256 weights, in which each 16 or 32 have a small integer scale of their own.

#include "kernels/shared/quant/formats/gguf_block.h"

namespace AsdOps::Quant {

/// Q4_K and Q5_K. Twelve bytes hold eight scales and eight minimums of 6 bits, and two chunks share 32 bytes of codes.
template <Mki::TensorFormat Format, int TopBits> struct GgufQ4K : GgufTraits<Format> {
    static constexpr SplitBits SubScale(int i)
    {
        return i < 4 ? SplitBits{{4 + i, 0, 6}} : SplitBits{{8 + i, 0, 4}, {i, 6, 2}};
    }
    static constexpr SplitBits SubMinimum(int i)
    {
        return i < 4 ? SplitBits{{8 + i, 0, 6}} : SplitBits{{8 + i, 4, 4}, {4 + i, 6, 2}};
    }
    static constexpr SplitBits Quad(int chunk, int quad)
    {
        return {{16 + 32 * TopBits + chunk / 2 * 32 + 4 * quad, chunk % 2 * 4, 4}, {16 + 4 * quad, chunk, TopBits}};
    }
};

struct GgufQ6K : GgufTraits<Mki::TENSOR_FORMAT_Q6_K> {
    static constexpr int kScaleAt = 208;
    static constexpr SplitBits SubScale(int i) { return {{192 + i, 0, 8}}; }
    static constexpr SplitBits Quad(int chunk, int quad)
    {
        return {{chunk / 4 * 64 + chunk % 2 * 32 + 4 * quad, chunk % 4 / 2 * 4, 4},
                {128 + chunk / 4 * 32 + 4 * quad, chunk % 4 * 2, 2}};
    }
};

struct GgufIq4Xs : GgufTraits<Mki::TENSOR_FORMAT_IQ4_XS> {
    static constexpr int kSubScaleZero = 32;
    static constexpr SplitBits SubScale(int i) { return {{4 + i / 2, i % 2 * 4, 4}, {2 + i / 4, i % 4 * 2, 2}}; }
    static constexpr SplitBits Quad(int chunk, int quad) { return {Nibbles(8 + 16 * chunk, quad)}; }
};

} // namespace AsdOps::Quant
