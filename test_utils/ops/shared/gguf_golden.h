#pragma once

// What the blocks of each GGUF type stand for, written apart from the kernels' tables of bits.

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::GgufGoldens {

/// Splits integers into fields of `bits`, lowest first. Each `run` of them gives all its first fields, then its second.
inline at::Tensor SplitFields(const at::Tensor &words, int64_t bits, int64_t run = 1)
{
    const at::Tensor shifts = at::arange(0, 8 * words.element_size(), bits).unsqueeze(1);
    const at::Tensor runs = words.to(at::kLong).unflatten(-1, {words.size(-1) / run, 1, run});
    return (runs.bitwise_right_shift(shifts) & ((1 << bits) - 1)).flatten(-3);
}

/// Float4 E2M1 times 2 to the power of a byte less 127.
inline at::Tensor DecodeMxfp4(const at::Tensor &codes, const at::Tensor &exponents)
{
    const at::Tensor magnitudes = at::tensor({0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0}, at::kDouble).take(codes & 7);
    return (magnitudes.where(codes < 8, -magnitudes) * (exponents.to(at::kDouble) - 127).exp2()).to(at::kFloat);
}

/// Blocks along the last axis.
class Blocks {
public:
    explicit Blocks(at::Tensor bytes) : bytes_(std::move(bytes)) {}

    at::Tensor Decode(TensorFormat format) const
    {
        switch (format) {
        case TENSOR_FORMAT_Q8_0: return Half(0) * Signed(2, 32);
        case TENSOR_FORMAT_Q4_0: return Half(0) * (Fields(2, 16, 4, 16) - 8);
        case TENSOR_FORMAT_Q4_1: return Half(0) * Fields(4, 16, 4, 16) + Half(2);
        case TENSOR_FORMAT_Q5_0: return Half(0) * (Fields(6, 16, 4, 16) + 16 * Fields(2, 4, 1) - 16);
        case TENSOR_FORMAT_Q5_1: return Half(0) * (Fields(8, 16, 4, 16) + 16 * Fields(4, 4, 1)) + Half(2);
        case TENSOR_FORMAT_Q4_K: return WithSixBitScales(Fields(16, 128, 4, 32));
        case TENSOR_FORMAT_Q5_K: return WithSixBitScales(Fields(48, 128, 4, 32) + 16 * Fields(16, 32, 1, 32));
        case TENSOR_FORMAT_Q6_K:
            return Spread(Half(208) * Signed(192, 16), 16) * (Fields(0, 128, 4, 64) + 16 * Fields(128, 64, 2, 32) - 32);
        case TENSOR_FORMAT_IQ4_NL: return Half(0) * Uneven(Fields(2, 16, 4, 16));
        case TENSOR_FORMAT_IQ4_XS:
            return Spread(Half(0) * (Fields(4, 4, 4) + 16 * Fields(2, 2, 2) - 32), 32) * Uneven(Fields(8, 128, 4, 16));
        default: return DecodeMxfp4(Fields(1, 16, 4, 16), Fields(0, 1, 8));
        }
    }

private:
    at::Tensor Copy(int64_t at, int64_t count) const
    {
        return bytes_.narrow(-1, at, count).clone(at::MemoryFormat::Contiguous);
    }
    at::Tensor Half(int64_t at) const { return Copy(at, 2).view(at::kHalf).to(at::kFloat); }
    at::Tensor Signed(int64_t at, int64_t count) const { return Copy(at, count).view(at::kChar); }
    at::Tensor Fields(int64_t at, int64_t count, int64_t bits, int64_t run = 1) const
    {
        return SplitFields(Copy(at, count), bits, run);
    }
    static at::Tensor Spread(const at::Tensor &scales, int64_t weights)
    {
        return scales.repeat_interleave(weights, -1);
    }
    static at::Tensor Uneven(const at::Tensor &codes)
    {
        return at::tensor({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}, at::kInt)
            .take(codes);
    }

    at::Tensor WithSixBitScales(const at::Tensor &codes) const
    {
        const at::Tensor lowHalves = Fields(12, 4, 4, 4);
        const auto sixBits = [&](int64_t which) {
            const at::Tensor first = Fields(4 + 4 * which, 4, 8);
            return at::cat({first & 63, lowHalves.narrow(-1, 4 * which, 4) + 16 * first.bitwise_right_shift(6)}, -1);
        };
        return Spread(Half(0) * sixBits(0), 32) * codes - Spread(Half(2) * sixBits(1), 32);
    }

    at::Tensor bytes_;
};

/// The float32 weights of rows of bytes.
inline at::Tensor DecodeGguf(const at::Tensor &rows, TensorFormat format)
{
    const int64_t bytes = InfoOf(format).gguf.bytes;
    return Blocks(rows.unflatten(-1, {rows.size(-1) / bytes, bytes})).Decode(format).flatten(-2);
}

} // namespace Mki::Test::GgufGoldens
