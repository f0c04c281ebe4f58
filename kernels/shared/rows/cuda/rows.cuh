#pragma once

// The passes over a row that a formula is made of, and the kernel that runs it. A team of threads shares a row or a
// piece of one. Pieces cannot wait for each other within a launch, so the formula is launched once for each reduction:
// it finds the earlier results in scratch, leaves its part of the next one there, and skips the rest.

#include <algorithm>
#include <cmath>

#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/shared/rows/cuda/row_place.cuh"

namespace AsdOps::Rows {

/// Running results of one pass.
struct RowTotals {
    float first;
    float second;
};

/// Where a launch is among those of its call, and the partial results of all.
struct RowStage {
    int32_t launch;
    RowTotals *partials;
};

/// One thread's part of a row: x, or x + residual as rounded. If `Held`, a launch reads it once, into registers.
/// Both ways add in the same order. All threads of a team must make the same passes: see `Any`.
template <class T, bool Held> class Row {
public:
    using Place = RowPlace<T, Held>;
    using Elements = typename Place::Elements;

    __device__ Row(const RowTiling &tiling, const RowOperands &operands, const RowStage &stage, int64_t team)
        : rows_(tiling.rows), gpu_(tiling.gpu), stage_(stage), member_(static_cast<int>(threadIdx.x) % gpu_.teamThreads)
    {
        // A team past the end has no elements, but still takes part in its warp's shuffles.
        isIdle_ = team >= rows_.count * gpu_.pieces;
        piece_ = IsOnePiece() || isIdle_ ? 0 : team / rows_.count;
        row_ = isIdle_ ? 0 : team - piece_ * rows_.count;
        starts_ = RowStarts<T>::Of(rows_, operands, row_);
        begin_ = piece_ * gpu_.pieceLength + int64_t{member_} * Place::kElements;
        end_ = isIdle_ ? 0 : min((piece_ + 1) * gpu_.pieceLength, rows_.length);
    }

    __device__ int64_t Length() const { return rows_.length; }

    /// Whether to make another pass. All teams of a warp decide together, so the pass must be harmless to a team that
    /// does not need it.
    __device__ bool Any(bool isNeeded) const
    {
        return gpu_.teamThreads == 1 ? isNeeded : __any_sync(~0U, static_cast<int>(isNeeded)) != 0;
    }

    /// The largest `value(x)`. It overlooks NaN.
    template <class Value> __device__ float Max(Value value)
    {
        const auto step = [value](float x, RowTotals &maximum) { maximum.first = fmaxf(maximum.first, value(x)); };
        const auto combine = [](RowTotals a, RowTotals b) { return RowTotals{fmaxf(a.first, b.first), 0}; };
        return Reduce({-INFINITY, 0}, step, combine).first;
    }

    /// Returns up to two sums, to which `add(x, totals)` adds its terms.
    template <class Add> __device__ RowTotals Sums(Add add)
    {
        return Reduce({0, 0}, add,
                      [](RowTotals a, RowTotals b) { return RowTotals{a.first + b.first, a.second + b.second}; });
    }

    /// Stores the outputs. `atPlace(place)` loads what a packet needs, and gives the function `y(x, indexInPacket)`.
    template <class AtPlace> __device__ void Write(AtPlace atPlace)
    {
        if (!IsOnePiece() && stage_.launch + 1 < gpu_.launches) {
            return;
        }
        Hold();
        ForEachPacket(begin_, end_, [&](const Place &place, const Elements &x) {
            const auto value = atPlace(place);
            Elements y;
#pragma unroll
            for (int i = 0; i < Place::kElements; ++i) {
                y.values[i] = Narrow<T>(value(Widen<T>(x.values[i]), i));
            }
            place.Store(ROW_Y, y);
            if (place.Has(ROW_SUM)) {
                place.Store(ROW_SUM, x);
            }
        });
    }

private:
    static constexpr int kHeld = GpuRowTiling::kHeldPackets;

    __device__ bool IsOnePiece() const { return gpu_.pieces == 1; }
    __device__ int64_t Step() const { return int64_t{gpu_.teamThreads} * Place::kElements; }
    __device__ Place PlaceAt(int64_t column) const
    {
        const int64_t count = Held ? Place::kElements : min(int64_t{Place::kElements}, end_ - column);
        return {rows_, starts_, column, static_cast<int>(count)};
    }

    __device__ static Elements Added(Elements x, const Elements &residual)
    {
#pragma unroll
        for (int i = 0; i < Place::kElements; ++i) {
            x.values[i] = Narrow<T>(Widen<T>(x.values[i]) + Widen<T>(residual.values[i]));
        }
        return x;
    }

    // All loads come before the first use, so that they are in flight together.
    __device__ void LoadWords(RowOperand operand, uint4 (&words)[kHeld]) const
    {
#pragma unroll
        for (int k = 0; k < kHeld; ++k) {
            const int64_t column = begin_ + k * Step();
            words[k] = column < end_ ? PlaceAt(column).LoadWord(operand) : uint4();
        }
    }

    // Loads the row into registers on first use, since a launch may have nothing to do.
    __device__ void Hold()
    {
        if constexpr (Held) {
            if (isHeld_) {
                return;
            }
            isHeld_ = true;
            LoadWords(ROW_X, held_);
            if (PlaceAt(0).Has(ROW_RESIDUAL)) {
                uint4 residual[kHeld];
                LoadWords(ROW_RESIDUAL, residual);
#pragma unroll
                for (int k = 0; k < kHeld; ++k) {
                    held_[k] = Place::Packed(Added(Place::Unpacked(held_[k]), Place::Unpacked(residual[k])));
                }
            }
        }
    }

    template <class Visit> __device__ void ForEachPacket(int64_t begin, int64_t end, Visit visit) const
    {
        if constexpr (Held) {
#pragma unroll
            for (int k = 0; k < kHeld; ++k) {
                if (const int64_t column = begin + k * Step(); column < end) {
                    visit(PlaceAt(column), Place::Unpacked(held_[k]));
                }
            }
        } else {
#pragma unroll 1
            for (int64_t column = begin; column < end; column += Step()) {
                const Place place = PlaceAt(column);
                const Elements x = place.Load(ROW_X);
                visit(place, place.Has(ROW_RESIDUAL) ? Added(x, place.Load(ROW_RESIDUAL)) : x);
            }
        }
    }

    template <class Combine> __device__ RowTotals OfTeam(RowTotals totals, Combine combine) const
    {
        return gpu_.teamThreads > kWarpThreads ? BlockReduce(totals, combine)
                                               : WarpReduce(totals, combine, gpu_.teamThreads);
    }

    template <class Fold, class Combine>
    __device__ RowTotals OfThread(RowTotals start, Fold step, Combine combine) const
    {
        const auto ofRun = [&](int64_t begin, int64_t end) {
            RowTotals totals = start;
            ForEachPacket(begin, end, [&](const Place &place, const Elements &x) {
#pragma unroll
                for (int i = 0; i < Place::kElements; ++i) {
                    if (i < place.count) {
                        step(Widen<T>(x.values[i]), totals);
                    }
                }
            });
            return totals;
        };
        if constexpr (Held) {
            return ofRun(begin_, end_);
        } else {
            // Summing in blocks keeps the error of a long sum down to that of a short one.
            const int64_t run = 2 * kHeld * Step();
            RowTotals totals = start;
#pragma unroll 1
            for (int64_t begin = begin_; begin < end_; begin += run) {
                totals = combine(totals, ofRun(begin, min(begin + run, end_)));
            }
            return totals;
        }
    }

    // Each thread reads a few partial results in less time than its team would take to meet.
    template <class Combine>
    __device__ RowTotals OfPieces(const RowTotals *partials, RowTotals totals, Combine combine) const
    {
        const bool isAlone = gpu_.pieces <= 16;
        for (int64_t piece = isAlone ? 0 : member_; piece < gpu_.pieces; piece += isAlone ? 1 : gpu_.teamThreads) {
            totals = combine(totals, partials[piece * rows_.count]);
        }
        return isAlone ? totals : OfTeam(totals, combine);
    }

    template <class Fold, class Combine> __device__ RowTotals Reduce(RowTotals start, Fold step, Combine combine)
    {
        const int reduction = reductions_++;
        const int64_t first = reduction * gpu_.pieces * rows_.count + row_;
        if (!IsOnePiece() && reduction != stage_.launch) {
            return reduction < stage_.launch ? OfPieces(stage_.partials + first, start, combine) : start;
        }
        Hold();
        const RowTotals totals = OfTeam(OfThread(start, step, combine), combine);
        if (!IsOnePiece() && member_ == 0 && !isIdle_) {
            stage_.partials[first + piece_ * rows_.count] = totals;
        }
        return totals;
    }

    const RowGeometry &rows_;
    const GpuRowTiling &gpu_;
    RowStage stage_;
    int member_;
    int reductions_ = 0;
    bool isIdle_;
    bool isHeld_ = false;
    int64_t piece_;
    int64_t row_;
    int64_t begin_;
    int64_t end_;
    RowStarts<T> starts_;
    uint4 held_[kHeld] = {};
};

namespace Impl {

// Unless told that one block will do, ptxas spills registers to make room for two.
template <class Formula, class T, bool Held>
__global__ void __launch_bounds__(GpuRowTiling::kMaxBlock, 1)
    ComputeRows(const __grid_constant__ RowTiling tiling, const RowOperands operands, const RowStage stage,
                const typename Formula::Param param)
{
    const int64_t teamsPerBlock = blockDim.x / tiling.gpu.teamThreads;
    const int64_t teams = tiling.rows.count * tiling.gpu.pieces;
    for (int64_t first = blockIdx.x * teamsPerBlock; first < teams; first += gridDim.x * teamsPerBlock) {
        Row<T, Held> row(tiling, operands, stage, first + threadIdx.x / tiling.gpu.teamThreads);
        Formula::Run(row, param);
    }
}

} // namespace Impl

/// Queues `Formula::Run(row, param)` for each row, with the call's `Formula::Param`.
template <class Formula> Mki::Status LaunchRows(const Mki::KernelArgs &args, const RowOperands &operands)
{
    const auto &tiling = args.Tiling<RowTiling>();
    const auto isAligned = [](const std::byte *data) { return reinterpret_cast<uintptr_t>(data) % kPacketBytes == 0; };
    const bool holds = tiling.gpu.fitsRegisters && std::ranges::all_of(operands.data, isAligned);
    decltype(&Impl::ComputeRows<Formula, float, true>) kernel = nullptr;
    Mki::VisitDtype<Mki::kFloatDtypes>(args.launch.GetInDesc(0).dtype, [&]<class T>() {
        kernel = holds ? Impl::ComputeRows<Formula, T, true> : Impl::ComputeRows<Formula, T, false>;
    });
    for (int32_t launch = 0; launch < tiling.gpu.launches; ++launch) {
        MKI_RETURN_IF_ERROR(Launch(kernel, tiling.gpu.launch, args, tiling, operands,
                                   RowStage{launch, args.Scratch<RowTotals>()},
                                   args.launch.GetParam<typename Formula::Param>()));
    }
    return {};
}

} // namespace AsdOps::Rows
