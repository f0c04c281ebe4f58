// Flash attention (FlashAttention-2) on tensor cores. With GQA, the query heads of one key head are rows of the same
// tile. A block takes up to 64 rows through their keys, and each warp has 16 of the rows:
//
//     load the queries into registers, and start the cp.async of the first step of keys and values
//     for each step:
//         wait for it, meet at a barrier, and start copying the next step into the other stage
//         scores = queries × keysᵀ, masked only where the step crosses an edge of what the rows see
//         newMax = max(max, scores), rescale = exp(max − newMax), max = newMax      (online softmax)
//         p = exp(scores − max), weight = weight · rescale + Σ p
//         sums = sums · rescale + p × values
//     if a result is not finite, compute the item again in float32, where masked values can be skipped
//     write sums / weight, or with split-KV leave (max, weight, sums) for the log-sum-exp merge
//
// A decode has few rows, so most warps only load. That costs nothing, since a decode is memory-bound. For the wide head
// of latent attention, the warps share 16 rows instead, and values that are a view of the keys are fetched once.
#include <numbers>

#include "kernels/common/cuda/async_copy.cuh"
#include "kernels/common/cuda/mma.cuh"
#include "kernels/shared/attention/cuda/few_rows.cuh"
#include "kernels/shared/attention/cuda/row_fetcher.cuh"

