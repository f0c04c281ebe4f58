// Reads the codes and the scales of a quantised weight, a vector of columns at a time.
// kernels/shared/quant/packed_matrix.h says where they lie.

#if defined(MKI_PANEL_GEMM_PANEL_RECORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_PANEL_GEMM_PANEL_RECORDS_INL_H
#undef MKI_PANEL_GEMM_PANEL_RECORDS_INL_H
#else
#define MKI_PANEL_GEMM_PANEL_RECORDS_INL_H
#endif

#include "kernels/shared/panel_gemm/cpu/micro_kernels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::PanelGemm::HWY_NAMESPACE {

using IntLanes = hn::RebindToSigned<FloatLanes>;
using Ints = hn::Vec<IntLanes>;
using CodeLanes = hn::Repartition<uint8_t, FloatLanes>;
using Codes = hn::Vec<CodeLanes>;

/// The unsigned values of one quad of each column. Codes of 6 bits are counted within a `half` of the chunk, and
/// `table` matters only to a layout that has one.
template <class Layout> HWY_INLINE Codes LoadQuad(const std::byte *chunk, int half, int quad, Codes table)
{
    const CodeLanes d;
    const hn::RebindToUnsigned<FloatLanes> words;
    const auto line = [&](int index) HWY_ATTR {
        return hn::LoadU(words, reinterpret_cast<const uint32_t *>(chunk + index * kLineBytes));
    };
    const auto bits = [&](int index, int from, int to, uint32_t mask) HWY_ATTR {
        const auto moved =
            from > to ? hn::ShiftRightSame(line(index), from - to) : hn::ShiftLeftSame(line(index), to - from);
        return hn::BitCast(d, hn::And(moved, hn::Set(words, (mask << to) * kEachByte)));
    };
    if constexpr (Layout::kBits == 8) {
        return hn::BitCast(d, line(quad));
    } else if constexpr (Layout::kBits == 4) {
        const Codes codes = bits(quad / 2, quad % 2 * 4, 0, 15);
        return Layout::kHasTable ? hn::TableLookupBytes(table, codes) : codes;
    } else if constexpr (Layout::kBits == 5) {
        return hn::Or(bits(quad / 2, quad % 2 * 4, 0, 15), bits(4, quad, 4, 1));
    } else {
        return hn::Or(bits(2 * half + quad / 2, quad % 2 * 4, 0, 15), bits(4 + half, quad * 2, 4, 3));
    }
}

HWY_INLINE Codes LoadCodeTable(Mki::CodeKind kind)
{
    const auto bytes = std::bit_cast<std::array<uint8_t, sizeof(CodeTable)>>(CodeTable::Of(kind));
    return hn::LoadDup128(CodeLanes(), bytes.data());
}

