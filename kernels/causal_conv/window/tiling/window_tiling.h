#pragma once

#include "asdops/params/causal_conv.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/state_slots/state_slots.h"

namespace AsdOps::CausalConvOp {
using namespace StateSlots;

enum Input : uint8_t { X, WEIGHT, BIAS, STATE };

/// A GPU thread keeps a window in registers.
inline constexpr int kMaxWidth = 16;

inline constexpr SlotErrors kConvErrors = MKI_SLOT_ERRORS("CausalConvOperation");

/// Channels are independent, so vectors and threads run along them, and each slides a window along its tokens.
struct CausalConvTilingData {
    /// A CPU has this many channels of so many tokens in L1 at a time.
    static constexpr int64_t kBlockChannels = 512;
    static constexpr int64_t kBlockTokens = 8;
    /// A GPU thread takes this many tokens of one channel.
    static constexpr int kRunTokens = 8;

    SlotTiling slots = {};
    int64_t channels = 0;
    int64_t width = 0;
    WorkSplit split = {}; ///< CPU tasks divide the sequences of each block of channels.
    int64_t tasksAt = 0;
    LaunchShape convolve = {};
    LaunchShape storeStates = {};

    /// A task's scratch has the bias, the weights, the inputs before a block, and the block.
    int64_t TaskFloats() const { return (2 * width + kBlockTokens) * kBlockChannels; }
};
MKI_FIELDS(CausalConvTilingData, slots, channels, width, split, tasksAt, convolve, storeStates);

struct ConvCall {
    Slots slots;
    int64_t channels;
    int width;
    bool silu;
    TensorView x;
    TensorView weight;
    TensorView bias;
    TensorView y;

    static ConvCall Of(const Mki::KernelArgs &args);
};

Mki::Status CausalConvTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status CausalConvOnCpu(const Mki::KernelArgs &args);
Mki::Status CausalConvOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::CausalConvOp
