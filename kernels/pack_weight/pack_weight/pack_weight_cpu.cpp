#include <algorithm>
#include <utility>

#include "kernels/pack_weight/pack_weight/pack_weight_kernels.h"
#include "kernels/pack_weight/pack_weight/tiling/pack_weight_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pack_weight/pack_weight/pack_weight_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/gemm/cpu/matrix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::PackWeightOp::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;
namespace {

using Mki::PackedLayout;
using WordLanes = hn::RebindToUnsigned<FloatLanes>;
using Words = hn::Vec<WordLanes>;

// Packs as many columns as a vector has lanes. It transposes them a chunk at a time, so each lane follows a column.
template <class Held> class ColumnPacker {
public:
    ColumnPacker(const PackWeightTilingData &tiling, const Mki::Tensor &weight, std::byte *packed, int64_t panel,
                 int64_t inPanel)
        : tiling_(tiling), weight_(weight), expertStart_(panel / tiling.layout.panels * tiling.expertStride),
          column_(panel % tiling.layout.panels * PackedLayout::kPanelColumns + inPanel), inPanel_(inPanel),
          panel_(packed + panel * tiling.layout.panelBytes)
    {
    }

    void PackGroup(int64_t group)
    {
        const int64_t first = group * tiling_.chunksPerGroup;
        const int64_t end = std::min(first + tiling_.chunksPerGroup, tiling_.layout.chunks);
        FloatVector scale = hn::Zero(kFloats);
        if constexpr (IsQuantised<Held>) {
            scale = ChooseScale(first, end);
            StoreWholeLanes(scale, At<Mki::bf16_t>(PlaceOfScale(tiling_.layout, inPanel_, group)));
        }
        for (int64_t chunk = first; chunk < end; ++chunk) {
            Read(chunk);
            for (int64_t term = 0; term < kChunk; term += kTermsPerLine<Held>) {
                WriteLine(term, chunk * kChunk + term, scale);
            }
        }
    }

private:
    static constexpr int64_t kChunk = kTermsPerChunk<Held>;
    static constexpr FloatLanes kFloats = {};
    static constexpr WordLanes kWords = {};

    template <class T> T *At(int64_t place) const { return reinterpret_cast<T *>(panel_ + place); }
    FloatVector Term(int64_t term) const { return hn::Load(kFloats, terms_ + term * kFloatLanes); }

    void Read(int64_t chunk)
    {
        if (std::exchange(chunkRead_, chunk) == chunk) {
            return;
        }
        const int64_t columns = std::min(kFloatLanes, tiling_.columns - column_);
        const int64_t terms = columns > 0 ? std::min(kChunk, tiling_.depth - chunk * kChunk) : 0;
        std::fill(terms_ + terms * kFloatLanes, std::end(terms_), 0.0F);
        Mki::VisitDtype<Mki::kFloatDtypes>(weight_.desc.dtype, [&]<class T>() {
            if (const MatrixView<const T> all = {static_cast<const T *>(weight_.data) + expertStart_, tiling_.strides};
                terms != 0) {
                WidenMatrix(all.From(chunk * kChunk, column_), terms, columns, terms_, kFloatLanes);
            }
        });
    }

    // Returns the group's scale, rounded to bfloat16.
    FloatVector ChooseScale(int64_t first, int64_t end)
    {
        FloatVector extreme = hn::Zero(kFloats);
        FloatVector spoilt = hn::Zero(kFloats); // NaN after an infinity or a NaN
        for (int64_t chunk = first; chunk < end; ++chunk) {
            Read(chunk);
            for (int64_t term = 0; term < kChunk; ++term) {
                extreme = hn::IfThenElse(hn::Gt(hn::Abs(Term(term)), hn::Abs(extreme)), Term(term), extreme);
                spoilt = hn::Add(spoilt, hn::Sub(Term(term), Term(term)));
            }
        }
        const FloatVector exact = hn::Div(extreme, hn::Set(kFloats, Held::kExtreme));
        const FloatVector size =
            hn::Min(hn::Max(hn::Abs(exact), hn::Set(kFloats, Held::kMinScale)), hn::Set(kFloats, Held::kMaxScale));
        const FloatVector scale = hn::Add(hn::CopySign(size, exact), spoilt);
        return Detail::Widen<Mki::bf16_t, FloatLanes>(Detail::Narrow<Mki::bf16_t>(scale));
    }

    static Words Quantise(FloatVector weights, FloatVector scale)
    {
        const FloatVector steps = hn::Div(weights, scale);
        const FloatVector known = hn::IfThenZeroElse(hn::IsNaN(steps), steps);
        const FloatVector held = hn::Clamp(known, hn::Set(kFloats, Held::kExtreme), hn::Set(kFloats, Held::kMax));
        return hn::Add(hn::BitCast(kWords, hn::NearestInt(held)), hn::Set(kWords, Held::kZeroPoint));
    }

    void WriteLine(int64_t inChunk, int64_t term, FloatVector scale) const
    {
        if constexpr (std::is_same_v<Held, Mki::fp16_t>) {
            for (const int64_t next : {0, 1}) {
                StoreWholeLanes(Term(inChunk + next), At<Held>(PlaceInPanel<Held>(inPanel_, term + next)));
            }
        } else {
            Words words = hn::Zero(kWords);
            for (int next = 0; next < kTermsPerLine<Held>; ++next) {
                const FloatVector weights = Term(inChunk + next);
                if constexpr (IsQuantised<Held>) {
                    words = hn::Or(words, hn::ShiftLeftSame(Quantise(weights, scale), ShiftOfCode(next)));
                } else { // a bfloat16 is the high half of its float32
                    const int shift = (kTermsPerLine<Held> - 1 - next) * 16;
                    words = hn::Or(words, hn::ShiftRightSame(hn::BitCast(kWords, weights), shift));
                }
            }
            hn::StoreU(words, kWords, At<uint32_t>(PlaceInPanel<Held>(inPanel_, term)));
        }
    }

    HWY_ALIGN float terms_[kChunk * kFloatLanes] = {};
    const PackWeightTilingData &tiling_;
    const Mki::Tensor &weight_;
    int64_t expertStart_;
    int64_t column_;
    int64_t inPanel_;
    std::byte *panel_;
    int64_t chunkRead_ = -1;
};

void PackPanels(const Mki::KernelArgs &args, int64_t begin, int64_t end)
{
    const auto &tiling = args.Tiling<PackWeightTilingData>();
    VisitHeld(args.launch.GetOutDesc(0), [&]<class Held>() {
        constexpr int64_t kColumns = PackedLayout::kPanelColumns;
        for (int64_t column = begin * kColumns; column < end * kColumns; column += kFloatLanes) {
            ColumnPacker<Held> packer(tiling, args.launch.GetInTensor(WEIGHT), args.Out(0), column / kColumns,
                                      column % kColumns);
            for (int64_t group = 0; group < tiling.groups; ++group) {
                packer.PackGroup(group);
            }
        }
    });
}

} // namespace
} // namespace AsdOps::PackWeightOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::PackWeightOp {

HWY_EXPORT(PackPanels);

Mki::Status PackWeightOnCpu(const Mki::KernelArgs &args)
{
    ForEachRange(args, args.Tiling<PackWeightTilingData>().split,
                 [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(PackPanels)(args, begin, end); });
    return {};
}

} // namespace AsdOps::PackWeightOp
#endif
