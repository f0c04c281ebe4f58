// Both products of attention have a few rows on the left, and a block of keys or values in float32 panels on the right.
// Every sum is added in order in one lane, so its bits depend on neither the number of rows nor its place among them.

#if defined(MKI_ATTENTION_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_ATTENTION_PANELS_INL_H
#undef MKI_ATTENTION_PANELS_INL_H
#else
#define MKI_ATTENTION_PANELS_INL_H
#endif

#include <array>
#include <concepts>
#include <utility>

#include "kernels/common/attention/cpu/key_block.h"
#include "kernels/common/cpu/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

/// A matrix of `depth` rows, cut into panels of `kTileColumns` columns that are each row-major with no gaps.
struct Panels {
    float *data;
    int64_t depth;

    float *At(int64_t row, int64_t column) const
    {
        return data + (column & -kTileColumns) * depth + row * kTileColumns + (column & (kTileColumns - 1));
    }
};

/// One head of the keys or of the values.
template <class T> struct HeadView {
    const T *data;
    int64_t size;
    int64_t stride;

    /// How many elements can be loaded `step` at a time.
    int64_t Whole(int64_t step) const { return stride == 1 ? size & -step : 0; }
};

namespace Detail {

template <class Load, class Store> HWY_INLINE void TransposeKeys(const Load &load, const Store &store)
{
    FloatVector square[kFloatLanes];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFloatLanes; ++i) {
        square[i] = load(i);
    }
    TransposeSquare(square);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFloatLanes; ++i) {
        store(i, square[i]);
    }
}

// Returns how many elements of a vector of keys it has done.
template <class T>
HWY_INLINE int64_t PackWholeSquares(HeadView<T> head, const KeyOffsets *keys, float *to, BlockPrefetcher &prefetcher)
{
    const FloatLanes d;
    const hn::RebindToUnsigned<FloatLanes> du;
    // bfloat16 is transposed in pairs and widened afterwards, which halves the shuffles.
    constexpr bool kInPairs = std::same_as<T, Mki::bf16_t>;
    constexpr int64_t kStep = kInPairs ? 2 * kFloatLanes : kFloatLanes;
    const int64_t whole = head.Whole(kStep);
    for (int64_t element = 0; element < whole; element += kStep, to += kStep * kTileColumns) {
        const T *from = head.data + element;
        prefetcher.Step();
        if constexpr (kInPairs) {
            const hn::Repartition<uint16_t, FloatLanes> halves;
            TransposeKeys([=](int64_t i)
                              HWY_ATTR { return hn::BitCast(d, hn::LoadU(halves, Stored(from + keys[i].k))); },
                          [=](int64_t i, FloatVector pairs) HWY_ATTR {
                              const auto bits = hn::BitCast(du, pairs);
                              hn::Store(hn::BitCast(d, hn::ShiftLeft<16>(bits)), d, to + 2 * i * kTileColumns);
                              hn::Store(hn::BitCast(d, hn::And(bits, hn::Set(du, 0xFFFF0000U))), d,
                                        to + (2 * i + 1) * kTileColumns);
                          });
            prefetcher.Step();
        } else {
            TransposeKeys([=](int64_t i) HWY_ATTR { return LoadLanes(d, from + keys[i].k); },
                          [=](int64_t i, FloatVector lanes) HWY_ATTR { hn::Store(lanes, d, to + i * kTileColumns); });
        }
    }
    return whole;
}

} // namespace Detail

/// As `[element, key]`.
template <class T>
HWY_NOINLINE void PackKeys(HeadView<T> head, const KeyBlock &block, Panels panels, BlockPrefetcher &prefetcher)
{
    for (int64_t key = block.used.begin & -kFloatLanes; key < block.used.end; key += kFloatLanes) {
        const KeyOffsets *keys = block.offsets + key;
        int64_t element = Detail::PackWholeSquares(head, keys, panels.At(0, key), prefetcher);
        for (; element < head.size; element += kFloatLanes) {
            const int64_t count = std::min(kFloatLanes, head.size - element);
            HWY_ALIGN float square[kFloatLanes * kFloatLanes];
#pragma GCC unroll 1
            for (int64_t i = 0; i < kFloatLanes; ++i) {
                hn::Store(LoadLanes(FloatLanes(), head.data + keys[i].k + element * head.stride, count, head.stride),
                          FloatLanes(), square + i * kFloatLanes);
            }
            Detail::StoreTransposed(square, count, panels.At(element, key), kTileColumns);
        }
    }
}

