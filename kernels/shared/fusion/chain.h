#pragma once

// Several pointwise functions in one pass over memory. Programs fuse their nodes into it; the registry does not list
// it. Each step rounds to its own dtype, so the result has the bits of the separate calls.

#include <array>
#include <cstdint>

#include "asdops/params/activation.h"
#include "asdops/params/elewise.h"
#include "kernels/common/packet_walk.h"
#include "kernels/common/work_split.h"
#include "mki/operation.h"

namespace AsdOps::Fusion {

// These limits are what `Dims` and `LaunchParam` hold without allocating.
inline constexpr size_t kMaxChainSteps = Mki::kMaxRank;
inline constexpr size_t kMaxChainInputs = 6;

/// One function from floats to floats. An operand is an input of the chain, or the result of the step before.
struct ChainStep {
    static constexpr int16_t kPrevious = -1;
    static constexpr int16_t kNone = -2;

    OpParam::Elewise::ElewiseType elewise = OpParam::Elewise::ELEWISE_UNDEFINED;
    OpParam::Activation::ActivationType activation = OpParam::Activation::ACTIVATION_UNDEFINED;
    Mki::TensorDType from = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType to = Mki::TENSOR_DTYPE_UNDEFINED;
    int16_t first = kNone;
    int16_t second = kNone;

    friend bool operator==(const ChainStep &, const ChainStep &) = default;
};
MKI_FIELDS(ChainStep, elewise, activation, from, to, first, second);

/// `x… → y`. The inputs broadcast against each other, and y is row-major.
struct Chain {
    Mki::Dims steps = {}; ///< The bits of each `ChainStep`.
};
MKI_FIELDS(Chain, steps);

struct ChainTiling {
    std::array<ChainStep, kMaxChainSteps> steps = {};
    int64_t stepCount = 0;
    Extents dims = {}; ///< Collapsed. The last axis makes the columns.
    std::array<Extents, kMaxChainInputs> strides = {};
    WorkSplit split = {};
    bool nonTemporalStores = false;
    PacketWalk walk = {};
};
MKI_FIELDS(ChainTiling, steps, stepCount, dims, strides, split, nonTemporalStores, walk);

/// A GPU thread keeps this many floats in registers from step to step.
inline constexpr int kChainPacketElements = 4;

const Mki::Operation &ChainOperation();

Mki::Status ChainOnCpu(const Mki::KernelArgs &args);
Mki::Status ChainOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::Fusion
