#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/teams.cuh"
#include "kernels/common/total.h"
#include "kernels/cumsum/cumsum/cumsum_kernels.h"

namespace AsdOps::CumsumOp {
using namespace Mki;
namespace {

using Tiling = CumsumTilingData;

// Returns `carry` plus the totals of the members before this one, and adds those of the whole team to `carry`.
template <class T> __device__ Total<T> ScanTeam(const Teams &teams, Total<T> own, Total<T> &carry)
{
    const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
    Total<T> before;
    for (int distance = 1; distance < teams.size; distance *= 2) {
        const Total<T> other = FromLane(own, lane ^ distance);
        if ((lane & distance) != 0) {
            before = other + before;
        }
        own = own + other; // now of twice as many members
    }
    before = carry + before;
    carry = carry + own;
    return before;
}

template <class T, int N> __device__ Total<T> SumPacket(const Packet<T, N> &packet, int count)
{
    Total<T> total;
#pragma unroll
    for (int i = 0; i < N; ++i) {
        total = total + Total<T>{i < count ? Widen<T>(packet.values[i]) : 0};
    }
    return total;
}

template <class T, int N> __device__ Packet<T, N> ScanPacket(Packet<T, N> packet, Total<T> running, bool exclusive)
{
#pragma unroll
    for (int i = 0; i < N; ++i) {
        const auto before = running.Value();
        running = running + Total<T>{Widen<T>(packet.values[i])};
        packet.values[i] = Narrow<T>(Fn::Cast<T>::Apply(exclusive ? before : running.Value()));
    }
    return packet;
}

// The team takes neighbouring packets at each step. Where elements have gaps, a packet is several loads, which are
// coalesced with those of the neighbouring lines. Without `y`, it only leaves each piece's total.
template <class T> __global__ void ScanPieces(const __grid_constant__ Tiling tiling, const T *x, Total<T> *totals, T *y)
{
    constexpr int kElements = kPacketBytes / sizeof(T);
    using Elements = Packet<T, kElements>;
    const Lines &lines = tiling.lines;
    ForEachItem(tiling.teams, [&](int64_t item, bool isLive) {
        const int64_t piece = tiling.isSplit ? item / lines.count : 0;
        const Offsets line = OffsetsAt(lines.starts, item - piece * lines.count);
        const int64_t end = isLive ? tiling.pieces.End(piece) : 0;
        const auto countAt = [&](int64_t at) {
            return static_cast<int>(max(int64_t{0}, min(int64_t{kElements}, end - at)));
        };
        const auto load = [&](int64_t at) {
            return at < end ? Elements::Load(x + line[0] + at * lines.steps[0], lines.steps[0], countAt(at))
                            : Elements{};
        };
        Total<T> carry = tiling.isSplit && y != nullptr ? totals[item] : Total<T>();
        const int64_t apart = int64_t{kElements} * tiling.teams.size;
        int64_t at = tiling.pieces.Begin(piece) + int64_t{kElements} * MemberOf(tiling.teams);
        for (Elements next = load(at); __any_sync(~0U, at < end) != 0; at += apart) {
            const Elements packet = next;
            next = load(at + apart); // it arrives while this packet is scanned
            const int count = countAt(at);
            const Total<T> before = ScanTeam(tiling.teams, SumPacket(packet, count), carry);
            if (y != nullptr && count > 0) {
                ScanPacket(packet, before, tiling.exclusive)
                    .Store(y + line[1] + at * lines.steps[1], lines.steps[1], count);
            }
        }
        if (y == nullptr && isLive && MemberOf(tiling.teams) == 0) {
            totals[item] = carry;
        }
    });
}

// Replaces each piece's total by the sum of those before it. A member takes a stretch of neighbouring pieces.
template <class T> __global__ void ScanTotals(const __grid_constant__ Tiling tiling, Total<T> *totals)
{
    const Teams &teams = tiling.lineTeams;
    const int64_t stretch = CeilDiv(tiling.pieces.count, teams.size);
    ForEachItem(teams, [&](int64_t line, bool isLive) {
        const int64_t begin = MemberOf(teams) * stretch;
        const int64_t end = isLive ? min(begin + stretch, tiling.pieces.count) : 0;
        Total<T> own;
        for (int64_t piece = begin; piece < end; ++piece) {
            own = own + totals[piece * teams.items + line];
        }
        Total<T> carry;
        Total<T> running = ScanTeam(teams, own, carry);
        for (int64_t piece = begin; piece < end; ++piece) {
            const Total<T> total = totals[piece * teams.items + line];
            totals[piece * teams.items + line] = running;
            running = running + total;
        }
    });
}

} // namespace

Status CumsumOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    return WithElementType<kArithmeticDtypes>(args.launch.GetInDesc(X).dtype, [&]<class T>() -> Status {
        static_assert(sizeof(Total<T>) <= Tiling::kTotalBytes);
        const T *x = args.In<T>(X) + tiling.firsts[0];
        auto *totals = args.Scratch<Total<T>>();
        if (tiling.isSplit) {
            MKI_RETURN_IF_ERROR(Launch(ScanPieces<T>, tiling.teams.launch, args, tiling, x, totals, nullptr));
            MKI_RETURN_IF_ERROR(Launch(ScanTotals<T>, tiling.lineTeams.launch, args, tiling, totals));
        }
        return Launch(ScanPieces<T>, tiling.teams.launch, args, tiling, x, totals, args.Out<T>(0) + tiling.firsts[1]);
    });
}

} // namespace AsdOps::CumsumOp
