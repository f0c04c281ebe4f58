// Linear attention in chunks, which turns most of the work into matrix products. With M the state before a chunk, and
// a(s, t) the product of the decays of the tokens after s up to t:
//
//     K M, Q M, K Kᵀ and Q Kᵀ come from the GEMM's micro-kernel
//     for each token t:
//         u[t] = beta[t] · (v[t] − a(−1, t) · (K M)[t] − Σ over s < t of a(s, t) · (k[t] · k[s]) · u[s])
//         y[t] = a(−1, t) · (Q M)[t] + Σ over s ≤ t of a(s, t) · (q[t] · k[s]) · u[s]
//     M = a(−1, last) · M + Kᵀ (a(s, last) · u[s])
//
// The decays are multiplied up, and never divided, so any of them may be 0.

#if defined(MKI_LINEAR_ATTENTION_CHUNKED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_LINEAR_ATTENTION_CHUNKED_INL_H
#undef MKI_LINEAR_ATTENTION_CHUNKED_INL_H
#else
#define MKI_LINEAR_ATTENTION_CHUNKED_INL_H
#endif

#include <limits>

#include "kernels/linear_attention/strips/strip-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE {

class ChunkedStrip {
public:
    explicit ChunkedStrip(Strip &strip)
        : strip_(strip), scratch_(strip.scratch), rows_(strip.call.tiling.keySize), columns_(strip.columns)
    {
    }

    void Run(TokenSpan span)
    {
        const Slots &slots = strip_.call.slots;
        const int64_t readSlot = slots.readSlots.Index(strip_.sequence);
        std::fill_n(scratch_.state, RoundUp(columns_, kRegisterColumns) * rows_, 0.0F);
        for (int64_t column = 0; column < columns_ && readSlot >= 0; column += kRegisterColumns) {
            Gemm::WidenRows(strip_.InSlot(readSlot, column, kRegisterColumns), StatePanel(column), kRegisterColumns);
        }
        for (int64_t first = span.first; first < span.end; first += strip_.tokens) {
            int64_t count = 1; // a chunk ends with a token whose state is wanted
            while (count < std::min(kTokens, span.end - first) && slots.writeSlots.Index(first + count - 1) < 0) {
                ++count;
            }
            strip_.Load(first, count);
            Multiply();
            UpdateState(Solve());
            strip_.Store();
            const int64_t slot = strip_.WriteSlot(count - 1);
            for (int64_t column = 0; column < columns_ && slot >= 0; column += kRegisterColumns) {
                Gemm::NarrowRows(StatePanel(column), kRegisterColumns, strip_.InSlot(slot, column, kRegisterColumns));
            }
        }
    }

private:
    float *StatePanel(int64_t column) const { return scratch_.state + column * rows_; }
    float *Update(int64_t token, int64_t column) const
    {
        return scratch_.updates + (column & -kRegisterColumns) * kTokens + token * kRegisterColumns +
               column % kRegisterColumns;
    }

    // Multiplies the keys and the queries by a matrix that lies in panels. Without the delta rule only the queries
    // count.
    void MultiplyBy(const float *panels, int64_t columns, float *to, int64_t toStride) const
    {
        const int64_t end = 2 * strip_.tokens;
        for (int64_t column = 0; column < columns; column += kRegisterColumns) {
            for (int64_t row = strip_.call.delta ? 0 : strip_.tokens; row < end; row += Gemm::kRegisterRows) {
                RunMicroKernel({.strip = strip_.Key(row),
                                .panel = panels + column * rows_,
                                .terms = rows_,
                                .to = to + row * toStride + column,
                                .toStride = toStride},
                               std::min(Gemm::kRegisterRows, end - row), std::min(kRegisterColumns, columns - column));
            }
        }
    }

