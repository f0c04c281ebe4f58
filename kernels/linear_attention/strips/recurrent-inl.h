// Linear attention token by token. A decode reads its state from the slot and writes it back there, with no copy. Each
// sum is added in order in one lane, so its bits depend on nothing else.

#if defined(MKI_LINEAR_ATTENTION_RECURRENT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_LINEAR_ATTENTION_RECURRENT_INL_H
#undef MKI_LINEAR_ATTENTION_RECURRENT_INL_H
#else
#define MKI_LINEAR_ATTENTION_RECURRENT_INL_H
#endif

#include "kernels/linear_attention/strips/strip-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE {

struct StateRows {
    float *data;
    int64_t stride;
};

/// One token, for some vectors of columns.
template <int64_t Vectors>
void StepColumns(const Strip &strip, int64_t token, int64_t column, StateRows from, StateRows to)
{
    const FloatLanes d;
    const int64_t rows = strip.call.tiling.keySize;
    const int64_t decayStride = strip.call.tiling.hasDecayForEachRow ? 1 : 0;
    const float *decays = strip.Decays(token);
    const float *key = strip.Key(token);
    const float *query = strip.Query(token);
    const auto forEachVector = [](const auto &visit) HWY_ATTR {
#pragma GCC unroll 8
        for (int64_t i = 0; i < Vectors; ++i) {
            visit(i, i * kFloatLanes);
        }
    };
    FloatVector sums[Vectors];
    FloatVector updates[Vectors];
    forEachVector([&](int64_t i, int64_t) HWY_ATTR { sums[i] = hn::Zero(d); });
    for (int64_t row = 0, end = strip.call.delta ? rows : 0; row < end; ++row) {
        const FloatVector factor = hn::Set(d, decays[row * decayStride] * key[row]);
        const float *old = from.data + row * from.stride + column;
        forEachVector([&](int64_t i, int64_t at)
                          HWY_ATTR { sums[i] = hn::MulAdd(factor, hn::LoadU(d, old + at), sums[i]); });
    }
    const FloatVector beta = hn::Set(d, strip.Beta(token));
    forEachVector([&](int64_t i, int64_t at) HWY_ATTR {
        updates[i] =
            hn::Mul(beta, hn::Sub(hn::Load(d, strip.scratch.values + token * kColumns + column + at), sums[i]));
        sums[i] = hn::Zero(d);
    });
    for (int64_t row = 0; row < rows; ++row) {
        const FloatVector decay = hn::Set(d, decays[row * decayStride]);
        const FloatVector ofKey = hn::Set(d, key[row]);
        const FloatVector ofQuery = hn::Set(d, query[row]);
        const float *old = from.data + row * from.stride + column;
        float *next = to.data + row * to.stride + column;
        forEachVector([&](int64_t i, int64_t at) HWY_ATTR {
            const FloatVector state = hn::MulAdd(ofKey, updates[i], hn::Mul(decay, hn::LoadU(d, old + at)));
            hn::StoreU(state, d, next + at);
            sums[i] = hn::MulAdd(ofQuery, state, sums[i]);
        });
    }
    forEachVector([&](int64_t i, int64_t at)
                      HWY_ATTR { hn::Store(sums[i], d, strip.scratch.results + token * kColumns + column + at); });
}

inline void StepToken(const Strip &strip, int64_t token, StateRows from, StateRows to)
{
    constexpr int64_t kWide = 2 * kRegisterVectors;
    const int64_t end = RoundUp(strip.columns, kFloatLanes);
    int64_t column = 0;
    for (; column + kWide * kFloatLanes <= end; column += kWide * kFloatLanes) {
        StepColumns<kWide>(strip, token, column, from, to);
    }
    for (; column + kRegisterColumns <= end; column += kRegisterColumns) {
        StepColumns<kRegisterVectors>(strip, token, column, from, to);
    }
    for (; column < end; column += kFloatLanes) {
        StepColumns<1>(strip, token, column, from, to);
    }
}

inline void RunTokenByToken(Strip &strip, TokenSpan span)
{
    const TensorView &slots = strip.call.slots.state;
    const int64_t rows = strip.call.tiling.keySize;
    const bool isDirect = slots.strides[3] == 1 && strip.columns % kFloatLanes == 0;
    const StateRows own = {strip.scratch.state, kColumns};
    const auto inSlot = [&](int64_t slot) {
        return isDirect && slot >= 0
                   ? StateRows{&slots.At<float>(slot, strip.head, 0, strip.firstColumn), slots.strides[2]}
                   : own;
    };
    const int64_t readSlot = strip.call.slots.readSlots.Index(strip.sequence);
    if (readSlot < 0) {
        std::fill_n(own.data, rows * kColumns, 0.0F);
    } else if (!isDirect) {
        Gemm::WidenRows(strip.InSlot(readSlot, 0, kColumns), own.data, kColumns);
    }
    StateRows state = inSlot(readSlot);
    for (int64_t first = span.first; first < span.end; first += kTokens) {
        strip.Load(first, std::min(kTokens, span.end - first));
        for (int64_t token = 0; token < strip.tokens; ++token) {
            const int64_t slot = strip.WriteSlot(token);
            StepToken(strip, token, state, inSlot(slot));
            state = inSlot(slot);
            if (slot >= 0 && !isDirect) {
                Gemm::NarrowRows(own.data, kColumns, strip.InSlot(slot, 0, kColumns));
            }
        }
        strip.Store();
    }
}

} // namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