namespace AsdOps::Attention {
using namespace Mki;
namespace {

// This fallback is out of line, so that it is compiled once and takes no registers from the products.
[[gnu::noinline]] __device__ void AttendInFloat32(const AttentionLaunch *launch, int tileRows, int64_t number)
{
    WorkItem item = launch->Item(tileRows, number);
    const int64_t end = item.firstRow + item.rows;
    for (; item.firstRow < end; item.firstRow += item.rows) {
        item.rows = min(int64_t{FewRowsMemory::kRows}, end - item.firstRow);
        FewRowsAttender(*launch, item).Attend();
    }
}

// This is one instruction, where `exp2f` takes four to get subnormal results right.
__device__ inline float Exp2OrZero(float x)
{
#ifdef __CUDACC__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return x < -126 ? 0 : exp2f(x);
#endif
}

template <class T, int Size> class FlashAttender {
public:
    __device__ FlashAttender(const AttentionLaunch &launch, const WorkItem &item)
        : launch_(launch), call_(launch.call), memory_(*DynamicShared<Memory>()), item_(memory_.item),
          rows_(static_cast<int>(item.rows)), endKey_(static_cast<int>(item.keys.end))
    {
        if (threadIdx.x == 0) {
            memory_.item = item;
            memory_.sequence = item.work->sequence.index;
            const int64_t firstKey = item.work->sequence.firstKey;
            const auto startOf = [&](const void *data, const HeadStrides &strides) {
                return static_cast<const T *>(data) + (item.firstHead * strides.head + firstKey * strides.position);
            };
            memory_.head = item.keys.IsEmpty()
                               ? KeyAddresses()
                               : KeyAddresses{startOf(call_.k, call_.kStrides), startOf(call_.v, call_.vStrides)};
        }
        __syncthreads();
    }

    /// Writes nothing and returns false if a result is not finite: a product cannot skip the NaN of a masked value.
    __device__ bool Attend()
    {
        Prepare();
        const KeyRange interior = memory_.interior;
        const auto interiorBegin = static_cast<int>(interior.begin);
        const auto interiorEnd = static_cast<int>(interior.end);
        for (auto first = static_cast<int>(item_.keys.begin); first < endKey_; first += kKeys) {
#pragma unroll 1
            for (; first >= interiorBegin && first < interiorEnd; first += kKeys) {
                Step<false>(first);
            }
            Step<true>(first);
        }
        if (__syncthreads_or(HasRows() && !ReduceWeights()) != 0) {
            return false;
        }
        if (item_.IsSplit()) {
            WritePartials();
        } else {
            WriteRows();
        }
        return true;
    }

private:
    using Memory = TensorCoreMemory<Size>;
    using Fetcher = RowFetcher<T, Size>;
    using Matrix = SwizzledMatrix<T, Size>;
    static constexpr int kRows = Memory::kRows;
    static constexpr int kWarps = kAttentionThreads / kWarpThreads;
    static constexpr bool kSharesRows = Memory::kSharesRows;
    static constexpr int kKeys = Memory::kKeys;
    static constexpr int kKeyFragments = kKeys / kMmaSide;
    static constexpr int kHeadFragments = Size / kMmaSide / (kSharesRows ? kWarps : 1); // of a warp
    static constexpr int kQuad = 4;
    /// The widest heads leave no registers for their queries.
    static constexpr bool kHoldsQueries = !Memory::kKeepsQueries;
    /// A moderate positive scale keeps the order of the scores, so it is folded into the factor of the exponent.
    static constexpr float kMinScale = 0x1p-20F;
    static constexpr float kMaxExponent = 0x1p20F;
    /// Weights are scaled by a power of two that cancels in the mean, so that float16 holds small ones too.
    static constexpr int kWeightExponent = std::same_as<T, fp16_t> ? 15 : 0;
    static constexpr float kUnscale = 1.0F / (1 << kWeightExponent);

    __device__ static int Warp() { return static_cast<int>(threadIdx.x / kWarpThreads); }
    __device__ static int WarpRow() { return kSharesRows ? 0 : Warp() * kMmaSide; }
    __device__ static int WarpColumn() { return kSharesRows ? Warp() * kHeadFragments * kMmaSide : 0; }
    __device__ static int RowOf(int half) { return WarpRow() + MmaSums::Row(2 * half); }
    __device__ bool HasRows() const { return WarpRow() < rows_; }
    __device__ Matrix Keys(int stage) const { return {reinterpret_cast<T *>(memory_.stages[stage])}; }
    __device__ Matrix Values(int stage) const { return {Keys(stage).data + (AreValuesKeys() ? 0 : kKeys * Size)}; }
    __device__ bool AreValuesKeys() const
    {
        return kSharesRows && call_.v == call_.k && call_.valueSize <= call_.headSize &&
               call_.vStrides == call_.kStrides;
    }
    __device__ Matrix Queries() const { return Keys(Memory::kStageOfQueries); }
    // Whether each score needs more than a mask at the edges.
    __device__ bool IsAdjusted() const { return memory_.isAdjusted; }
    __device__ float PendingScale() const { return IsAdjusted() ? 1 : call_.scale; }

    // A lane's element `i` lies in column `ColumnOf(i) + LaneColumn()`. Adding the two for each would take registers.
    __device__ static int LaneColumn() { return MmaSums::Column(0); }
    __device__ static constexpr int ColumnOf(int i)
    {
        return i / MmaSums::kCount * kMmaSide + PlaceInSums(0, i % MmaSums::kCount).column;
    }

    // Calls `visit(element, ColumnOf it, which of the lane's two rows)` for each of its elements.
    template <int Fragments, class Visit>
    __device__ static void ForEachElement(MmaSums (&fragments)[Fragments], const Visit &visit)
    {
#pragma unroll
        for (int i = 0; i < Fragments * MmaSums::kCount; ++i) {
            visit(fragments[i / MmaSums::kCount].values[i % MmaSums::kCount], ColumnOf(i), i / 2 % 2);
        }
    }

    // Each thread finds one key of a step. This is `AttentionCall::Locate` with a division of 32 bits.
    __device__ KeyAddresses LocateOwnKey(int first) const
    {
        const uint32_t key = first + threadIdx.x % kKeys;
        if (static_cast<int>(key) >= endKey_) {
            return {};
        }
        const uint32_t entry = call_.isPaged ? key / static_cast<uint32_t>(call_.pageSize) : 0;
        const uint32_t slot = key - entry * static_cast<uint32_t>(call_.pageSize);
        const int64_t sequence = memory_.sequence;
        const int64_t page = call_.isPaged ? call_.pageTable.Index(sequence, entry) : sequence;
        const auto within = [&](const void *head, const HeadStrides &strides) {
            return static_cast<const T *>(head) + (page * strides.page + slot * strides.position);
        };
        return {within(memory_.head.k, call_.kStrides), within(memory_.head.v, call_.vStrides)};
    }

    __device__ void KeepOwnKey(int stage, KeyAddresses addresses) const
    {
        if (threadIdx.x < kKeys) {
            memory_.addresses[stage][threadIdx.x] = addresses;
        }
    }

    __device__ void Fetch(int stage) const
    {
        const KeyAddresses *keys = memory_.addresses[stage];
        Fetcher::Fetch(Keys(stage), kKeys, call_.kStrides.element, call_.headSize,
                       [=](int key) { return keys[key].k; });
        if (!AreValuesKeys()) {
            Fetcher::Fetch(Values(stage), kKeys, call_.vStrides.element, call_.valueSize,
                           [=](int key) { return keys[key].v; });
        }
    }

    __device__ void FetchWhole(int stage) const
    {
#pragma unroll
        for (int first = 0; first < kKeys; first += Fetcher::kRowsAtOnce) {
            const KeyAddresses key = memory_.addresses[stage][first + Fetcher::OwnRow()];
            Fetcher::FetchWhole(Keys(stage), first, key.k, static_cast<int>(call_.headSize));
            if (!AreValuesKeys()) {
                Fetcher::FetchWhole(Values(stage), first, key.v, static_cast<int>(call_.valueSize));
            }
        }
    }

    __device__ void Prepare()
    {
        const auto thread = static_cast<int>(threadIdx.x);
        const auto firstKey = static_cast<int>(item_.keys.begin);
        const KeyAddresses ofSteps[2] = {LocateOwnKey(firstKey), LocateOwnKey(firstKey + kKeys)};
        KeepOwnKey(0, ofSteps[0]);
        KeepOwnKey(1, ofSteps[1]);
        const RowKeys seen = launch_.KeysOfRow(item_, thread);
        if (thread < kRows) {
            memory_.queryOffsets[thread] = RowOffset(call_, call_.qStrides, item_, thread);
            memory_.maskOffsets[thread] = RowOffset(call_, call_.maskStrides, item_, thread);
            memory_.visible[thread] = seen.range;
        }
        const bool needsMask = __syncthreads_or(seen.needsMask) != 0;
        if (thread < kWarpThreads) {
            SummariseRows(needsMask);
        }
        Fetcher::Fetch(
            Queries(), (rows_ + kMmaSide - 1) & -kMmaSide, call_.qStrides.element, call_.headSize, [&](int row) {
                return row < rows_ && call_.headSize != 0 ? static_cast<const T *>(call_.q) + memory_.queryOffsets[row]
                                                          : nullptr;
            });
        Fetch(0);
        CommitCopies();
        WaitForCopies<0>();
        __syncthreads();
        if (kHoldsQueries && HasRows()) {
#pragma unroll
            for (int fragment = 0; fragment < std::ssize(queries_); ++fragment) {
                queries_[fragment] = LoadMmaLeft(Queries().Square(WarpRow(), WarpColumn() + fragment * kMmaSide));
            }
        }
    }

    // One warp calls this. The interior is the range of first keys whose steps need no mask: every row sees the whole
    // step, and a whole step follows it.
    __device__ void SummariseRows(bool needsMask) const
    {
        KeyRange ofAll = {item_.keys.begin, item_.keys.end - kKeys};
#pragma unroll 1
        for (int first = 0; first < kRows; first += kWarpThreads) {
            const int row = first + LaneOfThread();
            const KeyRange own = row < rows_ ? memory_.visible[row] : KeyRange{0, 0};
            ofAll = row < rows_ ? ofAll.Intersection(own) : ofAll;
            const KeyRange ofWarp = WarpReduce(own, [](KeyRange a, KeyRange b) { return a.Hull(b); }, kMmaSide);
            if (row % kMmaSide == 0) {
                memory_.seenByWarp[row / kMmaSide] = ofWarp;
            }
        }
        ofAll = WarpReduce(ofAll, [](KeyRange a, KeyRange b) { return a.Intersection(b); });
        if (threadIdx.x == 0) {
            memory_.isAdjusted =
                call_.softcap != 0 || needsMask || call_.scale < kMinScale || call_.scale > 1 / kMinScale;
            const bool hasInterior = !IsAdjusted() && Fetcher::CanFetchWhole(call_.k, call_.kStrides, call_.headSize) &&
                                     Fetcher::CanFetchWhole(call_.v, call_.vStrides, call_.valueSize);
            memory_.interior = hasInterior ? KeyRange{ofAll.begin, ofAll.end - kKeys + 1} : KeyRange{0, 0};
        }
    }

    template <bool IsEdge> __device__ void Step(int first)
    {
        const int stage = stage_;
        stage_ ^= 1;
        WaitForCopies<0>();
        __syncthreads();
        if constexpr (!IsEdge) {
            FetchWhole(stage_);
        } else if (first + kKeys < endKey_) {
            Fetch(stage_);
        }
        CommitCopies();
        const KeyAddresses afterNext = LocateOwnKey(first + 2 * kKeys); // the page table is read during the products
        if (HasRows() && (!IsEdge || WarpSeesAny(first))) {
            MmaSums scores[kKeyFragments];
            Score(stage, scores);
            if constexpr (IsEdge) {
                Mask(first + LaneColumn(), scores);
            }
            UpdateOnlineSoftmax<IsEdge>(scores);
            AddValues(stage, scores);
        }
        KeepOwnKey(stage, afterNext);
    }

    __device__ bool WarpSeesAny(int first) const
    {
        return !memory_.seenByWarp[WarpRow() / kMmaSide].Within(first, kKeys).IsEmpty();
    }

    __device__ void Score(int stage, MmaSums (&scores)[kKeyFragments]) const
    {
#pragma unroll(kHoldsQueries ? kHeadFragments : 4) // or the loads that run ahead would spill
        for (int fragment = 0; fragment < kHeadFragments; ++fragment) {
            const MmaLeft<T> queries = kHoldsQueries ? queries_[kHoldsQueries ? fragment : 0]
                                                     : LoadMmaLeft(Queries().Square(WarpRow(), fragment * kMmaSide));
#pragma unroll
            for (int key = 0; key < kKeys; key += kMmaSide) {
                MmaAdd(queries, LoadMmaRightTransposed(Keys(stage).Square(key, WarpColumn() + fragment * kMmaSide)),
                       scores[key / kMmaSide]);
            }
        }
        if constexpr (kSharesRows) { // all warps come here, and add in the same order
#pragma unroll
            for (int i = 0; i < MmaSums::kCount; ++i) {
                memory_.partialScores[i][threadIdx.x] = scores[0].values[i];
            }
            __syncthreads();
#pragma unroll
            for (int i = 0; i < MmaSums::kCount; ++i) {
                const auto part = [&](int warp) {
                    return memory_.partialScores[i][warp * kWarpThreads + LaneOfThread()];
                };
                scores[0].values[i] = (part(0) + part(1)) + (part(2) + part(3));
            }
        }
    }

    __device__ void Mask(int firstKey, MmaSums (&scores)[kKeyFragments]) const
    {
        int begins[2];
        int ends[2];
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const KeyRange seen = memory_.visible[RowOf(half)];
            begins[half] = static_cast<int>(seen.begin) - firstKey;
            ends[half] = static_cast<int>(seen.end) - firstKey;
        }
        const auto isSeen = [&](int key, int half) { return key >= begins[half] && key < ends[half]; };
        ForEachElement(scores,
                       [&](float &score, int key, int half) { score = isSeen(key, half) ? score : kMaskedScore; });
        // The code for a softcap and a mask is long, so the loop stays rolled and rotates each fragment through
        // `scores[0]`.
#pragma unroll 1
        for (int first = 0; IsAdjusted() && first < kKeys; first += kMmaSide) {
            MmaSums fragment[1] = {scores[0]};
            ForEachElement(fragment, [&](float &score, int key, int half) {
                if (isSeen(first + key, half)) {
                    score = AdjustScore(call_, score * call_.scale, memory_.maskOffsets[RowOf(half)],
                                        firstKey + first + key);
                }
            });
#pragma unroll
            for (int i = 0; i < kKeyFragments; ++i) {
                scores[i] = i + 1 < kKeyFragments ? scores[i + 1] : fragment[0];
            }
        }
    }

