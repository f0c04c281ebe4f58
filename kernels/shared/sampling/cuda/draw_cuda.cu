#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/teams.cuh"
#include "kernels/common/scratch.h"
#include "kernels/shared/sampling/sequence_draw.h"

namespace AsdOps::Sampling {
using namespace Mki;
namespace {

using Tiling = DrawTilingData;

constexpr int64_t kLeaf = Tiling::kGpuLeafTokens;
constexpr uint64_t kNoRank = ~uint64_t{0};

__device__ int Lane() { return static_cast<int>(threadIdx.x % kWarpThreads); }

struct Earlier {
    __device__ uint64_t operator()(uint64_t a, uint64_t b) const { return a < b ? a : b; }
};
struct Plus {
    __device__ uint64_t operator()(uint64_t a, uint64_t b) const { return a + b; }
};

// A warp calls `visit(logit, rank)` for the tokens of a leaf.
template <class T, class Visit>
__device__ void ForEachToken(const DrawCall &call, const T *logits, int64_t leaf, Visit visit)
{
    constexpr int kWidth = kPacketBytes / sizeof(T);
#pragma unroll
    for (int done = 0; done < kLeaf; done += kWarpThreads * kWidth) {
        if (const int64_t at = leaf * kLeaf + done + int64_t{Lane()} * kWidth; at < call.tokens) {
            const auto count = static_cast<int>(min(int64_t{kWidth}, call.tokens - at));
            const auto packet = Packet<T, kWidth>::Load(logits + at * call.tokenStride, call.tokenStride, count);
#pragma unroll
            for (int i = 0; i < kWidth; ++i) {
                if (const float logit = Widen<T>(packet.values[i]); i < count) {
                    visit(logit, Rank(logit, at + i, true));
                }
            }
        }
    }
}

template <class T> __global__ void FindLeafBests(const __grid_constant__ DrawCall call, uint64_t *leafBests)
{
    ForEachItem(call.leafTeams, [&](int64_t item, bool) { // a team is a whole warp, so all are live
        const int64_t row = item / call.leaves;
        uint64_t best = kNoRank;
        ForEachToken(call, call.LogitsOf<T>(call.PlaceOf(row)), item - row * call.leaves,
                     [&](float, uint64_t rank) { best = Earlier()(best, rank); });
        best = WarpReduce(best, Earlier());
        if (Lane() == 0) {
            leafBests[item] = best;
        }
    });
}

// The first of `count` items at which the running sum of `massOf(item)` reaches `budget`, or else `count`. It takes
// what lies before that item off the budget. All threads of the block must call it, and may do so again at once.
template <class MassOf> __device__ int64_t Reach(int64_t count, uint64_t &budget, MassOf massOf)
{
    __shared__ uint64_t warpSums[kWarpThreads];
    __shared__ int64_t foundItem;
    __shared__ uint64_t foundBudget;
    const int64_t each = CeilDiv(count, blockDim.x);
    const int64_t begin = threadIdx.x * each;
    uint64_t own = 0;
    for (int64_t item = begin; item < min(begin + each, count); ++item) {
        own += massOf(item);
    }
    uint64_t through = own;
    for (int distance = 1; distance < kWarpThreads; distance *= 2) {
        const uint64_t earlier = __shfl_up_sync(~0U, through, distance);
        through += Lane() >= distance ? earlier : 0;
    }
    if (Lane() == kWarpThreads - 1) {
        warpSums[threadIdx.x / kWarpThreads] = through;
    }
    __syncthreads();
    for (unsigned warp = 0; warp < threadIdx.x / kWarpThreads; ++warp) {
        through += warpSums[warp];
    }
    if (through - own < budget && (budget <= through || threadIdx.x + 1 == blockDim.x)) {
        budget -= through - own;
        int64_t item = min(begin, count);
        for (; item < count && massOf(item) < budget; ++item) {
            budget -= massOf(item);
        }
        foundItem = item;
        foundBudget = budget;
    }
    __syncthreads();
    budget = foundBudget;
    return foundItem;
}

// A 64-bit atomic addition in shared memory is a compare-and-swap loop, so the mass is added in two halves.
struct Bin {
    unsigned lowMass = 0;
    unsigned highMass = 0;
    unsigned entries = 0;

