// What the two CPU kernels share: moving a few tokens of one strip to float32 rows and back.

#if defined(MKI_LINEAR_ATTENTION_STRIP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_LINEAR_ATTENTION_STRIP_INL_H
#undef MKI_LINEAR_ATTENTION_STRIP_INL_H
#else
#define MKI_LINEAR_ATTENTION_STRIP_INL_H
#endif

#include "kernels/common/cpu/math-inl.h"
#include "kernels/linear_attention/strips/tiling/strips_tiling.h"
#include "kernels/shared/gemm/cpu/float_rows.h"
#include "kernels/shared/gemm/cpu/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;

inline constexpr int64_t kColumns = StripScratch::kColumns;
inline constexpr int64_t kTokens = StripScratch::kTokens;
inline constexpr int64_t kKeyStride = StripScratch::kKeyStride;

struct Strip : StripItem {
    const RecurrentCall &call;
    StripScratch &scratch;
    int64_t firstToken = 0;
    int64_t tokens = 0; ///< This many have been loaded.

    float *Key(int64_t i) const { return scratch.keysAndQueries + i * kKeyStride; }
    /// It includes the scale.
    float *Query(int64_t i) const { return Key(tokens + i); }
    /// exp(decay), for each row of the state or for all.
    float *Decays(int64_t i) const { return scratch.decays + (call.tiling.hasDecayForEachRow ? i * kKeyStride : i); }
    float Beta(int64_t i) const { return call.beta.At<float>(firstToken + i, head); }
    int64_t WriteSlot(int64_t i) const { return call.slots.writeSlots.Index(firstToken + i); }

    /// Some columns of the strip in a slot of the state.
    Gemm::FloatMatrix InSlot(int64_t slot, int64_t column, int64_t count) const
    {
        const TensorView &state = call.slots.state;
        return {state,
                state.Offset(slot, head, 0, firstColumn + column),
                {state.strides[2], state.strides[3]},
                call.tiling.keySize,
                std::min(count, columns - column)};
    }

    void Load(int64_t first, int64_t count)
    {
        firstToken = first;
        tokens = count;
        const int64_t keySize = call.tiling.keySize;
        Gemm::WidenRows(OfHead(call.k, head / call.tiling.group, 0, keySize), Key(0), kKeyStride);
        Gemm::WidenRows(OfHead(call.q, head / call.tiling.group, 0, keySize), Query(0), kKeyStride);
        Gemm::WidenRows(OfHead(call.v, head, firstColumn, columns), scratch.values, kColumns);
        for (int64_t i = 0; i < count; ++i) {
            Rescale(Key(i), 1);
            Rescale(Query(i), call.tiling.scale);
        }
        const TensorView &decay = call.decay;
        const Gemm::FloatMatrix decays =
            call.tiling.hasDecayForEachRow
                ? OfHead(decay, head, 0, keySize)
                : Gemm::FloatMatrix{decay, decay.Offset(first, head), {0, decay.strides[0]}, 1, count};
        Gemm::WidenRows(decays, scratch.decays, kKeyStride);
        for (int64_t row = 0; row < decays.rows; ++row) {
            for (float *at = scratch.decays + row * kKeyStride, *end = at + decays.columns; at < end;
                 at += kFloatLanes) {
                hn::Store(Exp(hn::Load(FloatLanes(), at)), FloatLanes(), at);
            }
        }
    }

    /// Adds the skip connection, and rounds the results into y.
    void Store() const
    {
        const FloatLanes d;
        for (int64_t i = 0; i < tokens && call.skip.IsPresent(); ++i) {
            const FloatVector skip = hn::Set(d, call.skip.At<float>(head));
            for (int64_t at = i * kColumns; at < i * kColumns + columns; at += kFloatLanes) {
                hn::Store(hn::MulAdd(skip, hn::Load(d, scratch.values + at), hn::Load(d, scratch.results + at)), d,
                          scratch.results + at);
            }
        }
        Gemm::NarrowRows(scratch.results, kColumns, OfHead(call.y, head, firstColumn, columns));
    }

    Gemm::FloatMatrix OfHead(const TensorView &view, int64_t number, int64_t first, int64_t count) const
    {
        return {view, view.Offset(firstToken, number, first), {view.strides[0], view.strides[2]}, tokens, count};
    }

    void Rescale(float *row, float factor) const
    {
        const FloatLanes d;
        const int64_t size = call.tiling.keySize;
        if (call.normalizesQk) {
            FloatVector squares = hn::Zero(d);
            for (int64_t i = 0; i < size; i += kFloatLanes) {
                squares = hn::MulAdd(hn::Load(d, row + i), hn::Load(d, row + i), squares);
            }
            const float sum = hn::ReduceSum(d, squares);
            factor =
                std::isinf(sum) ? factor * InverseNormInFloat64(row, size) : factor / std::sqrt(sum + kNormEpsilon);
        }
        for (int64_t i = 0; i < size && factor != 1; i += kFloatLanes) {
            hn::Store(hn::Mul(hn::Load(d, row + i), hn::Set(d, factor)), d, row + i);
        }
    }
};

} // namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
