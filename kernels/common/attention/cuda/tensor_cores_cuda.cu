// A block takes 64 rows through their keys, 64 at a time. Each warp keeps the scores and sums of 16 rows in registers.
#include <numbers>

#include "kernels/common/attention/cuda/few_rows.cuh"
#include "kernels/common/cuda/mma.cuh"

namespace AsdOps {
using namespace Mki;
namespace {

// Out of line, so that it is compiled once and takes no registers from the products.
[[gnu::noinline]] __device__ void AttendInFloat32(const AttentionLaunch *launch, WorkItem item)
{
    const int64_t end = item.firstRow + item.rows;
    for (; item.firstRow < end; item.firstRow += item.rows) {
        item.rows = min(int64_t{FewRowsMemory::kRows}, end - item.firstRow);
        FewRowsAttender(*launch, item).Attend();
    }
}

template <class T, int Size> class TensorCoreAttender {
public:
    __device__ TensorCoreAttender(const AttentionCall &call, const WorkItem &item)
        : call_(call), item_(item), memory_(*DynamicShared<Memory>()),
          warpRow_(static_cast<int>(threadIdx.x) / kWarpThreads * kMmaSide)
    {
    }

    /// Writes nothing and returns false if a result is not finite: a product cannot skip the NaN of a masked value.
    __device__ bool Attend()
    {
        const auto thread = static_cast<int>(threadIdx.x);
        __syncthreads(); // the previous item is done with the memory
        if (thread < kRows) {
            memory_.queryOffsets[thread] = RowOffset(call_, call_.qStrides, item_, thread);
            memory_.maskOffsets[thread] = RowOffset(call_, call_.maskStrides, item_, thread);
            memory_.visible[thread] = VisibleToRow(call_, item_, thread);
        }
        __syncthreads();
        Fill(memory_.queries, {call_.q, memory_.queryOffsets, call_.qStrides.element, 0, call_.headSize});
        for (int64_t first = item_.keys.begin; first < item_.keys.end; first += kRows) {
            if (thread < kRows) {
                LocateKey(call_, item_, first + thread, memory_.keyOffsets[thread], memory_.valueOffsets[thread]);
            }
            __syncthreads();
            Fill(memory_.keys, {call_.k, memory_.keyOffsets, call_.kStrides.element, 0, call_.headSize});
            Fill(memory_.values, {call_.v, memory_.valueOffsets, call_.vStrides.element, 0, call_.valueSize});
            __syncthreads();
            if (warpRow_ < item_.rows) {
                AttendBlock(first);
            }
        }
        if (__syncthreads_or(warpRow_ < item_.rows && !Normalise()) != 0) {
            return false;
        }
        WriteRows();
        return true;
    }

private:
    using Memory = TensorCoreMemory<Size>;
    static constexpr int kRows = kTensorCoreRows;
    static constexpr int kStride = Memory::kStride;
    static constexpr int kKeyTiles = kRows / kMmaSide;
    static constexpr int kHeadTiles = Size / kMmaSide;
    static constexpr int kQuad = 4;
    /// Weights are scaled by a power of two that cancels in the mean, so that float16 holds small ones too.
    static constexpr float kWeightExponent = std::same_as<T, fp16_t> ? 15 : 0;
    static_assert(kStride == Size + kMmaPadding);

    __device__ static const T *At(const uint16_t *matrix, int row, int column)
    {
        return reinterpret_cast<const T *>(&matrix[row * kStride + column]);
    }

    // Calls `visit(element, column, which of the lane's two rows)` for each of its elements.
    template <int Tiles, class Visit> __device__ static void ForEachElement(MmaSums (&tiles)[Tiles], const Visit &visit)
    {
#pragma unroll
        for (int i = 0; i < Tiles * MmaSums::kCount; ++i) {
            const int tile = i / MmaSums::kCount;
            const int own = i % MmaSums::kCount;
            visit(tiles[tile].values[own], tile * kMmaSide + MmaSums::Column(own), own / 2 % 2);
        }
    }

    __device__ int RowOf(int half) const { return warpRow_ + MmaSums::Row(2 * half); }

    __device__ static void Fill(uint16_t *matrix, const ScatteredRows &from)
    {
        GatherRows<uint16_t, kRows, Size>(from, [=](int row, int column, const auto &packet) {
            packet.Store(&matrix[row * kStride + column], 1, kPacketBytes / sizeof(T));
        });
    }

    __device__ void AttendBlock(int64_t firstKey)
    {
        const int lastRow = min(warpRow_ + kMmaSide, static_cast<int>(item_.rows)) - 1;
        const int64_t keys = memory_.visible[lastRow].end - firstKey;
        if (keys <= 0) {
            return;
        }
        MmaSums scores[kKeyTiles];
#pragma unroll
        for (int element = 0; element < Size; element += kMmaSide) {
            if (element < call_.headSize) {
                const MmaLeft<T> queries = LoadMmaLeft(At(memory_.queries, warpRow_, element), kStride);
#pragma unroll
                for (int key = 0; key < kRows; key += kMmaSide) {
                    if (key < keys) {
                        MmaAdd(queries, LoadMmaRightTransposed(At(memory_.keys, key, element), kStride),
                               scores[key / kMmaSide]);
                    }
                }
            }
        }
        Mask(firstKey, scores);
        Weigh(scores);
#pragma unroll
        for (int key = 0; key < kRows; key += kMmaSide) {
            const MmaLeft<T> weights = RoundToMmaLeft<T>(scores[key / kMmaSide]);
#pragma unroll
            for (int column = 0; column < Size; column += kMmaSide) {
                if (key < keys && column < call_.valueSize) {
                    MmaAdd(weights, LoadMmaRight(At(memory_.values, key, column), kStride), sums_[column / kMmaSide]);
                }
            }
        }
    }

    __device__ void Mask(int64_t firstKey, MmaSums (&scores)[kKeyTiles]) const
    {
        int begins[2];
        int ends[2];
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const KeyRange seen = memory_.visible[RowOf(half)].Within(firstKey, kRows);
            begins[half] = static_cast<int>(seen.IsEmpty() ? 0 : seen.begin);
            ends[half] = static_cast<int>(seen.IsEmpty() ? 0 : seen.end);
        }
        const auto isSeen = [&](int key, int half) { return key >= begins[half] && key < ends[half]; };
        ForEachElement(scores, [&](float &score, int key, int half) {
            score = isSeen(key, half) ? score * call_.scale : kMaskedScore;
        });
        if (call_.softcap != 0 || call_.mask != nullptr) {
            ForEachElement(scores, [&](float &score, int key, int half) {
                if (isSeen(key, half)) {
                    score = AdjustScore(call_, score, memory_.maskOffsets[RowOf(half)], firstKey + key);
                }
            });
        }
    }