    __device__ uint64_t Mass() const { return uint64_t{highMass} << 32 | lowMass; }
    __device__ void Add(uint64_t mass)
    {
        const auto low = static_cast<unsigned>(mass);
        const unsigned carry = atomicAdd(&lowMass, low) + low < low ? 1 : 0;
        if (const unsigned high = static_cast<unsigned>(mass >> 32) + carry; high != 0) {
            atomicAdd(&highMass, high);
        }
        atomicAdd(&entries, 1);
    }
};
static_assert(sizeof(Bin) == Tiling::kGpuBinBytes);

// The `Row` of `DrawToken`, for a whole block. Every thread gets the same results, so all take the same steps.
template <class T> class Row {
public:
    __device__ Row(const DrawCall &call, uint64_t *scratch, int64_t number)
        : call_(call), logits_(call.LogitsOf<T>(call.PlaceOf(number))), leafBests_(scratch + number * call.leaves),
          leafMasses_(scratch + (call.sequences * call.positions + number) * call.leaves)
    {
    }

    __device__ uint64_t Best() const
    {
        uint64_t best = kNoRank;
        for (int64_t leaf = threadIdx.x; leaf < call_.leaves; leaf += blockDim.x) {
            best = Earlier()(best, leafBests_[leaf]);
        }
        return BlockReduce(best, Earlier());
    }

    __device__ void SetScale(const MassScale &scale) { scale_ = scale; }

    __device__ void Narrow(Measure measure, RankRange &range, uint64_t &budget) const
    {
        Bin *bins = DynamicShared<Bin>();
        const auto binCount = static_cast<int>(blockDim.x * Tiling::kGpuBinsPerThread);
        const int shift =
            max(64 - __clzll(static_cast<long long>(range.last - range.first)) - (__ffs(binCount) - 1), 0);
        __syncthreads(); // a slower thread may still be reading the last round's bin
        for (int bin = static_cast<int>(threadIdx.x); bin < binCount; bin += static_cast<int>(blockDim.x)) {
            bins[bin] = {};
        }
        __syncthreads();
        const auto add = [&](float logit, uint64_t rank) {
            if (range.Holds(rank)) {
                bins[(rank - range.first) >> shift].Add(measure == Measure::MASS ? MassOf(logit, IndexOfRank(rank))
                                                                                 : 1);
            }
        };
        if (measure == Measure::LEAVES) {
            for (int64_t leaf = threadIdx.x; leaf < call_.leaves; leaf += blockDim.x) {
                add(0, leafBests_[leaf]);
            }
        } else {
            ForEachLeaf(range.last, [&](int64_t leaf) { ForEachToken(call_, logits_, leaf, add); });
        }
        __syncthreads();
        const int64_t bin = Reach(binCount, budget, [&](int64_t each) { return bins[each].Mass(); });
        if (bin != binCount) {
            range.first += static_cast<uint64_t>(bin) << shift;
            range.last = range.first + Earlier()(range.last - range.first, (uint64_t{1} << shift) - 1);
        }
        if (bin == binCount || bins[bin].entries == 1) {
            range.first = range.last;
        }
    }

    __device__ uint64_t Weigh(uint64_t last) const
    {
        uint64_t total = 0;
        ForEachLeaf(last, [&](int64_t leaf) {
            uint64_t mass = 0;
            ForEachToken(call_, logits_, leaf, [&](float logit, uint64_t rank) {
                mass += rank <= last ? MassOf(logit, IndexOfRank(rank)) : 0;
            });
            total += mass;
            mass = WarpReduce(mass, Plus());
            if (Lane() == 0) {
                leafMasses_[leaf] = mass;
            }
        });
        return BlockReduce(total, Plus());
    }

    __device__ int64_t Find(uint64_t last, uint64_t budget) const
    {
        __syncthreads();
        const int64_t first = kLeaf * Reach(call_.leaves, budget, [&](int64_t leaf) {
                                  return leafBests_[leaf] <= last ? leafMasses_[leaf] : 0;
                              });
        return first + Reach(min(int64_t{kLeaf}, call_.tokens - first), budget, [&](int64_t at) {
                   const float logit = Logit(first + at);
                   return Rank(logit, first + at, true) <= last ? MassOf(logit, first + at) : 0;
               });
    }

    __device__ float Logit(int64_t index) const { return Widen<T>(logits_[index * call_.tokenStride]); }

    __device__ bool AreProbabilities(const float *numbers, int64_t stride) const
    {
        bool isBad = false;
        for (int64_t at = threadIdx.x; at < call_.tokens; at += blockDim.x) {
            const bool isProbability = numbers[at * stride] >= 0 && numbers[at * stride] <= 1;
            isBad = isBad || !isProbability;
        }
        return __syncthreads_or(isBad) == 0;
    }

private:
    __device__ uint64_t MassOf(float logit, int64_t index) const
    {
        return static_cast<uint64_t>(scale_.BeyondDraft(scale_.Mass(logit), index));
    }

    // Gives each leaf that has a token up to `last` to one warp.
    template <class Visit> __device__ void ForEachLeaf(uint64_t last, Visit visit) const
    {
        const int64_t warps = blockDim.x / kWarpThreads;
        for (int64_t first = threadIdx.x / kWarpThreads; first < call_.leaves; first += blockDim.x) {
            const int64_t leaf = first + Lane() * warps;
            unsigned lanes = __ballot_sync(~0U, leaf < call_.leaves && leafBests_[leaf] <= last);
            for (; lanes != 0; lanes &= lanes - 1) {
                visit(first + (__ffs(static_cast<int>(lanes)) - 1) * warps);
            }
        }
    }

    const DrawCall &call_;
    const T *logits_;
    const uint64_t *leafBests_;
    uint64_t *leafMasses_; // of the leaves that the last `Weigh` reached
    MassScale scale_;
};

template <class T>
__global__ void __launch_bounds__(Tiling::kGpuMaxThreads, 1)
    Draw(const __grid_constant__ DrawCall call, uint64_t *scratch, Outcome *outcomes, ErrorRecord *record)
{
    for (int64_t number = blockIdx.x; number < call.sequences * call.positions; number += gridDim.x) {
        Row<T> row(call, scratch, number);
        const Outcome outcome = DrawAt(call, call.PlaceOf(number), row);
        if (threadIdx.x == 0 && call.verifies) {
            outcomes[number] = outcome;
        } else if (threadIdx.x == 0) {
            call.drawn.At<int64_t>(number) = outcome.token;
            if (outcome.token < 0) {
                Report(record, outcome.error);
            }
        }
    }
}

// All positions have been drawn at once, though those past a refusal do not count.
__global__ void AcceptDrafts(const __grid_constant__ DrawCall call, const Outcome *outcomes, ErrorRecord *record)
{
    for (int64_t sequence = GridThread(); sequence < call.sequences; sequence += GridThreads()) {
        const Outcome *own = outcomes + sequence * call.positions;
        if (const DataError error = WriteSequence(call, sequence, [own](int64_t position) { return own[position]; });
            error.kind != nullptr) {
            Report(record, error);
        }
    }
}

} // namespace

Status DrawOnCuda(const KernelArgs &args)
{
    const auto call = DrawCall::Of(args);
    auto *scratch = ScratchPart<uint64_t>(args);
    auto *outcomes = ScratchPart<Outcome>(args, call.outcomesAt);
    ErrorRecord *record = args.run.stream->GetErrorRecord();
    return WithElementType<kFloatDtypes>(call.logits.dtype, [&]<class T>() -> Status {
        MKI_RETURN_IF_ERROR(Launch(FindLeafBests<T>, call.leafTeams.launch, args, call, scratch));
        MKI_RETURN_IF_ERROR(Launch(Draw<T>, call.draw, args, call, scratch, outcomes, record));
        return Launch(AcceptDrafts, call.accept, args, call, outcomes, record);
    });
}

} // namespace AsdOps::Sampling
