#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <span>

#include "kernels/embedding_backward/embedding_backward/embedding_backward_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/embedding_backward/embedding_backward/embedding_backward_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/bytes-inl.h"
#include "kernels/common/cpu/cast-inl.h"
#include "kernels/common/cpu/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::EmbeddingBackwardOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Tiling = EmbeddingBackwardTilingData;
using Terms = std::span<const int64_t>; // where each starts in grad

template <class D, class T>
HWY_INLINE auto PartialSum(D d, const T *grad, Terms terms, int64_t column, int64_t count, int64_t stride)
{
    auto sum = hn::Zero(LanesOf<T, D>());
    for (const int64_t term : terms) {
        sum = hn::Add(sum, LoadLanes(d, grad + term + column * stride, count, stride));
    }
    return sum;
}

// The loop over the terms is too short to pay for itself on one vector, so columns with no gaps go in runs of four.
constexpr int64_t kRunVectors = 4;
template <class T> constexpr int64_t kRunColumns = kRunVectors * kLaneCount<hn::ScalableTag<ComputeOf<T>>>;

template <class T, class Load> HWY_INLINE auto SumRun(const T *grad, Terms terms, const Load &load)
{
    const auto zero = hn::Zero(hn::ScalableTag<ComputeOf<T>>());
    std::array sums = {zero, zero, zero, zero};
    for (const int64_t term : terms) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < kRunVectors; ++i) {
            sums[i] = hn::Add(sums[i], load(grad + term, i));
        }
    }
    return sums;
}

template <class T> HWY_INLINE void AddRun(const T *grad, Terms terms, double *totals)
{
    const hn::ScalableTag<ComputeOf<T>> d;
    const hn::ScalableTag<double> wide;
    const auto add = [&](auto sum) HWY_ATTR {
        hn::Store(hn::Add(hn::Load(wide, totals), sum), wide, totals);
        totals += kLaneCount<decltype(wide)>;
    };
    const auto load = [d](const T *run, int64_t i) HWY_ATTR { return LoadLanes(d, run + i * kLaneCount<decltype(d)>); };
    for (const auto sum : SumRun(grad, terms, load)) {
        if constexpr (std::same_as<T, double>) {
            add(sum);
        } else {
            add(hn::PromoteLowerTo(wide, sum));
            add(hn::PromoteUpperTo(wide, sum));
        }
    }
}

template <class T> void SumFewTerms(const Tiling &tiling, const T *grad, Terms terms, T *out)
{
    const hn::ScalableTag<ComputeOf<T>> d;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    const auto frequency = hn::Set(d, static_cast<ComputeOf<T>>(terms.size()));
    const auto scaled = [=, scales = tiling.scales](auto sum)
                            HWY_ATTR { return scales ? hn::Div(sum, frequency) : sum; };
    const bool hasRuns = tiling.gradColumnStride == 1 && tiling.outColumnStride == 1;
    int64_t column = 0;
    for (const int64_t end = hasRuns ? tiling.columns & -kRunColumns<T> : 0; column < end; column += kRunColumns<T>) {
        const auto sums = SumRun(grad + column, terms, [d](const T *run, int64_t i) HWY_ATTR {
            return LoadOfTwo(d, run + (i & -2) * kLanes, i % 2 != 0);
        });
        StoreTwo(scaled(sums[0]), scaled(sums[1]), out + column, false);
        StoreTwo(scaled(sums[2]), scaled(sums[3]), out + column + 2 * kLanes, false);
    }
    for (; column < tiling.columns; column += kLanes) {
        const int64_t count = std::min(kLanes, tiling.columns - column);
        StoreLanes(scaled(PartialSum(d, grad, terms, column, count, tiling.gradColumnStride)),
                   out + column * tiling.outColumnStride, count, tiling.outColumnStride);
    }
}

// A strip of columns at a time, so that the totals stay in the L1 cache and each term is read as a run.
template <class T> void SumManyTerms(const Tiling &tiling, const T *grad, Terms terms, T *out)
{
    const hn::ScalableTag<double> d;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    constexpr int64_t kStrip = 1024;
    const auto divisor = hn::Set(d, tiling.scales ? static_cast<double>(terms.size()) : 1);
    for (int64_t first = 0; first < tiling.columns; first += kStrip) {
        const int64_t strip = std::min(kStrip, tiling.columns - first);
        HWY_ALIGN double totals[kStrip];
        std::fill_n(totals, RoundUp(strip, kLanes), 0);
        for (size_t term = 0; term < terms.size(); term += Tiling::kTermsPerPartialSum) {
            const Terms some = terms.subspan(term, std::min<size_t>(Tiling::kTermsPerPartialSum, terms.size() - term));
            int64_t at = 0;
            for (; tiling.gradColumnStride == 1 && at + kRunColumns<T> <= strip; at += kRunColumns<T>) {
                AddRun(grad + first + at, some, totals + at);
            }
            for (; at < strip; at += kLanes) {
                const auto sum =
                    PartialSum(d, grad, some, first + at, std::min(kLanes, strip - at), tiling.gradColumnStride);
                hn::Store(hn::Add(hn::Load(d, totals + at), CastLanes<double>(sum)), d, totals + at);
            }
        }
        for (int64_t at = 0; at < strip; at += kLanes) {
            StoreLanes(CastLanes<T>(hn::Div(hn::Load(d, totals + at), divisor)),
                       out + (first + at) * tiling.outColumnStride, std::min(kLanes, strip - at),
                       tiling.outColumnStride);
        }
    }
}

