#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/common/order.h"
#include "kernels/top_k/top_k/top_k_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/top_k/top_k/top_k_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::TopKOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Tiling = TopKTilingData;

static_assert(std::endian::native == std::endian::little, "Highway's 128-bit keys have their low half first");
uint64_t *AsKeys(uint64_t *ranks) { return ranks; }
hwy::uint128_t *AsKeys(__uint128_t *ranks) { return reinterpret_cast<hwy::uint128_t *>(ranks); }

template <class AnyRank> void Sort(AnyRank *ranks, int64_t count)
{
    hwy::VQSort(AsKeys(ranks), count, hwy::SortAscending());
}

// Moves the k lowest to the front, with the highest of them last.
template <class AnyRank> void Select(AnyRank *ranks, int64_t count, int64_t k)
{
    hwy::VQSelect(AsKeys(ranks), count, k - 1, hwy::SortAscending());
}

template <class T> class Ranker {
    using Value = ComputeOf<T>;
    using Ranked = RankOf<Value>;
    using D = hn::ScalableTag<Value>;
    static constexpr int64_t kLanes = kLaneCount<D>;

public:
    static void Run(const Mki::KernelArgs &args)
    {
        const auto &tiling = args.Tiling<Tiling>();
        const int64_t pieces = tiling.pieces.count;
        const auto buffer = [&](int64_t index) { return args.Scratch<Ranked>() + index * tiling.bufferStride; };
        ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
            if (pieces == 1) {
                RankLines(args, begin, end, buffer(begin / tiling.split.itemsPerTask));
                return;
            }
            for (int64_t item = begin; item < end; ++item) {
                const Ranker line(args, OffsetsAt(tiling.lines.starts, item / pieces));
                Select(buffer(item), line.Collect(item % pieces, buffer(item)), tiling.k);
            }
        });
        for (int64_t line = 0; line < tiling.lines.count && pieces > 1; ++line) {
            Ranked *ranks = buffer(line * pieces);
            for (int64_t piece = 1; piece < pieces; ++piece) {
                std::memmove(ranks + piece * tiling.k, buffer(line * pieces + piece), tiling.k * sizeof(Ranked));
            }
            Ranker(args, OffsetsAt(tiling.lines.starts, line)).Write(ranks, tiling.candidates);
        }
    }

