#include "tests/host_runner/runner/tensor_cores.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/common/cuda/mma_lanes.h"
#include "mki/utils/fp16/fp16_t.h"
#include "tests/host_runner/runner/block.h"

namespace Mki::HostRunner {
namespace {

using AsdOps::kMmaElements;
using AsdOps::kMmaSide;
using Lanes = std::array<void *, kWarpSize>;

// On the stack of each lane. This file is built for speed, but `memcpy` still checks the accesses to shared memory.
struct Load {
    uint16_t run[kMmaElements];
    uint16_t loaded[kMmaElements];
};

struct Product {
    uint16_t left[kMmaElements];
    uint16_t right[kMmaElements];
    float sums[kMmaElements];
};

template <bool Transposes> void LoadInWarp(const Lanes &lanes)
{
    for (int lane = 0; lane < kWarpSize; ++lane) {
        for (int i = 0; i < kMmaElements; ++i) {
            const auto [from, column] = AsdOps::PlaceInLoadedRuns(lane, i, Transposes);
            static_cast<Load *>(lanes[lane])->loaded[i] = static_cast<const Load *>(lanes[from])->run[column];
        }
    }
}

template <class T> void MultiplyInWarp(const Lanes &lanes)
{
    double left[kMmaSide][kMmaSide];
    double right[kMmaSide][kMmaSide];
    for (int lane = 0; lane < kWarpSize; ++lane) {
        const auto &own = *static_cast<const Product *>(lanes[lane]);
        for (int i = 0; i < kMmaElements; ++i) {
            const AsdOps::MmaPlace inLeft = AsdOps::PlaceInSums(lane, i);
            const AsdOps::MmaPlace inRight = AsdOps::PlaceInRight(lane, i);
            left[inLeft.row][inLeft.column] = static_cast<float>(std::bit_cast<T>(own.left[i]));
            right[inRight.row][inRight.column] = static_cast<float>(std::bit_cast<T>(own.right[i]));
        }
    }
    double products[kMmaSide][kMmaSide] = {};
    for (int row = 0; row < kMmaSide; ++row) {
        for (int term = 0; term < kMmaSide; ++term) {
            for (int column = 0; column < kMmaSide; ++column) {
                products[row][column] += left[row][term] * right[term][column];
            }
        }
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
        for (int i = 0; i < kMmaElements; ++i) {
            float &sum = static_cast<Product *>(lanes[lane])->sums[i];
            const auto [row, column] = AsdOps::PlaceInSums(lane, i);
            const double exact = sum + products[row][column];
            sum = static_cast<float>(exact);
            const bool wentOutwards = std::isfinite(sum) && std::fabs(sum) > std::fabs(exact);
            sum = std::bit_cast<float>(std::bit_cast<uint32_t>(sum) - (wentOutwards ? 1 : 0));
        }
    }
}

} // namespace

void LoadMatrices(uint32_t (&pairs)[4], const void *run, bool transposes)
{
    if (reinterpret_cast<uintptr_t>(run) % sizeof(Load::run) != 0) {
        Trap("gives ldmatrix a misaligned address");
    }
    Load load = {};
    std::memcpy(load.run, run, sizeof(load.run));
    RunTogether(transposes ? LoadInWarp<true> : LoadInWarp<false>, &load);
    std::memcpy(pairs, load.loaded, sizeof(pairs));
}

void MultiplyMatrices(const uint32_t (&left)[4], const uint32_t (&right)[4], float (&sums)[8], bool isFloat16)
{
    Product product;
    std::memcpy(product.left, left, sizeof(left));
    std::memcpy(product.right, right, sizeof(right));
    std::memcpy(product.sums, sums, sizeof(sums));
    RunTogether(isFloat16 ? MultiplyInWarp<fp16_t> : MultiplyInWarp<bf16_t>, &product);
    std::memcpy(sums, product.sums, sizeof(sums));
}

} // namespace Mki::HostRunner