    // One step of the online softmax.
    template <bool IsEdge> __device__ void UpdateOnlineSoftmax(MmaSums (&scores)[kKeyFragments])
    {
        const float toExponent = PendingScale() * std::numbers::log2e_v<float>;
        float maxima[2] = {maxima_[0], maxima_[1]};
        float rescales[2];
        ForEachElement(scores, [&](float score, int, int half) { maxima[half] = fmaxf(maxima[half], score); });
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            float newMax = maxima[half];
#pragma unroll
            for (int distance = 1; distance < kQuad; distance *= 2) {
                newMax = fmaxf(newMax, __shfl_xor_sync(~0U, newMax, distance));
            }
            rescales[half] = Exp2OrZero((maxima_[half] - newMax) * toExponent);
            maxima_[half] = newMax;
            weightSums_[half] *= rescales[half];
        }
        // Scaling the maxima first saves an instruction for each score, and holds for exponents up to `kMaxExponent`.
        const float offsets[2] = {fmaf(-maxima_[0], toExponent, kWeightExponent),
                                  fmaf(-maxima_[1], toExponent, kWeightExponent)};
        ForEachElement(scores, [&](float &score, int, int half) {
            score = Exp2OrZero(IsEdge ? fmaf(score - maxima_[half], toExponent, kWeightExponent)
                                      : fmaf(score, toExponent, offsets[half]));
            weightSums_[half] += score;
        });
        ForEachElement(sums_, [&](float &sum, int, int half) { sum *= rescales[half]; });
    }

