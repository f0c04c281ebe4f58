#pragma once

// What lets an output head bear 8 bits. Many models end in a few huge activations, which meet columns of the head that
// are nearly equal for all tokens. Rounded in one group with the others, the activations drown their neighbours, and
// the columns' rounding errors are multiplied by them. Two exact changes take both away:
//
//     logits = x · Wᵀ = (x / scale) · ((W − centre) × scale)ᵀ + x · centre
//
// Dividing x is folded into the last norm, as in SmoothQuant, and `x · centre` is one unquantised row.

#include <span>
#include <vector>

namespace Llm {

/// Each has an element for every column of the head.
struct HeadBalance {
    std::vector<float> centre; ///< With the digits of a bfloat16, so that any dtype holds it.
    std::vector<float> scale;  ///< Powers of two from 1, so that dividing by them rounds nothing.
};

/// `rows` are some of the head's. The last norm's `gain` stands for the size of each activation.
HeadBalance BalanceHead(std::span<const float> rows, std::span<const float> gain);

} // namespace Llm
