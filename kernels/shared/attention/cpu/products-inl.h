// The micro-kernels for attention's two products, Q · Kᵀ and P · V. The left factor is a strip of a few rows. The right
// factor is a block of keys or values, which is packed into panels if many strips use it and otherwise read straight
// from the KV cache. Every sum is added in order in one lane, so its bits depend on neither that choice, nor the number
// of rows, nor its place among them.

#if defined(MKI_ATTENTION_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_ATTENTION_PRODUCTS_INL_H
#undef MKI_ATTENTION_PRODUCTS_INL_H
#else
#define MKI_ATTENTION_PRODUCTS_INL_H
#endif

#include <array>
#include <utility>

#include "kernels/shared/attention/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Attention::HWY_NAMESPACE {

/// A strip that reads straight from the KV cache has at most this many rows.
inline constexpr int64_t kDirectRows = 4;
/// Such a strip takes this many vectors of keys at a time. With one, each multiply-add waits for the previous one, a
/// latency that only AVX-512's shuffles hide.
inline constexpr int64_t kDirectVectors = HWY_TARGET <= HWY_AVX3 ? 1 : 2;

/// `to = left × right`.
struct Strip {
    const float *left = nullptr;
    int64_t leftStride = 0;
    int64_t rows = 0;
    int64_t words = 0; ///< Of each row of the left factor.
    float *to = nullptr;
    int64_t toStride = 0;
    bool continues = false;          ///< Whether the sums start from `to`, as if it had the terms before these.
    const float *rescales = nullptr; ///< Given a factor for each row, `to = to · rescale + left × right`.
    const float *factors = nullptr;  ///< For terms in pairs: multiplies each row of `left × right`. Codes need it.
};

namespace Impl {

struct PanelRows {
    static constexpr bool kIsEvenAndOdd = false;
    static constexpr int64_t kWordsPerFetch = 16;

    const float *row;

