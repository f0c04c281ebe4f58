#pragma once

// Drawing from a row whose leaves have been summed. The CPU and the GPU run this same code.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/common/scratch.h"
#include "kernels/multinomial/multinomial/tiling/multinomial_tiling.h"
#include "mki/data_error.h"

namespace AsdOps::MultinomialOp {

inline constexpr Mki::DataErrorKind kUnusableWeight = {
    Mki::ErrorCode::INVALID_ARGUMENT, "MultinomialOperation: weight {1} of row {0} is negative, NaN or infinite"};
inline constexpr Mki::DataErrorKind kTooFewWeights = {
    Mki::ErrorCode::INVALID_ARGUMENT, "MultinomialOperation: row {0} has {1} positive weights, needs at least {2}"};

/// The memory of a launch.
template <class T> struct SamplerMemory {
    const T *weights;
    const int64_t *rng;
    int64_t *out;
    double *trees;
    uint32_t *drawn;
    // Passed in, because GPU code cannot take the address of a host variable.
    const Mki::DataErrorKind *unusableWeight = &kUnusableWeight;
    const Mki::DataErrorKind *tooFewWeights = &kTooFewWeights;

    static SamplerMemory Of(const Mki::KernelArgs &args)
    {
        return {args.In<T>(MultinomialTilingData::WEIGHTS), args.In<int64_t>(MultinomialTilingData::RNG),
                args.Out<int64_t>(0), ScratchPart<double>(args),
                ScratchPart<uint32_t>(args, args.Tiling<MultinomialTilingData>().drawnAt)};
    }
};

/// Node 1 of the tree is the row's total, and node n is the sum of nodes 2n and 2n + 1. A leaf with a negative weight
/// has been given the sum NaN, so the total is finite exactly if every weight is usable.
template <class T> class RowSampler {
public:
    MKI_HOST_DEVICE RowSampler(const MultinomialTilingData &tiling, const SamplerMemory<T> &memory, int64_t row)
        : tiling_(tiling), memory_(memory), row_(row), tree_(memory.trees + row * 2 * tiling.treeLeaves),
          drawn_(memory.drawn + row * tiling.drawnWords)
    {
    }

    MKI_HOST_DEVICE const T *Weights(int64_t first) const
    {
        return memory_.weights + row_ * tiling_.weightRowStride + first * tiling_.weightStride;
    }
    MKI_HOST_DEVICE void SetLeaf(int64_t leaf, double sum) const { tree_[tiling_.treeLeaves + leaf] = sum; }
    MKI_HOST_DEVICE void SumChildren(int64_t node) const { tree_[node] = tree_[2 * node] + tree_[2 * node + 1]; }

    /// Worker `worker` of `workers` does its part of clearing the leaves past the row's end and the drawn bits.
    MKI_HOST_DEVICE void Clear(int64_t worker, int64_t workers) const
    {
        for (int64_t leaf = tiling_.leaves + worker; leaf < tiling_.treeLeaves; leaf += workers) {
            SetLeaf(leaf, 0);
        }
        for (int64_t word = worker; word < tiling_.drawnWords; word += workers) {
            drawn_[word] = 0;
        }
    }

    MKI_HOST_DEVICE void DrawWithReplacement(int64_t sample) const { Out(sample) = CanDraw() ? Draw(sample) : -1; }

    MKI_HOST_DEVICE void DrawAllWithoutReplacement() const
    {
        int64_t sample = 0;
        for (; sample < tiling_.samples && CanDraw(); ++sample) {
            Remove(Out(sample) = Draw(sample));
        }
        if (sample < tiling_.samples) {
            for (sample = 0; sample < tiling_.samples; ++sample) {
                Out(sample) = -1;
            }
        }
    }

    /// This is valid once the first sample has been written.
    MKI_HOST_DEVICE bool HasFailed() const { return Out(0) < 0; }

    MKI_HOST_DEVICE Mki::DataError WhyFailed() const
    {
        int64_t positive = 0;
        for (int64_t index = 0; index < tiling_.weights; ++index) {
            const auto weight = static_cast<float>(*Weights(index));
            if (std::isnan(weight) || std::isinf(weight) || weight < 0) {
                return {memory_.unusableWeight, {row_, index}};
            }
            positive += weight > 0 ? 1 : 0;
        }
        return {memory_.tooFewWeights, {row_, positive, tiling_.replacement ? 1 : tiling_.samples}};
    }

private:
    MKI_HOST_DEVICE int64_t &Out(int64_t sample) const
    {
        return memory_.out[row_ * tiling_.outRowStride + sample * tiling_.outStride];
    }
    MKI_HOST_DEVICE bool CanDraw() const { return tree_[1] > 0 && !std::isinf(tree_[1]); }
    MKI_HOST_DEVICE int64_t LeafEnd(int64_t leaf) const
    {
        return std::min((leaf + 1) * tiling_.leafWeights, tiling_.weights);
    }

    MKI_HOST_DEVICE double Weight(int64_t index) const
    {
        const bool isDrawn = !tiling_.replacement && (drawn_[index / 32] >> (index % 32) & 1) != 0;
        return isDrawn ? 0 : static_cast<float>(*Weights(index));
    }

    // Rounding can leave the target past the last positive weight, so neither search ever steps onto a zero.
    MKI_HOST_DEVICE int64_t Draw(int64_t sample) const
    {
        double target = tiling_.streams.OfRow(memory_.rng, row_).Uniform(sample) * tree_[1];
        int64_t node = 1;
        while (node < tiling_.treeLeaves) {
            const double left = tree_[2 * node];
            const bool goesRight = (target >= left) & (tree_[2 * node + 1] > 0); // no branch could be predicted
            target -= left * goesRight;
            node = 2 * node + goesRight;
        }
        const int64_t leaf = node - tiling_.treeLeaves;
        int64_t chosen = 0;
        // Walking all of a short row is faster than a mispredicted branch at the end of the walk.
        const double end = tiling_.weights <= 8 ? -HUGE_VAL : 0;
        for (int64_t index = leaf * tiling_.leafWeights; index < LeafEnd(leaf) && target >= end; ++index) {
            const double weight = Weight(index);
            chosen += (index - chosen) * static_cast<int64_t>((weight > 0) & (target >= 0));
            target -= weight;
        }
        return chosen;
    }

    // The sums are computed again rather than decreased, because subtracting a large weight would leave its rounding
    // error to be drawn.
    MKI_HOST_DEVICE void Remove(int64_t drawn) const
    {
        drawn_[drawn / 32] |= 1U << (drawn % 32);
        const int64_t leaf = drawn / tiling_.leafWeights;
        double sum = 0;
        for (int64_t index = leaf * tiling_.leafWeights; index < LeafEnd(leaf); ++index) {
            sum += Weight(index);
        }
        SetLeaf(leaf, sum);
        for (int64_t node = (tiling_.treeLeaves + leaf) / 2; node > 0; node /= 2) {
            SumChildren(node);
        }
    }

    const MultinomialTilingData &tiling_;
    const SamplerMemory<T> &memory_;
    int64_t row_;
    double *tree_;
    uint32_t *drawn_;
};

} // namespace AsdOps::MultinomialOp