private:
    Ranker(const Mki::KernelArgs &args, const Offsets &start)
        : tiling_(args.Tiling<Tiling>()), step_(tiling_.lines.steps[0])
    {
        x_ = args.In<T>(X) + start[0];
        values_ = args.Out<T>(0) + start[1];
        indices_ = args.Out<int64_t>(1) + start[2];
    }

    static void RankLines(const Mki::KernelArgs &args, int64_t begin, int64_t end, Ranked *ranks)
    {
        const Layout &starts = args.Tiling<Tiling>().lines.starts;
        Offsets rowStrides = {};
        Offsets columnStrides = {};
        for (size_t operand = 0; operand < kMaxOperands; ++operand) {
            rowStrides[operand] = starts.RowStride(operand);
            columnStrides[operand] = starts.ColumnStride(operand);
        }
        ForEachBlock(starts, begin, end, [&](const Offsets &first, int64_t rows, int64_t columns) {
            for (int64_t row = 0; row < rows; ++row) {
                for (int64_t column = 0; column < columns; ++column) {
                    Offsets start = first;
                    for (size_t operand = 0; operand < kMaxOperands; ++operand) {
                        start[operand] += row * rowStrides[operand] + column * columnStrides[operand];
                    }
                    const Ranker line(args, start);
                    line.tiling_.lines.length <= kShortLine ? line.WriteShortLine()
                                                            : line.Write(ranks, line.Collect(0, ranks));
                }
            }
        });
    }

    // An element's place is the number of ranks before its own. For so few, counting them beats any sort.
    static constexpr bool kCountsInVectors = sizeof(Ranked) == sizeof(uint64_t) && HWY_TARGET <= HWY_AVX3;
    static constexpr int64_t kShortLine = kCountsInVectors ? 32 : 12;
    HWY_INLINE void WriteShortLine() const
    {
        const int64_t length = tiling_.lines.length;
        HWY_ALIGN Ranked ranks[kShortLine];
        std::fill_n(ranks, kShortLine, ~Ranked{0});
        for (int64_t index = 0; index < length; ++index) {
            ranks[index] = Rank(static_cast<Value>(x_[index * step_]), index, tiling_.largest);
        }
        Ranked sorted[kShortLine];
        for (int64_t index = 0; index < length; ++index) {
            sorted[CountBefore(ranks, length, ranks[index])] = ranks[index];
        }
        WriteSorted(sorted);
    }

    static HWY_INLINE size_t CountBefore(const Ranked *ranks, int64_t length, Ranked own)
    {
        size_t count = 0;
        if constexpr (kCountsInVectors) {
            constexpr int64_t kMinForVectors = 5; // a vector must wait for the ranks that were just stored one by one
            const hn::ScalableTag<Ranked> d;
            if (length >= kMinForVectors) {
                for (int64_t other = 0; other < length; other += kLaneCount<decltype(d)>) {
                    count += hn::CountTrue(d, hn::Lt(hn::Load(d, ranks + other), hn::Set(d, own)));
                }
                return count;
            }
        }
#pragma GCC unroll 1
        for (int64_t other = 0; other < length; ++other) {
            count += ranks[other] < own ? 1 : 0;
        }
        return count;
    }

    // Leaves candidates, among which are the piece's k best, and returns their count.
    HWY_NOINLINE int64_t Collect(int64_t piece, Ranked *ranks) const
    {
        int64_t at = tiling_.pieces.Begin(piece);
        const int64_t end = tiling_.pieces.End(piece);
        int64_t count = tiling_.filters ? tiling_.capacity - Tiling::kCpuStep : tiling_.capacity;
        RankAll(at, count, ranks);
        for (at += count; at < end;) {
            Select(ranks, count, tiling_.k);
            count = Filter(at, end, ranks);
        }
        return count;
    }

    HWY_INLINE void RankAll(int64_t first, int64_t count, Ranked *ranks) const
    {
        const bool largest = tiling_.largest;
        for (int64_t at = 0; at < count; at += kLanes) {
            const int64_t some = std::min(kLanes, count - at);
            HWY_ALIGN Value lanes[kLanes];
            hn::Store(LoadLanes(D(), x_ + (first + at) * step_, some, step_), D(), lanes);
            for (int64_t lane = 0; lane < some; ++lane) {
                ranks[at + lane] = Rank(lanes[lane], first + at + lane, largest);
            }
        }
    }

    // A bit for each of the next elements that may beat `bar`. Whether a NaN does is left to its rank.
    HWY_INLINE uint64_t Contenders(const T *x, int64_t count, int64_t step, hn::Vec<D> bar, bool mirrors) const
    {
        uint64_t bits = 0;
        for (int64_t at = 0; at < count; at += kLanes) {
            const auto some = LoadLanes(D(), x + at * step, std::min(kLanes, count - at), step);
            bits |= hn::BitsFromMask(D(), IsAboveOrNaN(MirrorIf(mirrors, some), bar)) << at;
        }
        return bits & ~uint64_t{0} >> (Tiling::kCpuStep - count);
    }

    // Appends what beats the k selected ranks, until the buffer is full. It advances `next` and returns the new count.
    HWY_INLINE int64_t Filter(int64_t &next, int64_t end, Ranked *ranks) const
    {
        constexpr int64_t kStep = Tiling::kCpuStep;
        const bool largest = tiling_.largest;
        const int64_t full = tiling_.capacity - kStep;
        const T *x = x_;
        const int64_t step = step_;
        int64_t count = tiling_.k;
        const Ranked limit = ranks[count - 1];
        const auto bar = MirrorIf(!largest, hn::Set(D(), static_cast<Value>(x[IndexOfRank(limit) * step])));
        int64_t at = next;
        for (; at < end && count < full; at += kStep) {
            uint64_t bits = step == 1 && at + kStep <= end
                                ? Contenders(x + at, kStep, 1, bar, !largest)
                                : Contenders(x + at * step, std::min(kStep, end - at), step, bar, !largest);
            for (; bits != 0; bits &= bits - 1) {
                const int64_t index = at + std::countr_zero(bits);
                ranks[count] = Rank(static_cast<Value>(x[index * step]), index, largest);
                count += ranks[count] < limit ? 1 : 0;
            }
        }
        next = at;
        return count;
    }

    HWY_NOINLINE void Write(Ranked *ranks, int64_t count) const
    {
        // Selecting first saves time only where it drops many.
        if (const int64_t k = tiling_.k; count - k > std::max<int64_t>(k / 4, 64)) {
            Select(ranks, count, k);
            count = k;
        }
        if constexpr (std::same_as<Value, double>) {
            SortByLeadingBits(ranks, count);
        } else {
            Sort(ranks, count);
        }
        WriteSorted(ranks);
    }

    // Sorting 64 bits is much quicker than sorting 128, and few doubles differ only in their last bits. So the index
    // takes the place of those bits, and only the runs that tie without them are sorted again.
    HWY_INLINE void SortByLeadingBits(Ranked *ranks, int64_t count) const
    {
        const uint64_t indexMask = std::bit_ceil<uint64_t>(tiling_.lines.length) - 1;
        const auto leadingBits = [&](Ranked rank) { return static_cast<uint64_t>(rank >> 64) & ~indexMask; };
        auto *shortRanks = reinterpret_cast<uint64_t *>(ranks); // they share memory, hence `memcpy`
        for (int64_t at = 0; at < count; ++at) {
            const uint64_t shortRank = leadingBits(ranks[at]) | IndexOfRank(ranks[at]);
            std::memcpy(shortRanks + at, &shortRank, sizeof(shortRank));
        }
        Sort(shortRanks, count);
        for (int64_t at = count; at-- > 0;) {
            uint64_t shortRank = 0;
            std::memcpy(&shortRank, shortRanks + at, sizeof(shortRank));
            const auto index = static_cast<int64_t>(shortRank & indexMask);
            ranks[at] = Rank(x_[index * step_], index, tiling_.largest);
        }
        Ranked *end = ranks + count;
        for (Ranked *run = std::is_sorted_until(ranks, end); run != end; run = std::is_sorted_until(run, end)) {
            const auto ties = std::ranges::equal_range(ranks, end, leadingBits(*run), {}, leadingBits);
            Sort(ties.data(), std::ssize(ties));
            run = ties.end();
        }
    }

    HWY_INLINE void WriteSorted(const Ranked *ranks) const
    {
        const int64_t valueStep = tiling_.lines.steps[1];
        const int64_t indexStep = tiling_.lines.steps[2];
        for (int64_t place = 0; place < tiling_.k; ++place) {
            const int64_t index = IndexOfRank(ranks[place]);
            values_[place * valueStep] = x_[index * step_];
            indices_[place * indexStep] = index;
        }
    }

    const Tiling &tiling_;
    int64_t step_;
    const T *x_;
    T *values_;
    int64_t *indices_;
};

void FindTopK(const Mki::KernelArgs &args)
{
    Mki::VisitDtype<Mki::kArithmeticDtypes>(args.launch.GetInDesc(X).dtype, [&]<class T>() { Ranker<T>::Run(args); });
}

} // namespace
} // namespace AsdOps::TopKOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::TopKOp {
namespace {
HWY_EXPORT(FindTopK);
} // namespace

Mki::Status TopKOnCpu(const Mki::KernelArgs &args)
{
    HWY_DYNAMIC_DISPATCH(FindTopK)(args);
    return {};
}

} // namespace AsdOps::TopKOp
#endif
