#include <algorithm>

#include "kernels/cumsum/cumsum/cumsum_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cumsum/cumsum/cumsum_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::CumsumOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Tiling = CumsumTilingData;

// Each lane plus all lanes before it.
template <size_t Distance = 1, class V> HWY_INLINE V PrefixSums(V v)
{
    const hn::DFromV<V> d;
    if constexpr (Distance < hn::MaxLanes(d)) {
        return PrefixSums<2 * Distance>(hn::Add(v, hn::SlideUpLanes(d, v, Distance)));
    } else {
        return v;
    }
}

template <class T> class Scanner {
    using Sum = SumReducer<T>;
    using D = typename Sum::D;
    using V = typename Sum::V;
    static constexpr int64_t kLanes = Sum::kLanes;

public:
    static void Run(const Mki::KernelArgs &args)
    {
        const Scanner scanner(args);
        const Tiling &tiling = scanner.tiling_;
        if (tiling.isSplit) {
            ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) { scanner.SumPieces(begin, end); });
            ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) { scanner.ScanPieces(begin, end); });
        } else {
            ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) { scanner.ScanLines(begin, end); });
        }
    }

private:
    explicit Scanner(const Mki::KernelArgs &args)
        : tiling_(args.Tiling<Tiling>()), x_(args.In<T>(X) + tiling_.firsts[0]), y_(args.Out<T>(0) + tiling_.firsts[1]),
          totals_(args.Scratch<Total<T>>())
    {
    }

    static HWY_INLINE V Load(const T *from, int64_t count, int64_t step)
    {
        return step == -1 && count == kLanes ? hn::Reverse(D(), Sum::Load(from - (kLanes - 1)))
                                             : Sum::Load(from, count, step);
    }

    static HWY_INLINE void Store(V totals, T *to, int64_t count, int64_t step)
    {
        if (step == -1 && count == kLanes) {
            StoreWholeLanes(CastLanes<T>(hn::Reverse(D(), totals)), to - (kLanes - 1));
        } else {
            StoreLanes(CastLanes<T>(totals), to, count, step);
        }
    }

    // Only one addition for each vector depends on the previous vector, which keeps the dependency chain short.
    static HWY_INLINE void ScanVector(Partial<V> &carry, bool exclusive, const T *x, int64_t xStep, T *y, int64_t yStep,
                                      int64_t count)
    {
        const V sums = PrefixSums(Load(x, count, xStep));
        const V within = exclusive ? hn::Slide1Up(D(), sums) : sums;
        Store(hn::Add(carry.value, Sum::Finish({within, carry.extra})), y, count, yStep);
        carry = Sum::Merge(carry, Sum::Of(hn::BroadcastLane<kLanes - 1>(sums)));
    }

    HWY_NOINLINE void ScanPiece(const Offsets &line, int64_t piece, Total<T> before) const
    {
        const T *x = x_ + line[0];
        T *y = y_ + line[1];
        const int64_t xStep = tiling_.lines.steps[0];
        const int64_t yStep = tiling_.lines.steps[1];
        const bool exclusive = tiling_.exclusive;
        const int64_t end = tiling_.pieces.End(piece);
        int64_t at = tiling_.pieces.Begin(piece);
        Partial<V> carry = Sum::Of(hn::Set(D(), before.Value()));
        if (xStep == 1 && yStep == 1) {
            for (; at + kLanes <= end; at += kLanes) {
                ScanVector(carry, exclusive, x + at, 1, y + at, 1, kLanes);
            }
        }
        for (; at < end; at += kLanes) {
            ScanVector(carry, exclusive, x + at * xStep, xStep, y + at * yStep, yStep, std::min(kLanes, end - at));
        }
    }

    HWY_NOINLINE Total<T> SumPiece(const Offsets &line, int64_t piece) const
    {
        const int64_t begin = tiling_.pieces.Begin(piece);
        const int64_t end = tiling_.pieces.End(piece);
        const auto sum = ReduceRun(Sum(), x_ + line[0] + (tiling_.lines.steps[0] == 1 ? begin : 1 - end), end - begin);
        if constexpr (Sum::kHasExtra) {
            return {sum.value, sum.extra};
        } else {
            return {sum.value};
        }
    }

    void SumPieces(int64_t begin, int64_t end) const
    {
        const Lines &lines = tiling_.lines;
        for (int64_t item = begin; item < end; ++item) {
            totals_[item] = SumPiece(OffsetsAt(lines.starts, item % lines.count), item / lines.count);
        }
    }

    void ScanPieces(int64_t begin, int64_t end) const
    {
        const Lines &lines = tiling_.lines;
        for (int64_t item = begin; item < end; ++item) {
            Total<T> before;
            for (int64_t earlier = item % lines.count; earlier < item; earlier += lines.count) {
                before = before + totals_[earlier];
            }
            ScanPiece(OffsetsAt(lines.starts, item % lines.count), item / lines.count, before);
        }
    }

    void ScanAlong(const Offsets &line) const
    {
        Total<T> before;
        ScanPiece(line, 0, before);
        for (int64_t piece = 1; piece < tiling_.pieces.count; ++piece) {
            before = before + SumPiece(line, piece - 1);
            ScanPiece(line, piece, before);
        }
    }

    // Whether a row of `count` results may be stored as whole vectors, which overrun into rows that are written later.
    // That is much faster than partial stores. `along` and `apart` are the strides of x and y.
    bool MaySpill(int64_t count, Offsets along, Offsets apart) const
    {
        return along[0] == 1 && along[1] == 1 && apart[0] == count && apart[1] == count && x_ != y_;
    }

    // The additions of `ScanAlong` for lines of one piece, with at least a vector of y after the last one.
    HWY_NOINLINE void ScanSpilling(const Offsets &first, int64_t lines) const
    {
        const int64_t length = tiling_.lines.length;
        const bool exclusive = tiling_.exclusive;
        const T *x = x_ + first[0];
        T *y = y_ + first[1];
        for (int64_t line = 0; line < lines; ++line, x += length, y += length) {
            Partial<V> carry = Sum::Empty();
            for (int64_t at = 0; at < length; at += kLanes) {
                ScanVector(carry, exclusive, x + at, 1, y + at, 1, kLanes);
            }
        }
    }

    // Scans up to `kStrip` lines side by side, a few elements of each at a time, so that memory is read in long runs.
    static constexpr int64_t kStrip = 1024;
    HWY_NOINLINE void ScanAcross(const Offsets &first, int64_t lines) const
    {
        const int64_t length = tiling_.lines.length;
        const int64_t xStep = tiling_.lines.steps[0];
        const int64_t yStep = tiling_.lines.steps[1];
        const int64_t xApart = lines == 1 ? 1 : tiling_.lines.starts.ColumnStride(0);
        const int64_t yApart = lines == 1 ? 1 : tiling_.lines.starts.ColumnStride(1);
        const bool exclusive = tiling_.exclusive;
        const int64_t spilling = MaySpill(lines, {xApart, yApart}, {xStep, yStep}) ? length - kLanes : 0;
        Partial<V> carries[kStrip / kLanes];
        const int64_t band = lines > kLanes ? 4 : length;
        const int64_t last = (lines - 1) & -kLanes;
        for (int64_t begin = 0; begin < length; begin += band) {
            const int64_t end = std::min(begin + band, length);
            for (int64_t done = 0; done <= last; done += kLanes) {
                const int64_t line = done == 0 ? last : done - kLanes; // the one that spills goes first
                const T *x = x_ + first[0] + line * xApart;
                T *y = y_ + first[1] + line * yApart;
                Partial<V> carry = begin == 0 ? Sum::Empty() : carries[line / kLanes];
                const auto scan = [&](int64_t at, int64_t count, int64_t xStride, int64_t yStride) HWY_ATTR {
                    const V before = Sum::Finish(carry);
                    carry = Sum::Merge(carry, Sum::Of(Sum::Load(x + at * xStep, count, xStride)));
                    StoreLanes(CastLanes<T>(exclusive ? before : Sum::Finish(carry)), y + at * yStep, count, yStride);
                };
                int64_t at = begin;
                for (; at < std::min(end, spilling); ++at) {
                    scan(at, kLanes, 1, 1);
                }
                for (; at < end; ++at) {
                    scan(at, std::min(kLanes, lines - line), xApart, yApart);
                }
                carries[line / kLanes] = carry;
            }
        }
    }

    // The same additions as `ScanAcross`, one by one. In short bands, the processor overlaps those of different lines.
    static constexpr int64_t kBand = 16;
    static constexpr int64_t kFewLines = 4;
    HWY_NOINLINE void ScanScalars(const Offsets &first, int64_t lines) const
    {
        const int64_t length = tiling_.lines.length;
        const int64_t xStep = tiling_.lines.steps[0];
        const int64_t yStep = tiling_.lines.steps[1];
        const int64_t xApart = tiling_.lines.starts.ColumnStride(0);
        const int64_t yApart = tiling_.lines.starts.ColumnStride(1);
        const bool exclusive = tiling_.exclusive;
        Total<T> carries[kFewLines]; // more lines than this are a single band long
        for (int64_t begin = 0; begin < length; begin += kBand) {
            const int64_t count = std::min(kBand, length - begin);
            for (int64_t line = 0; line < lines; ++line) {
                const T *x = x_ + first[0] + line * xApart + begin * xStep;
                T *y = y_ + first[1] + line * yApart + begin * yStep;
                Total<T> total = begin == 0 ? Total<T>() : carries[line];
                for (int64_t at = 0; at < count; ++at) {
                    const auto before = total.Value();
                    total = total + Total<T>{x[at * xStep]};
                    y[at * yStep] = static_cast<T>(exclusive ? before : total.Value());
                }
                if (length > kBand) {
                    carries[line] = total;
                }
            }
        }
    }

    void ScanRow(const Offsets &first, int64_t lines) const
    {
        const Lines &all = tiling_.lines;
        // Partial vectors are slower than scalars, unless those need converting or compensating.
        if constexpr (!Mki::Is16BitFloat<T>) {
            if (tiling_.isInner ? all.length < (Sum::kHasExtra ? 3 : kBand) : lines <= kFewLines) {
                ScanScalars(first, lines);
                return;
            }
        }
        const Offsets apart = {all.starts.ColumnStride(0), all.starts.ColumnStride(1)};
        int64_t line = 0;
        if (tiling_.isInner && tiling_.pieces.count == 1 && lines > kLanes &&
            MaySpill(all.length, {all.steps[0], all.steps[1]}, apart)) {
            line = lines - kLanes;
            ScanSpilling(first, line);
        }
        for (; line < lines; line += tiling_.isInner ? 1 : kStrip) {
            const Offsets start = {first[0] + line * apart[0], first[1] + line * apart[1]};
            if (tiling_.isInner) {
                ScanAlong(start);
            } else {
                ScanAcross(start, std::min(kStrip, lines - line));
            }
        }
    }

    void ScanLines(int64_t begin, int64_t end) const
    {
        const Layout &starts = tiling_.lines.starts;
        ForEachBlock(starts, begin, end, [&](const Offsets &first, int64_t rows, int64_t columns) {
            for (int64_t row = 0; row < rows; ++row) {
                ScanRow({first[0] + row * starts.RowStride(0), first[1] + row * starts.RowStride(1)}, columns);
            }
        });
    }

    const Tiling &tiling_;
    const T *x_;
    T *y_;
    Total<T> *totals_;
};

void Scan(const Mki::KernelArgs &args)
{
    Mki::VisitDtype<Mki::kArithmeticDtypes>(args.launch.GetInDesc(X).dtype, [&]<class T>() { Scanner<T>::Run(args); });
}

} // namespace
} // namespace AsdOps::CumsumOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::CumsumOp {
namespace {
HWY_EXPORT(Scan);
} // namespace

Mki::Status CumsumOnCpu(const Mki::KernelArgs &args)
{
    HWY_DYNAMIC_DISPATCH(Scan)(args);
    return {};
}

} // namespace AsdOps::CumsumOp
#endif