template <class T> void SumRowsOf(const Mki::KernelArgs &args, int64_t begin, int64_t end)
{
    const auto &tiling = args.Tiling<Tiling>();
    const int64_t *starts = args.Scratch<int64_t>();
    for (int64_t row = begin; row < end; ++row) {
        const Terms terms(starts + tiling.termsAt + starts[row], starts[row + 1] - starts[row]);
        T *out = args.Out<T>(0) + row * tiling.outRowStride;
        if (terms.size() > Tiling::kTermsPerPartialSum) {
            SumManyTerms(tiling, args.In<T>(GRAD), terms, out);
        } else if (!terms.empty()) {
            SumFewTerms(tiling, args.In<T>(GRAD), terms, out);
        } else if (tiling.outColumnStride == 1) {
            const int64_t first = row;
            while (tiling.outRowStride == tiling.columns && row + 1 < end && starts[row + 2] == starts[row]) {
                ++row; // neighbouring rows with no terms are one run
            }
            ZeroBytes(out, (row + 1 - first) * tiling.columns * static_cast<int64_t>(sizeof(T)),
                      tiling.nonTemporalStores);
        } else {
            for (int64_t column = 0; column < tiling.columns; ++column) {
                out[column * tiling.outColumnStride] = T(0);
            }
        }
    }
    hwy::FlushStream();
}

void SumRows(const Mki::KernelArgs &args, int64_t begin, int64_t end)
{
    Mki::VisitDtype<Mki::kRealDtypes>(args.launch.GetInDesc(GRAD).dtype,
                                      [&]<class T>() { SumRowsOf<T>(args, begin, end); });
}

} // namespace
} // namespace AsdOps::EmbeddingBackwardOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::EmbeddingBackwardOp {
using namespace Mki;
namespace {

HWY_EXPORT(SumRows);

// A counting sort, which keeps the order of positions. It says whether every index was allowed.
bool SortTerms(const EmbeddingBackwardTilingData &tiling, const void *indices, int64_t *starts)
{
    const ValueCheck &check = tiling.indices;
    bool isAllowed = true;
    const auto forEachTerm = [&](const auto &visit) {
        for (int64_t position = 0; position < check.elements; ++position) {
            const int64_t row = check.Read(indices, position);
            if (!check.Allows(row)) {
                isAllowed = false;
            } else if (row != tiling.paddingRow) {
                visit(row, position);
            }
        }
    };
    // A row is counted two slots ahead. Placing its terms then advances its cursor to the next row's start, which
    // leaves `starts` right.
    std::fill_n(starts, tiling.termsAt, 0);
    forEachTerm([&](int64_t row, int64_t) { ++starts[row + 2]; });
    std::partial_sum(starts, starts + tiling.termsAt, starts);
    int64_t *terms = starts + tiling.termsAt;
    forEachTerm([&](int64_t row, int64_t position) { terms[starts[row + 1]++] = tiling.gradRows.Offset(position); });
    return isAllowed;
}

} // namespace

Status EmbeddingBackwardOnCpu(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<EmbeddingBackwardTilingData>();
    auto *starts = args.Scratch<int64_t>();
    const bool isAllowed = tiling.split.items != 0 && SortTerms(tiling, args.In(INDICES), starts);
    // Finds the row at which this many items, counting both rows and terms, have been done.
    const auto rowAfter = [&](int64_t items) {
        const auto rows = std::views::iota(int64_t{0}, tiling.rows + 1);
        return *std::ranges::partition_point(rows.begin(), rows.end() - 1,
                                             [&](int64_t row) { return row + starts[row] < items; });
    };
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        HWY_DYNAMIC_DISPATCH(SumRows)(args, rowAfter(begin), rowAfter(end));
    });
    return isAllowed ? Status() : CheckValuesOnCpu(tiling.indices, args.In(INDICES), kBadEmbeddingIndex);
}

} // namespace AsdOps::EmbeddingBackwardOp
#endif
