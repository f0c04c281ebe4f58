// The results of all tokens come first, and then the states, since a sequence may write the slot that it reads.
#include "kernels/causal_conv/window/tiling/window_tiling.h"
#include "kernels/common/activations.h"
#include "kernels/common/cuda/any_float.cuh"
#include "kernels/common/cuda/packet.cuh"

namespace AsdOps::CausalConvOp {
using namespace Mki;
namespace {

// The last inputs of one channel, newest first, so that a narrower convolution uses the first few.
template <int Width> struct Window {
    float inputs[Width] = {};

    // The inputs before a token.
    __device__ static Window Before(const ConvCall &call, int64_t sequence, int64_t token, int64_t channel)
    {
        const Slots &slots = call.slots;
        const int64_t own = token - slots.spans[sequence].first;
        const int64_t slot = slots.readSlots.Index(sequence);
        Window window;
#pragma unroll
        for (int age = 0; age + 1 < Width; ++age) {
            if (age + 1 < call.width && age < own) {
                window.inputs[age] = LoadFloat(call.x, call.x.Offset(token - 1 - age, channel));
            } else if (age + 1 < call.width && slot >= 0) {
                window.inputs[age] =
                    LoadFloat(slots.state, slots.state.Offset(slot, call.width - 2 - (age - own), channel));
            }
        }
        return window;
    }

    __device__ void Push(float input)
    {
#pragma unroll
        for (int age = Width - 1; age > 0; --age) {
            inputs[age] = inputs[age - 1];
        }
        inputs[0] = input;
    }
};

template <int Width> __global__ void __launch_bounds__(256, 1) ConvolveKernel(const __grid_constant__ ConvCall call)
{
    constexpr int kRun = CausalConvTilingData::kRunTokens;
    const Slots &slots = call.slots;
    for (int64_t i = GridThread(); i < CeilDiv(slots.tokens, kRun) * call.channels; i += GridThreads()) {
        const int64_t first = i / call.channels * kRun;
        const int64_t channel = i % call.channels;
        const float bias = call.bias.IsPresent() ? LoadFloat(call.bias, call.bias.Offset(channel)) : 0;
        float weights[Width];
#pragma unroll
        for (int age = 0; age < Width; ++age) {
            weights[age] =
                age < call.width ? LoadFloat(call.weight, call.weight.Offset(channel, call.width - 1 - age)) : 0;
        }
        Window<Width> window;
        int64_t previous = -1;
#pragma unroll 1
        for (int64_t token = first; token < min(first + kRun, slots.tokens); ++token) {
            const int64_t sequence = slots.sequenceOf[token];
            float sum = 0;
            if (sequence >= 0) {
                window = sequence != previous ? Window<Width>::Before(call, sequence, token, channel) : window;
                window.Push(LoadFloat(call.x, call.x.Offset(token, channel)));
                sum = bias;
#pragma unroll
                for (int age = Width - 1; age >= 0; --age) {
                    sum = age < call.width ? fmaf(weights[age], window.inputs[age], sum) : sum;
                }
            }
            previous = sequence;
            StoreFloat(call.y, call.y.Offset(token, channel), call.silu ? Fn::Silu::Apply(sum) : sum);
        }
    }
}

template <int Width> __global__ void __launch_bounds__(256, 1) StoreStatesKernel(const __grid_constant__ ConvCall call)
{
    const Slots &slots = call.slots;
    for (int64_t i = GridThread(); i < slots.sequences * call.channels; i += GridThreads()) {
        const int64_t sequence = i / call.channels;
        const int64_t channel = i % call.channels;
        const auto [first, end] = slots.spans[sequence];
        Window<Width> window;
#pragma unroll 1
        for (int64_t token = first; token < end; ++token) {
            // The first tokens slide the old state along, before any store changes it. Later ones need only x.
            const int64_t slot = slots.writeSlots.Index(token);
            if (token == first || (slot >= 0 && token - first >= call.width)) {
                window = Window<Width>::Before(call, sequence, token, channel);
            }
            if (slot >= 0 || token - first < call.width) {
                window.Push(LoadFloat(call.x, call.x.Offset(token, channel)));
            }
#pragma unroll
            for (int age = 0; age + 1 < Width; ++age) {
                if (slot >= 0 && age + 1 < call.width) {
                    StoreFloat(slots.state, slots.state.Offset(slot, call.width - 2 - age, channel),
                               window.inputs[age]);
                }
            }
        }
    }
}

} // namespace

Status CausalConvOnCuda(const KernelArgs &args)
{
    constexpr int kUsualWidth = 4;
    const auto &tiling = args.Tiling<CausalConvTilingData>();
    const auto call = ConvCall::Of(args);
    const bool isNarrow = call.width <= kUsualWidth;
    MKI_RETURN_IF_ERROR(PrepareSlotsOnCuda(args, call.slots));
    MKI_RETURN_IF_ERROR(
        Launch(isNarrow ? ConvolveKernel<kUsualWidth> : ConvolveKernel<kMaxWidth>, tiling.convolve, args, call));
    return Launch(isNarrow ? StoreStatesKernel<kUsualWidth> : StoreStatesKernel<kMaxWidth>, tiling.storeStates, args,
                  call);
}

} // namespace AsdOps::CausalConvOp