    __device__ void AddValues(int stage, const MmaSums (&weights)[kKeyFragments])
    {
#pragma unroll
        for (int key = 0; key < kKeys; key += kMmaSide) {
            const MmaLeft<T> rounded = RoundToMmaLeft<T>(weights[key / kMmaSide]);
#pragma unroll
            for (int column = 0; column < kHeadFragments * kMmaSide; column += kMmaSide) {
                MmaAdd(rounded, LoadMmaRight(Values(stage).Square(key, WarpColumn() + column)),
                       sums_[column / kMmaSide]);
            }
        }
    }

    // Gives each lane the whole weights of its rows, and says whether all that it holds is finite.
    __device__ bool ReduceWeights()
    {
        bool isFinite = true;
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            weightSums_[half] = WarpReduce(weightSums_[half], [](float a, float b) { return a + b; }, kQuad);
            maxima_[half] = maxima_[half] == kNoScore ? kNoScore : maxima_[half] * PendingScale();
            const bool isInRange = IsAdjusted() || maxima_[half] == kNoScore || fabsf(maxima_[half]) < kMaxExponent;
            isFinite = isFinite && isfinite(weightSums_[half]) && isInRange;
        }
        ForEachElement(sums_, [&](float sum, int, int) { isFinite = isFinite && isfinite(sum); });
        return isFinite;
    }

    __device__ void WritePartials()
    {
        float *partials[2] = {};
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            if (RowOf(half) < rows_) {
                partials[half] = launch_.Partial(item_, RowOf(half));
                if (threadIdx.x % kQuad == 0 && WarpColumn() == 0) {
                    partials[half][PARTIAL_MAX] = maxima_[half];
                    partials[half][PARTIAL_WEIGHT] = weightSums_[half] * kUnscale;
                }
            }
        }
        const int columns = static_cast<int>(call_.valueSize) - WarpColumn() - LaneColumn();
        ForEachElement(sums_, [&](float sum, int column, int half) {
            if (partials[half] != nullptr && column < columns) {
                (partials[half] + WarpColumn() + LaneColumn())[PARTIAL_SUMS + column] = sum * kUnscale;
            }
        });
    }

    // The results pass through shared memory, so that a thread stores 16 neighbouring bytes.
    __device__ void WriteRows()
    {
        constexpr int kPacket = Fetcher::kPacket;
        const auto normaliserOf = [&](int half) {
            const SoftmaxTotal total = {maxima_[half], weightSums_[half] * kUnscale};
            const bool storesLse = threadIdx.x % kQuad == 0 && WarpColumn() == 0;
            return RowOf(half) < rows_ ? launch_.FinishRow(item_, RowOf(half), total, storesLse) * kUnscale : 0;
        };
        const float normalisers[2] = {normaliserOf(0), normaliserOf(1)};
#pragma unroll
        for (int i = 0; i < kHeadFragments * MmaSums::kCount; i += 2) {
            const float *pair = &sums_[i / MmaSums::kCount].values[i % MmaSums::kCount];
            const int half = i / 2 % 2;
            *reinterpret_cast<uint32_t *>(Queries().At(RowOf(half), WarpColumn() + ColumnOf(i)) + LaneColumn()) =
                NarrowPair<T>(WeightedMean(pair[0], normalisers[half]), WeightedMean(pair[1], normalisers[half]));
        }
        if (threadIdx.x < kRows) {
            memory_.queryOffsets[threadIdx.x] = RowOffset(call_, call_.yStrides, item_, static_cast<int>(threadIdx.x));
        }
        __syncthreads();
        const int64_t stride = call_.yStrides.element;
        const auto size = static_cast<int>(call_.valueSize);
#pragma unroll 1
        for (int row = Fetcher::OwnRow(); row < rows_; row += Fetcher::kRowsAtOnce) {
#pragma unroll 1
            for (int column = Fetcher::OwnColumn(); column < size; column += Fetcher::kLine) {
                T *to = static_cast<T *>(call_.y) + memory_.queryOffsets[row] + column * stride;
                Packet<T, kPacket>::LoadAligned(Queries().At(row, column))
                    .Store(to, stride, min(kPacket, size - column));
            }
        }
    }

    const AttentionLaunch &launch_;
    const AttentionCall &call_;
    Memory &memory_;
    const WorkItem &item_;
    int rows_;
    int endKey_;
    int stage_ = 0;
    MmaLeft<T> queries_[kHoldsQueries ? kHeadFragments : 1] = {};
    float maxima_[2] = {kNoScore, kNoScore};
    float weightSums_[2] = {}; // of the lane's own keys
    MmaSums sums_[kHeadFragments];
};