    // One step of the online softmax.
    __device__ void Weigh(MmaSums (&scores)[kKeyTiles])
    {
        constexpr float kLog2E = std::numbers::log2e_v<float>;
        float maxima[2] = {maxima_[0], maxima_[1]};
        float decays[2];
        ForEachElement(scores, [&](float score, int, int half) { maxima[half] = fmaxf(maxima[half], score); });
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const float newMax = WarpReduce(maxima[half], [](float a, float b) { return fmaxf(a, b); }, kQuad);
            decays[half] = exp2f((maxima_[half] - newMax) * kLog2E);
            maxima_[half] = newMax;
            weightSums_[half] *= decays[half];
        }
        ForEachElement(scores, [&](float &score, int, int half) {
            score = exp2f(fmaf(score - maxima_[half], kLog2E, kWeightExponent));
            weightSums_[half] += score;
        });
        ForEachElement(sums_, [&](float &sum, int, int half) { sum *= decays[half]; });
    }

    // Turns the sums into means, and says whether they are finite.
    __device__ bool Normalise()
    {
        float normalisers[2];
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const float weight = WarpReduce(weightSums_[half], [](float a, float b) { return a + b; }, kQuad);
            normalisers[half] = SoftmaxTotal{maxima_[half], weight}.Normaliser();
        }
        bool isFinite = true;
        ForEachElement(sums_, [&](float &sum, int, int half) {
            sum = WeightedMean(sum, normalisers[half]);
            isFinite = isFinite && isfinite(sum);
        });
        return isFinite;
    }

    // By way of the queries' memory, so that a thread stores 16 neighbouring bytes.
    __device__ void WriteRows()
    {
        constexpr int kElements = kPacketBytes / sizeof(T);
        ForEachElement(sums_, [&](float mean, int column, int half) {
            memory_.queries[RowOf(half) * kStride + column] = Narrow<T>(mean).bits;
        });
        __syncthreads();
        const int64_t stride = call_.yStrides.element;
        for (auto i = static_cast<int>(threadIdx.x) * kElements; i < item_.rows * Size;
             i += kAttentionThreads * kElements) {
            const int row = i / Size;
            const int column = i % Size;
            if (const int count = min(kElements, static_cast<int>(call_.valueSize) - column); count > 0) {
                uint16_t *to = static_cast<uint16_t *>(call_.y) + RowOffset(call_, call_.yStrides, item_, row);
                Packet<uint16_t, kElements>::Load(&memory_.queries[row * kStride + column], 1, kElements)
                    .Store(to + column * stride, stride, count);
            }
        }
    }

    const AttentionCall &call_;
    const WorkItem &item_;
    Memory &memory_;
    int warpRow_;
    float maxima_[2] = {kNoScore, kNoScore};
    float weightSums_[2] = {}; // of the lane's own keys
    MmaSums sums_[kHeadTiles];
};

template <class T, int Size>
__global__ void __launch_bounds__(kAttentionThreads, 1) AttendTiles(const __grid_constant__ AttentionLaunch launch)
{
    launch.ForEachItem(ON_TENSOR_CORES, kTensorCoreRows, [&](const WorkItem &item) {
        if (!TensorCoreAttender<T, Size>(launch.call, item).Attend()) {
            AttendInFloat32(&launch, item);
        }
    });
}

template <int Size> auto KernelOf(TensorDType dtype)
{
    return dtype == TENSOR_DTYPE_FLOAT16 ? AttendTiles<fp16_t, Size> : AttendTiles<bf16_t, Size>;
}

} // namespace

Status AttendOnTensorCores(const KernelArgs &args, const AttentionLaunch &launch)
{
    const TensorDType dtype = launch.call.cacheDtype;
    return Launch(HasSmallHeads(launch.call) ? KernelOf<kSmallTensorCoreHead>(dtype)
                                             : KernelOf<kLargeTensorCoreHead>(dtype),
                  args.Tiling<AttentionTilingData>().tensorCores, args, launch);
}

} // namespace AsdOps