    HWY_INLINE FloatVector Load(int64_t vector) const { return hn::Load(FloatLanes(), row + vector * kFloatLanes); }
    HWY_INLINE void Next() { row += kRegisterColumns; }
};

template <class Terms> struct CachedValues {
    using T = Terms::Element;
    /// bfloat16 is cheapest to widen as the even and the odd elements of two vectors.
    static constexpr bool kIsEvenAndOdd = std::same_as<T, Mki::bf16_t>;
    static constexpr int64_t kWordsPerFetch = BlockPrefetcher::kStepBytes / kRegisterColumns / sizeof(T);

    const T *data;
    const KeyOffsets *key;

    HWY_INLINE FloatVector Load(int64_t vector) const
    {
        return LoadOfTwo(FloatLanes(), data + key->v + (vector & -2) * kFloatLanes, vector % 2 != 0);
    }
    HWY_INLINE void Next()
    {
        if constexpr (HWY_TARGET == HWY_AVX2) { // on such a core, part of the block has left L2 by now
            constexpr int64_t kPrefetchBytes = 128;
            Prefetch<Cache::L2>(data + key->v, kPrefetchBytes);
        }
        ++key;
    }
};

template <InPairs Terms> struct CachedValues<Terms> {
    using T = Terms::Element;
    static constexpr bool kIsEvenAndOdd = false;
    static constexpr int64_t kWordsPerFetch = BlockPrefetcher::kStepBytes / kRegisterColumns / sizeof(T) / 2;

    const T *data;
    const KeyOffsets *key;

    HWY_INLINE FloatVector Load(int64_t vector) const
    {
        const T *at = data + (vector & -2) * kFloatLanes;
        return PairUp(Terms::Load(at + key[0].v), Terms::Load(at + key[1].v), vector % 2 != 0);
    }
    HWY_INLINE void Next() { key += 2; }
};

// Calls `visit(sum, row, vector)`.
template <int64_t Rows, int64_t Vectors, class Visit>
HWY_INLINE void ForEachSum(FloatVector (&sums)[Rows][Vectors], const Visit &visit)
{
#pragma GCC unroll 24
    for (int64_t i = 0; i < Rows * Vectors; ++i) {
        visit(sums[i / Vectors][i % Vectors], i / Vectors, i % Vectors);
    }
}

template <class Terms, int64_t Rows, int64_t Vectors>
HWY_INLINE void ApplyFactors(const Strip &strip, FloatVector (&sums)[Rows][Vectors])
{
    if constexpr (InPairs<Terms>) {
        if (std::same_as<Terms, Bf16Pairs> && strip.factors == nullptr) {
            return;
        }
        ForEachSum(sums, [factors = strip.factors](FloatVector &sum, int64_t row, int64_t)
                             HWY_ATTR { sum = hn::Mul(Terms::ToFloat(sum), hn::Set(FloatLanes(), factors[row])); });
    }
}

// With `rescales`, it writes nothing and returns false if a value is not finite.
template <class Terms, int64_t Rows, int64_t Vectors, class Right>
bool MultiplyStripOf(const Strip &strip, Right right, BlockPrefetcher &prefetcher)
{
    const FloatLanes d;
    const auto placeOf = [to = strip.to, stride = strip.toStride](int64_t row, int64_t vector) {
        return to + row * stride + vector * kFloatLanes;
    };
    FloatVector sums[Rows][Vectors];
    if (strip.continues && !InPairs<Terms>) {
        ForEachSum(sums,
                   [&](FloatVector &sum, int64_t row, int64_t i) HWY_ATTR { sum = hn::Load(d, placeOf(row, i)); });
    } else {
        ForEachSum(sums, [&](FloatVector &sum, int64_t, int64_t) HWY_ATTR { sum = hn::Zero(d); });
    }
    const int64_t leftStride = strip.leftStride;
    for (const float *left = strip.left, *const end = left + strip.words; left != end;) {
        prefetcher.Step();
        for (const float *stop = left + std::min(Right::kWordsPerFetch, end - left); left != stop;
             ++left, right.Next()) {
            ForEachSum(sums, [&](FloatVector &sum, int64_t row, int64_t i) HWY_ATTR {
                sum = Terms::MultiplyAdd(hn::Set(d, left[row * leftStride]), right.Load(i), sum);
            });
        }
    }
    if constexpr (Right::kIsEvenAndOdd) {
        ForEachSum(sums, [&](FloatVector &even, int64_t row, int64_t i) HWY_ATTR {
            if (FloatVector &odd = sums[row][i | 1]; i % 2 == 0) {
                odd = hn::InterleaveWholeUpper(d, std::exchange(even, hn::InterleaveWholeLower(d, even, odd)), odd);
            }
        });
    }
    ApplyFactors<Terms>(strip, sums);
    if (strip.continues && InPairs<Terms>) {
        ForEachSum(sums, [&](FloatVector &sum, int64_t row, int64_t i)
                             HWY_ATTR { sum = hn::Add(sum, hn::Load(d, placeOf(row, i))); });
    }
    if (const float *rescales = strip.rescales) {
        // A value that is not finite makes its column so in every row, so checking one row is enough.
        FloatVector firstRow = hn::Zero(d);
        ForEachSum(sums, [&](FloatVector &sum, int64_t row, int64_t i) HWY_ATTR {
            firstRow = row == 0 ? hn::Add(firstRow, sum) : firstRow;
            sum = hn::MulAdd(hn::Load(d, placeOf(row, i)), hn::Set(d, rescales[row]), sum);
        });
        if (!std::same_as<Terms, CodePairs> && !hn::AllTrue(d, hn::IsFinite(firstRow))) [[unlikely]] {
            return false;
        }
    }
    ForEachSum(sums, [&](FloatVector &sum, int64_t row, int64_t i) HWY_ATTR { hn::Store(sum, d, placeOf(row, i)); });
    return true;
}

// The fallback for values that are not finite. It makes the same additions, but skips masked keys.
template <class Terms> HWY_NOINLINE void AddUnmaskedTerms(const Strip &strip, const float *panel, int64_t columns)
{
    const FloatLanes d;
    const auto termOf = [&](FloatVector words, int64_t term) HWY_ATTR {
        const auto bits = hn::BitCast(IntLanes(), words);
        return !InPairs<Terms> ? words
                               : hn::BitCast(d, hn::ShiftLeft<16>(term % 2 == 0 ? bits : hn::ShiftRight<16>(bits)));
    };
    for (int64_t row = 0; row < strip.rows; ++row) {
        for (int64_t column = 0; column < columns; column += kFloatLanes) {
            FloatVector sum = hn::Zero(d);
            for (int64_t term = 0; term < strip.words * Terms::kPerWord; ++term) {
                const int64_t word = term / Terms::kPerWord;
                const float weight = hn::GetLane(termOf(hn::Set(d, strip.left[row * strip.leftStride + word]), term));
                if (!IsMaskedWeight(weight)) {
                    const FloatVector values = termOf(hn::Load(d, panel + word * kRegisterColumns + column), term);
                    // An infinity stays one, however small its weight.
                    const FloatVector weights = hn::IfThenElse(hn::IsInf(values), hn::Set(d, 1), hn::Set(d, weight));
                    sum = hn::MulAdd(weights, values, sum);
                }
            }
            float *to = strip.to + row * strip.toStride + column;
            hn::Store(hn::MulAdd(hn::Load(d, to), hn::Set(d, strip.rescales[row]), sum), d, to);
        }
    }
}

template <class Terms, int64_t Rows, class T>
void ScoreStripOf(const Strip &strip, const T *head, const KeyOffsets *keys, BlockPrefetcher &prefetcher)
{
    const FloatLanes d;
    const int64_t leftStride = strip.leftStride;
    FloatVector sums[Rows][kDirectVectors];
    ForEachSum(sums, [&](FloatVector &sum, int64_t, int64_t) HWY_ATTR { sum = hn::Zero(d); });
    for (int64_t first = 0; first < strip.words; first += kSquareElements<Terms> / Terms::kPerWord) {
        const float *left = strip.left + first;
        ForEachWordOfKeys<Terms, kDirectVectors>(
            head + first * Terms::kPerWord, keys, prefetcher, [&](int64_t word, const FloatVector *ofKeys) HWY_ATTR {
                ForEachSum(sums, [&](FloatVector &sum, int64_t row, int64_t i) HWY_ATTR {
                    sum = Terms::MultiplyAdd(hn::Set(d, left[row * leftStride + word]), ofKeys[i], sum);
                });
            });
    }
    ApplyFactors<Terms>(strip, sums);
    ForEachSum(sums, [&](FloatVector &sum, int64_t row, int64_t i)
                         HWY_ATTR { hn::Store(sum, d, strip.to + row * strip.toStride + i * kFloatLanes); });
}

} // namespace Impl