template <class T, int Size>
__global__ void __launch_bounds__(kAttentionThreads, 1)
    FlashAttentionKernel(const __grid_constant__ AttentionLaunch launch)
{
    // This is in shared memory because in a register it would be spilled during the products.
    __shared__ int64_t current;
    for (int64_t number = blockIdx.x; number < launch.schedule.Items(launch.call); number = current + gridDim.x) {
        const WorkItem item = launch.Item(TensorCoreMemory<Size>::kRows, number);
        __syncthreads(); // the previous item is done with the memory
        if (threadIdx.x == 0) {
            current = number;
        }
        if (!FlashAttender<T, Size>(launch, item).Attend()) {
            AttendInFloat32(&launch, TensorCoreMemory<Size>::kRows, current);
        }
    }
}

} // namespace

Status AttendOnTensorCores(const KernelArgs &args, const AttentionLaunch &launch)
{
    const bool isFloat16 = launch.call.cacheDtype == TENSOR_DTYPE_FLOAT16;
    const auto kernel = VisitTensorCoreHead(launch.call, [&]<int Size>() {
        return isFloat16 ? FlashAttentionKernel<fp16_t, Size> : FlashAttentionKernel<bf16_t, Size>;
    });
    return Launch(kernel, args.Tiling<AttentionTilingData>().attend, args, launch);
}

} // namespace AsdOps::Attention
