#include <algorithm>
#include <cstring>

#include "kernels/causal_conv/window/tiling/window_tiling.h"
#include "kernels/common/cpu/prefetch.h"
#include "kernels/shared/gemm/cpu/float_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/causal_conv/window/window_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::CausalConvOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

constexpr int64_t kStride = CausalConvTilingData::kBlockChannels;
constexpr int64_t kBlockTokens = CausalConvTilingData::kBlockTokens;

// Works on float32 rows of one block of channels.
class ChannelBlock {
public:
    ChannelBlock(const ConvCall &call, int64_t first, float *scratch)
        : call_(call), first_(first), count_(std::min(kStride, call.channels - first)), history_(call.width - 1),
          bias_(scratch), weights_(bias_ + kStride), window_(weights_ + call.width * kStride)
    {
        std::fill_n(bias_, call.bias.IsPresent() ? 0 : kStride, 0.0F);
        Gemm::WidenRows({call.bias, call.bias.Offset(first), {0, call.bias.strides[0]}, 1, count_}, bias_, 0);
        Gemm::WidenRows({call.weight,
                         call.weight.Offset(first),
                         {call.weight.strides[1], call.weight.strides[0]},
                         call.width,
                         count_},
                        weights_, kStride);
    }

    void Convolve(int64_t sequence) const
    {
        const Slots &slots = call_.slots;
        const auto [first, end] = slots.spans[sequence];
        if (first >= end) {
            return;
        }
        if (const int64_t slot = slots.readSlots.Index(sequence); slot >= 0) {
            Gemm::WidenRows(State(slot), window_, kStride);
        } else {
            std::fill_n(window_, history_ * kStride, 0.0F);
        }
        for (int64_t token = first; token < end; token += kBlockTokens) {
            const int64_t tokens = std::min(kBlockTokens, end - token);
            if (token != first) {
                std::memmove(window_, window_ + kBlockTokens * kStride, history_ * kStride * sizeof(float));
            }
            Gemm::WidenRows(Tokens(call_.x, token, tokens), window_ + history_ * kStride, kStride);
            for (int64_t i = 0; i < tokens; ++i) {
                const int64_t later = std::min(token + i + kBlockTokens, end - 1);
                ConvolveToken(window_ + i * kStride, RowOf(call_.x, later), RowOf(call_.y, later));
                if (const int64_t slot = slots.writeSlots.Index(token + i); slot >= 0) {
                    Gemm::NarrowRows(window_ + (i + 1) * kStride, kStride, State(slot));
                }
            }
            Gemm::NarrowRows(window_, kStride, Tokens(call_.y, token, tokens));
        }
    }

private:
    /// A token's channels in this block.
    struct Row {
        const std::byte *start;
        int64_t channelBytes;
    };

    Row RowOf(const TensorView &view, int64_t token) const
    {
        const int64_t bytes = Mki::ElementSize(view.dtype);
        return {view.data + view.Offset(token, first_) * bytes, count_ > 1 ? view.strides[1] * bytes : 0};
    }
    Gemm::FloatMatrix Tokens(const TensorView &view, int64_t token, int64_t count) const
    {
        return {view, view.Offset(token, first_), {view.strides[0], view.strides[1]}, count, count_};
    }
    Gemm::FloatMatrix State(int64_t slot) const
    {
        const TensorView &state = call_.slots.state;
        return {state, state.Offset(slot, 0, first_), {state.strides[1], state.strides[2]}, history_, count_};
    }

    // The result replaces the oldest input, which no later token needs. Tokens lie too far apart for the hardware to
    // prefetch the next block's.
    HWY_INLINE void ConvolveToken(float *inputs, Row laterX, Row laterY) const
    {
        const hn::ScalableTag<float> d;
        const int64_t end = call_.width * kStride;
        for (int64_t channel = 0; channel < count_; channel += kLaneCount<decltype(d)>) {
            Prefetch<Cache::L2>(laterX.start, channel * laterX.channelBytes);
            Prefetch<Cache::L2>(laterY.start, channel * laterY.channelBytes);
            auto sum = hn::Load(d, bias_ + channel);
            for (int64_t at = channel; at < end; at += kStride) {
                sum = hn::MulAdd(hn::Load(d, weights_ + at), hn::Load(d, inputs + at), sum);
            }
            hn::Store(call_.silu ? Apply(On<Fn::Silu>(), sum) : sum, d, inputs + channel);
        }
    }

    const ConvCall &call_;
    int64_t first_;
    int64_t count_;
    int64_t history_;
    float *bias_;
    float *weights_;
    float *window_;
};

void ConvolveItems(const ConvCall &call, int64_t begin, int64_t end, float *scratch)
{
    const int64_t sequences = call.slots.sequences;
    for (int64_t item = begin; item < end;) {
        const ChannelBlock block(call, item / sequences * kStride, scratch);
        for (const int64_t blockEnd = std::min(end, (item / sequences + 1) * sequences); item < blockEnd; ++item) {
            block.Convolve(item % sequences);
        }
    }
}

} // namespace
} // namespace AsdOps::CausalConvOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::CausalConvOp {

HWY_EXPORT(ConvolveItems);

Mki::Status CausalConvOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<CausalConvTilingData>();
    const auto call = ConvCall::Of(args);
    Mki::Status status = PrepareSlotsOnCpu(args, call.slots);
    for (int64_t token = 0; token < call.slots.tokens; ++token) {
        if (call.slots.sequenceOf[token] < 0) {
            Gemm::ZeroRows({call.y, call.y.Offset(token), {0, call.y.strides[1]}, 1, call.channels});
        }
    }
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        float *scratch =
            ScratchPart<float>(args, tiling.tasksAt) + begin / tiling.split.itemsPerTask * tiling.TaskFloats();
        HWY_DYNAMIC_DISPATCH(ConvolveItems)(call, begin, end, scratch);
    });
    return status;
}

} // namespace AsdOps::CausalConvOp
#endif
