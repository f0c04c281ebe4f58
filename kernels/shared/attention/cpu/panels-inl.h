// Packing a block of keys or values into words. Keys are transposed, so that a vector has one word of many keys.

#if defined(MKI_ATTENTION_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_ATTENTION_PANELS_INL_H
#undef MKI_ATTENTION_PANELS_INL_H
#else
#define MKI_ATTENTION_PANELS_INL_H
#endif

#include <concepts>

#include "kernels/common/cpu/pairs-inl.h"
#include "kernels/shared/attention/cpu/key_block.h"
#include "kernels/shared/attention/cpu/terms-inl.h"
#include "kernels/shared/gemm/cpu/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Attention::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;
using namespace Gemm;

/// A matrix of `depth` rows, cut into panels of `kRegisterColumns` columns that are each row-major with no gaps.
struct Panels {
    float *data;
    int64_t depth;

    float *At(int64_t row, int64_t column) const
    {
        return data + (column & -kRegisterColumns) * depth + row * kRegisterColumns + (column & (kRegisterColumns - 1));
    }
};

/// One head of the keys or of the values.
template <class T> struct HeadView {
    const T *data;
    int64_t size;
    int64_t stride;

    /// Returns how many elements can be loaded `step` at a time.
    int64_t Whole(int64_t step) const { return stride == 1 ? size & -step : 0; }
};

/// The elements of each key that are transposed together. bfloat16 always goes in pairs, which halves the shuffles.
template <class Terms>
inline constexpr int64_t kSquareElements =
    InPairs<Terms> || std::same_as<Terms, Widened<Mki::bf16_t>> ? 2 * kFloatLanes : kFloatLanes;

/// Calls `visit(word, vectors)` for one square of each of some vectors of keys, in order.
template <class Terms, int64_t Vectors, class T, class Visit>
HWY_INLINE void ForEachWordOfKeys(const T *from, const KeyOffsets *keys, BlockPrefetcher &prefetcher,
                                  const Visit &visit)
{
    constexpr int64_t kPerLane = kSquareElements<Terms> / Terms::kPerWord / kFloatLanes;
    constexpr int64_t kLanesPerFetch = BlockPrefetcher::kStepBytes / kSquareElements<Terms> / sizeof(T) / Vectors;
    const FloatLanes d;
    const hn::RebindToUnsigned<FloatLanes> du;
    FloatVector squares[Vectors][kFloatLanes];
#pragma GCC unroll 2
    for (auto &square : squares) {
#pragma GCC unroll 16
        for (FloatVector &ofKey : square) {
            const T *at = from + keys++->k;
            if constexpr (InPairs<Terms>) {
                ofKey = hn::BitCast(d, Terms::Load(at));
            } else if constexpr (kPerLane == 2) {
                ofKey = hn::BitCast(d, Bf16Pairs::Load(at));
            } else {
                ofKey = LoadLanes(d, at);
            }
        }
        Gemm::HWY_NAMESPACE::Impl::TransposeSquare(square);
    }
#pragma GCC unroll 32
    for (int64_t word = 0; word < kPerLane * kFloatLanes; ++word) {
        if (word % (kLanesPerFetch * kPerLane) == 0) {
            prefetcher.Step();
        }
        FloatVector vectors[Vectors];
#pragma GCC unroll 2
        for (int64_t i = 0; i < Vectors; ++i) {
            const auto lanes = hn::BitCast(du, squares[i][word / kPerLane]);
            vectors[i] = hn::BitCast(d, kPerLane == 1   ? lanes
                                        : word % 2 == 0 ? hn::ShiftLeft<16>(lanes)
                                                        : hn::And(lanes, hn::Set(du, 0xFFFF0000U)));
        }
        visit(word, vectors);
    }
}

/// Packs a block of keys as `[word, key]`.
template <class Terms, class T>
HWY_NOINLINE void PackKeys(HeadView<T> head, const KeyBlock &block, Panels panels, BlockPrefetcher &prefetcher)
{
    constexpr int64_t kPerVector = Terms::kPerWord * kFloatLanes;
    const FloatLanes d;
    for (int64_t key = block.used.begin & -kFloatLanes; key < block.used.end; key += kFloatLanes) {
        const KeyOffsets *keys = block.offsets + key;
        int64_t element = 0;
        for (; element < head.Whole(kSquareElements<Terms>); element += kSquareElements<Terms>) {
            ForEachWordOfKeys<Terms, 1>(
                head.data + element, keys, prefetcher,
                [to = panels.At(element / Terms::kPerWord, key)](int64_t i, const FloatVector *ofKeys)
                    HWY_ATTR { hn::Store(*ofKeys, FloatLanes(), to + i * kRegisterColumns); });
        }
        for (; element < head.size; element += kPerVector) {
            const int64_t count = std::min(kPerVector, head.size - element);
            HWY_ALIGN float square[kFloatLanes * kFloatLanes];
#pragma GCC unroll 1
            for (int64_t i = 0; i < kFloatLanes; ++i) {
                const T *from = head.data + keys[i].k + element * head.stride;
                if constexpr (InPairs<Terms>) {
                    hn::Store(hn::BitCast(d, Terms::Load(from, count, head.stride)), d, square + i * kFloatLanes);
                } else {
                    hn::Store(LoadLanes(d, from, count, head.stride), d, square + i * kFloatLanes);
                }
            }
            Gemm::HWY_NAMESPACE::Impl::StoreTransposed(square, CeilDiv(count, Terms::kPerWord),
                                                       panels.At(element / Terms::kPerWord, key), kRegisterColumns);
        }
    }
}

/// Packs a block of values as `[key, element]`, filled up to whole vectors with zeros.
template <class Terms, class T>
HWY_NOINLINE void PackValues(HeadView<T> head, const KeyBlock &block, Panels panels, BlockPrefetcher &prefetcher)
{
    const FloatLanes d;
    const KeyRange used = block.used;
    const int64_t whole = head.Whole(kRegisterColumns);
    for (int64_t element = 0; element < whole; element += kRegisterColumns) {
        float *to = panels.At(used.begin, element);
        for (int64_t key = used.begin; key < used.end; ++key, to += kRegisterColumns) {
            if (key % (BlockPrefetcher::kStepBytes / kRegisterColumns / sizeof(T)) == 0) {
                prefetcher.Step();
            }
            const T *from = head.data + block.offsets[key].v + element;
            for (int64_t i = 0; i < kRegisterColumns; i += kFloatLanes) {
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

/// The same as `[pair of keys, element]`.
template <InPairs Terms, class T>
HWY_NOINLINE void PackValues(HeadView<T> head, const KeyBlock &block, Panels panels, BlockPrefetcher &prefetcher)
{
    const FloatLanes d;
    for (int64_t key = block.used.begin & -2; key < block.used.end; key += 2) {
        prefetcher.Step();
        for (int64_t element = 0; element < head.size; element += 2 * kFloatLanes) {
            const auto load = [&](int64_t which) HWY_ATTR {
                return Terms::Load(head.data + block.offsets[which].v + element * head.stride,
                                   std::min(2 * kFloatLanes, head.size - element), head.stride);
            };
            const Halves first = load(key);
            const Halves second = load(key + 1);
            hn::Store(PairUp(first, second, false), d, panels.At(key / 2, element));
            hn::Store(PairUp(first, second, true), d, panels.At(key / 2, element) + kFloatLanes);
        }
    }
}

} // namespace AsdOps::Attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