/// Walks through the groups of a K block, for the vectors of a register block.
template <size_t Vectors> class PanelRecords {
public:
    using Row = FloatVector[Vectors];

    explicit HWY_INLINE PanelRecords(const PanelKernelArgs &args)
        : args_(args), groupBytes_(kColumns * args.encoding.RecordBytes()),
          panels_(VectorsIn<Vectors>(args.scales, args, 0)), columns_(VectorsIn<Vectors>(args.scales, args, 1)),
          inGroup_(args.chunksPerGroup - args.chunksOfFirstGroup)
    {
    }

    /// The scales of one of a chunk's `Parts`.
    template <int Parts> HWY_INLINE void LoadScales(int part, Row &scales) const
    {
        const Mki::Encoding &encoding = args_.encoding;
        if (encoding.scale == Mki::ScaleKind::F16) {
            ForEach([&](size_t i) HWY_ATTR { scales[i] = Load<Mki::fp16_t>(i, 0); });
        } else if (encoding.scale == Mki::ScaleKind::BF16) {
            ForEach([&](size_t i) HWY_ATTR { scales[i] = Load<Mki::bf16_t>(i, 0); });
        } else if (encoding.scale == Mki::ScaleKind::F32) {
            ForEach([&](size_t i) HWY_ATTR { scales[i] = Load<float>(i, 0); });
        } else {
            ForEach([&](size_t i) HWY_ATTR { scales[i] = PowersOfTwo(LoadBytes<uint8_t>(i, 0)); });
        }
        if (encoding.subScales != 0) {
            const int64_t at = encoding.SubScalesAt() + inGroup_ * Parts + part;
            ForEach([&](size_t i) HWY_ATTR { scales[i] = hn::Mul(scales[i], Load<int8_t>(i, at)); });
        }
    }

    /// What is to be subtracted from the scaled values, for an encoding with a minimum.
    HWY_INLINE void LoadMinimums(Row &minimums) const
    {
        const Mki::Encoding &encoding = args_.encoding;
        if (const int at = encoding.OffsetAt(); encoding.offset == Mki::OffsetKind::MINIMUM) {
            ForEach([&](size_t i) HWY_ATTR { minimums[i] = hn::Neg(Load<Mki::fp16_t>(i, at)); });
        } else {
            const int64_t factorAt = encoding.SubMinimumsAt() + inGroup_;
            ForEach([&](size_t i)
                        HWY_ATTR { minimums[i] = hn::Mul(Load<Mki::fp16_t>(i, at), Load<int8_t>(i, factorAt)); });
        }
    }

    /// How far the group's own zero points lie above the fixed one.
    HWY_INLINE void LoadZeroPoints(Row &zeros) const
    {
        const FloatVector fixed = hn::Set(FloatLanes(), args_.encoding.zeroPoint);
        ForEach([&](size_t i) HWY_ATTR { zeros[i] = hn::Sub(Load<uint8_t>(i, args_.encoding.OffsetAt()), fixed); });
    }

    /// Also prefetches a line of the next micro-kernel's records.
    template <class Prefetcher> HWY_INLINE void NextChunk()
    {
        Prefetcher::template Fetch<Cache::L2>(panels_, args_.scalePrefetchOffset + group_ +
                                                           std::min(inGroup_ * kLineBytes, groupBytes_ - 1));
        if (++inGroup_ == args_.chunksPerGroup) {
            inGroup_ = 0;
            group_ += groupBytes_;
        }
    }

private:
    static constexpr int64_t kColumns = Mki::PackedLayout::kPanelColumns;

    template <class Visit> static HWY_INLINE void ForEach(const Visit &visit)
    {
#pragma GCC unroll 8
        for (size_t i = 0; i < Vectors; ++i) {
            visit(i);
        }
    }

    template <class T> HWY_INLINE const T *Field(size_t vector, int64_t at) const
    {
        const int64_t column = kFloatLanes == kColumns ? 0 : columns_[vector] - panels_[vector];
        return reinterpret_cast<const T *>(panels_[vector] + group_ + at * kColumns) + column;
    }

    template <class Byte> HWY_INLINE Ints LoadBytes(size_t vector, int64_t at) const
    {
        return hn::PromoteTo(IntLanes(), hn::LoadU(hn::Rebind<Byte, FloatLanes>(), Field<Byte>(vector, at)));
    }

    template <class T> HWY_INLINE FloatVector Load(size_t vector, int64_t at) const
    {
        if constexpr (sizeof(T) == 1) {
            return hn::ConvertTo(FloatLanes(), LoadBytes<T>(vector, at));
        } else {
            return LoadLanes(FloatLanes(), Field<T>(vector, at));
        }
    }

    // As `FromE8M0`.
    static HWY_INLINE FloatVector PowersOfTwo(Ints exponents)
    {
        const IntLanes d;
        const Ints one = hn::Set(d, 1);
        return hn::BitCast(FloatLanes(),
                           hn::IfThenElse(hn::Gt(exponents, one), hn::ShiftLeft<23>(hn::Sub(exponents, one)),
                                          hn::ShiftLeft<21>(hn::Add(exponents, one))));
    }

    const PanelKernelArgs &args_;
    int64_t groupBytes_;
    std::array<const std::byte *, Vectors> panels_;
    std::array<const std::byte *, Vectors> columns_; // a byte further for each column before the vector's in its panel
    int64_t inGroup_;                                // in chunks
    int64_t group_ = 0;                              // in bytes
};

} // namespace AsdOps::PanelGemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