/// As `[key, element]`, filled up to whole vectors with zeros.
template <class T>
HWY_NOINLINE void PackValues(HeadView<T> head, const KeyBlock &block, Panels panels, BlockPrefetcher &prefetcher)
{
    const FloatLanes d;
    const KeyRange used = block.used;
    const int64_t whole = head.Whole(kTileColumns);
    for (int64_t element = 0; element < whole; element += kTileColumns) {
        float *to = panels.At(used.begin, element);
        for (int64_t key = used.begin; key < used.end; ++key, to += kTileColumns) {
            if (key % 4 == 0) {
                prefetcher.Step();
            }
            const T *from = head.data + block.offsets[key].v + element;
            for (int64_t i = 0; i < kTileColumns; i += kFloatLanes) {
                hn::Store(LoadLanes(d, from + i), d, to + i);
            }
        }
    }
    for (int64_t element = whole; element < head.size; element += kFloatLanes) {
        const int64_t count = std::min(kFloatLanes, head.size - element);
        for (int64_t key = used.begin; key < used.end; ++key) {
            const T *from = head.data + block.offsets[key].v + element * head.stride;
            hn::Store(LoadLanes(d, from, count, head.stride), d, panels.At(key, element));
        }
    }
}

/// `to = left × right`, or with `decays`, one for each row, `to = to · decay + left × right`.
struct StripProduct {
    const float *left;
    int64_t leftStride;
    const float *right; ///< Within one panel.
    int64_t terms;
    float *to;
    int64_t toStride;
    const float *decays;
};

namespace Detail {

// The same additions, less those whose weight is 0: their values may be NaN.
HWY_NOINLINE inline void AddWeightyTerms(const StripProduct &strip, int64_t rows, int64_t vectors)
{
    const FloatLanes d;
    for (int64_t i = 0; i < rows * vectors; ++i) {
        const int64_t row = i / vectors;
        const int64_t column = i % vectors * kFloatLanes;
        FloatVector sum = hn::Zero(d);
        for (int64_t term = 0; term < strip.terms; ++term) {
            if (const float weight = strip.left[row * strip.leftStride + term]; weight != 0) {
                sum = hn::MulAdd(hn::Set(d, weight), hn::Load(d, strip.right + term * kTileColumns + column), sum);
            }
        }
        float *to = strip.to + row * strip.toStride + column;
        hn::Store(hn::MulAdd(hn::Load(d, to), hn::Set(d, strip.decays[row]), sum), d, to);
    }
}

template <int64_t Rows, int64_t Vectors> void MultiplyStripOf(const StripProduct &strip, BlockPrefetcher &prefetcher)
{
    constexpr int64_t kTermsPerStep = 16 / kTileVectors * 16 / kFloatLanes;
    const FloatLanes d;
    FloatVector sums[Rows * Vectors];
#pragma GCC unroll 24
    for (FloatVector &sum : sums) {
        sum = hn::Zero(d);
    }
    const int64_t leftStride = strip.leftStride;
    const float *right = strip.right;
    const float *const end = strip.left + strip.terms;
    for (const float *left = strip.left; left != end;) {
        prefetcher.Step();
        // A full strip is one of many, which all fetch.
        const float *const stop = left + std::min(Rows == kTileRows ? 4 * kTermsPerStep : kTermsPerStep, end - left);
        for (; left != stop; ++left, right += kTileColumns) {
#pragma GCC unroll 24
            for (int64_t i = 0; i < Rows * Vectors; ++i) {
                sums[i] = hn::MulAdd(hn::Set(d, left[i / Vectors * leftStride]),
                                     hn::Load(d, right + i % Vectors * kFloatLanes), sums[i]);
            }
        }
    }
    float *const to = strip.to;
    const int64_t toStride = strip.toStride;
    if (const float *decays = strip.decays) {
        // A value that is not finite spoils its column in every row, so one row tells.
        FloatVector all = sums[0];
#pragma GCC unroll 4
        for (int64_t i = 1; i < Vectors; ++i) {
            all = hn::Add(all, sums[i]);
        }
        if (!hn::AllTrue(d, hn::IsFinite(all))) [[unlikely]] {
            AddWeightyTerms(strip, Rows, Vectors);
            return;
        }
#pragma GCC unroll 24
        for (int64_t i = 0; i < Rows * Vectors; ++i) {
            sums[i] = hn::MulAdd(hn::Load(d, to + i / Vectors * toStride + i % Vectors * kFloatLanes),
                                 hn::Set(d, decays[i / Vectors]), sums[i]);
        }
    }
#pragma GCC unroll 24
    for (int64_t i = 0; i < Rows * Vectors; ++i) {
        hn::Store(sums[i], d, to + i / Vectors * toStride + i % Vectors * kFloatLanes);
    }
}

template <int64_t... I> constexpr auto StripFunctions(std::integer_sequence<int64_t, I...>)
{
    return std::array{&MultiplyStripOf<I / kTileVectors + 1, I % kTileVectors + 1>...};
}

} // namespace Detail

/// For up to `kTileRows` rows and `kTileColumns` columns, filled up to whole vectors.
HWY_INLINE void MultiplyStrip(const StripProduct &strip, int64_t rows, int64_t columns, BlockPrefetcher &prefetcher)
{
    static constexpr auto kFunctions =
        Detail::StripFunctions(std::make_integer_sequence<int64_t, kTileRows * kTileVectors>());
    kFunctions[(rows - 1) * kTileVectors + (columns - 1) / kFloatLanes](strip, prefetcher);
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