/// Multiplies up to `kRegisterRows` rows and `kRegisterColumns` columns of a panel, filled up to whole vectors. With
/// `rescales`, a term that is masked is skipped, since it may be NaN.
template <class OfCache>
HWY_INLINE void MultiplyByPanel(const Strip &strip, const float *panel, int64_t columns, BlockPrefetcher &prefetcher)
{
    using Terms = OnceLoaded<OfCache>;
    static constexpr auto kFunctions = []<int64_t... I>(std::integer_sequence<int64_t, I...>) {
        return std::array{
            &Impl::MultiplyStripOf<Terms, I / kRegisterVectors + 1, I % kRegisterVectors + 1, Impl::PanelRows>...};
    }(std::make_integer_sequence<int64_t, kRegisterRows * kRegisterVectors>());
    if (!kFunctions[(strip.rows - 1) * kRegisterVectors + (columns - 1) / kFloatLanes](strip, {panel}, prefetcher)) {
        Impl::AddUnmaskedTerms<Terms>(strip, panel, columns);
    }
}

/// Scores `kDirectVectors` vectors of keys, whose heads are whole squares with no gaps.
template <class Terms, class T>
HWY_INLINE void MultiplyByKeys(const Strip &strip, const T *head, const KeyOffsets *keys, BlockPrefetcher &prefetcher)
{
    static constexpr auto kFunctions = []<int64_t... I>(std::integer_sequence<int64_t, I...>) {
        return std::array{&Impl::ScoreStripOf<Terms, I + 1, T>...};
    }(std::make_integer_sequence<int64_t, kDirectRows>());
    kFunctions[strip.rows - 1](strip, head, keys, prefetcher);
}

/// Adds up `kRegisterColumns` elements of the values, with no gaps. It gives up, and returns false, if one is not
/// finite.
template <class Terms, class T>
HWY_INLINE bool MultiplyByValues(const Strip &strip, const T *head, const KeyOffsets *keys, BlockPrefetcher &prefetcher)
{
    static constexpr auto kFunctions = []<int64_t... I>(std::integer_sequence<int64_t, I...>) {
        return std::array{&Impl::MultiplyStripOf<Terms, I + 1, kRegisterVectors, Impl::CachedValues<Terms>>...};
    }(std::make_integer_sequence<int64_t, kDirectRows>());
    return kFunctions[strip.rows - 1](strip, {head, keys}, prefetcher);
}

} // namespace AsdOps::Attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