    void Multiply() const
    {
        const int64_t tokens = strip_.tokens;
        const MatrixView<const float> keys = {strip_.Key(0), {1, kKeyStride}};
        WidenMatrix(keys, rows_, tokens, scratch_.transposedKeys, kKeyStride);
        PackPanels<float>({scratch_.transposedKeys, {kKeyStride, 1}}, rows_, tokens, scratch_.keyPanels);
        MultiplyBy(scratch_.keyPanels, tokens, scratch_.dots, kTokens);
        MultiplyBy(scratch_.state, columns_, scratch_.ofState, kColumns);
    }

    // Computes u and y, and returns the decay over the whole chunk.
    float Solve()
    {
        const FloatLanes d;
        const int64_t tokens = strip_.tokens;
        const bool delta = strip_.call.delta;
        // Subnormal factors would be slow, and what they multiply is lost beside the newer terms.
        const auto times = [](float a, float b) { return a * b < std::numeric_limits<float>::min() ? 0 : a * b; };
        float sinceStart = 1;
        for (int64_t t = 0; t < tokens; ++t) {
            float *ofKey = scratch_.dots + t * kTokens;
            float *ofQuery = scratch_.dots + (tokens + t) * kTokens;
            const float decay = *strip_.Decays(t);
            sinceStart = times(sinceStart, decay);
            for (int64_t s = 0; s < t; ++s) {
                since_[s] = times(since_[s], decay);
                ofKey[s] = delta ? ofKey[s] * since_[s] : 0;
                ofQuery[s] *= since_[s];
            }
            since_[t] = 1;
            const FloatVector start = hn::Set(d, sinceStart);
            const FloatVector beta = hn::Set(d, strip_.Beta(t));
            for (int64_t column = 0; column < columns_; column += kFloatLanes) {
                const int64_t at = t * kColumns + column;
                FloatVector held = hn::Mul(start, hn::Load(d, scratch_.ofState + (delta ? 0 : tokens * kColumns) + at));
                FloatVector y = hn::Mul(start, hn::Load(d, scratch_.ofState + tokens * kColumns + at));
                const float *updates = Update(0, column);
                for (int64_t s = 0; s < t; ++s) {
                    const FloatVector earlier = hn::Load(d, updates + s * kRegisterColumns);
                    held = hn::MulAdd(hn::Set(d, ofKey[s]), earlier, held);
                    y = hn::MulAdd(hn::Set(d, ofQuery[s]), earlier, y);
                }
                const FloatVector u =
                    hn::Mul(beta, hn::Sub(hn::Load(d, scratch_.values + at), delta ? held : hn::Zero(d)));
                hn::Store(u, d, Update(t, column));
                hn::Store(hn::MulAdd(hn::Set(d, ofQuery[t]), u, y), d, scratch_.results + at);
            }
        }
        return sinceStart;
    }

    void UpdateState(float decay) const
    {
        const FloatLanes d;
        const auto scale = [&](float *at, int64_t count, float factor) HWY_ATTR {
            for (const float *end = at + count; at != end; at += kFloatLanes) {
                hn::Store(hn::Mul(hn::Load(d, at), hn::Set(d, factor)), d, at);
            }
        };
        for (int64_t column = 0; column < columns_; column += kRegisterColumns) {
            const int64_t columns = std::min(kRegisterColumns, columns_ - column);
            for (int64_t s = 0; s < strip_.tokens; ++s) {
                scale(Update(s, column), RoundUp(columns, kFloatLanes), since_[s]);
            }
            for (int64_t row = 0; row < rows_; row += Gemm::kRegisterRows) {
                const int64_t rows = std::min(Gemm::kRegisterRows, rows_ - row);
                float *state = StatePanel(column) + row * kRegisterColumns;
                scale(state, rows * kRegisterColumns, decay);
                RunMicroKernel({.strip = scratch_.transposedKeys + row * kKeyStride,
                                .panel = Update(0, column),
                                .terms = strip_.tokens,
                                .earlier = state,
                                .to = state},
                               rows, columns);
            }
        }
    }

    Strip &strip_;
    StripScratch &scratch_;
    int64_t rows_;
    int64_t columns_;
    float since_[kTokens] = {}; // a(s, t) for the latest t
};

} // namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
