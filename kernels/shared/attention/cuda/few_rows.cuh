#pragma once

// Flash attention without tensor cores. A block takes up to eight rows through their keys in float32, for any dtypes
// and head sizes. A thread scores one key for all rows, and then sums one column of the values for all rows. No row's
// arithmetic depends on another.

#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/shared/attention/cuda/items.cuh"

namespace AsdOps::Attention {

class FewRowsAttender {
public:
    __device__ FewRowsAttender(const AttentionLaunch &launch, const WorkItem &item)
        : launch_(launch), call_(launch.call), item_(item), memory_(*DynamicShared<FewRowsMemory>()),
          thread_(static_cast<int>(threadIdx.x)), rows_(static_cast<int>(item.rows)),
          queryStride_(static_cast<int>(FewRowsMemory::QueryStride(call_.headSize))),
          valueSize_(static_cast<int>(call_.valueSize))
    {
    }

    /// All threads of the block call it.
    __device__ void Attend() const
    {
        Prepare();
        int64_t first = item_.keys.begin & -int64_t{kBlockKeys};
        do {
            StartSplit();
            const int64_t end =
                min((first & -kKeysPerSplit) + kKeysPerSplit, item_.keys.IsEmpty() ? 0 : item_.keys.end);
            for (; first < end; first += kBlockKeys) {
                Score(first);
                UpdateOnlineSoftmax();
                AddValues(item_.keys.Within(first, kBlockKeys));
            }
            if (item_.IsSplit()) {
                WritePartials();
                return;
            }
            MergeSplit();
        } while (first < item_.keys.end);
        if (thread_ < rows_) {
            memory_.rescales[thread_] = launch_.FinishRow(item_, thread_, memory_.totals[thread_], true);
        }
        __syncthreads();
        ForOwnSums([&](int row, int column, int at) {
            const float mean = WeightedMean(static_cast<float>(Totals()[at]), memory_.rescales[row]);
            WriteResult(call_, memory_.outOffsets[row], column, mean);
        });
    }

private:
    using Quad = Packet<float, 4>;
    static constexpr int kRows = FewRowsMemory::kRows;
    static constexpr int kBlockKeys = FewRowsMemory::kBlockKeys;
    static constexpr int kSlabSide = FewRowsMemory::kSlabSide;

    __device__ float *Queries() const { return reinterpret_cast<float *>(&memory_ + 1); }
    __device__ float *Sums() const { return Queries() + int64_t{kRows} * queryStride_; }
    __device__ double *Totals() const { return reinterpret_cast<double *>(Sums() + int64_t{kRows} * valueSize_); }
    __device__ static Quad QuadAt(const float *at) { return *reinterpret_cast<const Quad *>(at); }

    __device__ static float AddProducts(Quad a, Quad b, float sum)
    {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            sum = fmaf(a.values[i], b.values[i], sum);
        }
        return sum;
    }

    // No other thread touches these sums and totals.
    template <class Visit> __device__ void ForOwnSums(const Visit &visit) const
    {
#pragma unroll 1
        for (int column = thread_; column < valueSize_; column += kAttentionThreads) {
#pragma unroll 1
            for (int row = 0; row < rows_; ++row) {
                visit(row, column, row * valueSize_ + column);
            }
        }
    }

    __device__ void Prepare() const
    {
        __syncthreads(); // the previous item is done with the memory
        if (thread_ < rows_) {
            memory_.visible[thread_] = launch_.KeysOfRow(item_, thread_).range;
            memory_.queryOffsets[thread_] = RowOffset(call_, call_.qStrides, item_, thread_);
            memory_.maskOffsets[thread_] = RowOffset(call_, call_.maskStrides, item_, thread_);
            memory_.outOffsets[thread_] = RowOffset(call_, call_.yStrides, item_, thread_);
            memory_.totals[thread_] = SoftmaxTotal::OfNothing();
        }
        __syncthreads();
        for (int i = thread_; i < rows_ * queryStride_; i += kAttentionThreads) {
            const int element = i % queryStride_;
            const int64_t offset = memory_.queryOffsets[i / queryStride_] + element * call_.qStrides.element;
            Queries()[i] = element < call_.headSize ? AnyFloats{call_.q, call_.queryDtype}[offset] * call_.scale : 0;
            Queries()[i] += call_.HasScales() ? Queries()[i] * 0 : 0; // an infinity counts as NaN, as on a CPU
        }
        ForOwnSums([&](int, int, int at) { Totals()[at] = 0; });
    }

    __device__ void StartSplit() const
    {
        if (thread_ < rows_) {
            memory_.maxima[thread_] = kNoScore;
            memory_.weightSums[thread_] = 0;
        }
        ForOwnSums([&](int, int, int at) { Sums()[at] = 0; });
    }

    // The barriers here also order everything else that the threads exchange through shared memory within a block of
    // keys.
    template <int Rows, int Columns, int Stride>
    __device__ void FillSlab(const ScatteredRows &from, const float *scales) const
    {
        const auto fill = [&]<class T>() {
            GatherRows<T, Rows, Columns>(from, [&](int row, int column, const auto &packet) {
                const auto widen = [&](T value) {
                    if constexpr (std::same_as<T, int8_t>) {
                        return static_cast<float>(value) * scales[row];
                    } else {
                        return Widen<T>(value);
                    }
                };
#pragma unroll
                for (int i = 0; i < static_cast<int>(kPacketBytes / sizeof(T)); i += 4) {
                    const T *four = packet.values + i;
                    *reinterpret_cast<Quad *>(&memory_.slab[row * Stride + column + i]) = {
                        {widen(four[0]), widen(four[1]), widen(four[2]), widen(four[3])}};
                }
            });
        };
        __syncthreads();
        if (call_.HasScales()) {
            fill.template operator()<int8_t>();
        } else {
            VisitFloatDtype(call_.cacheDtype, fill);
        }
        __syncthreads();
    }

    __device__ void ReadScales(int64_t key) const
    {
        memory_.keyScales[thread_] = memory_.valueScales[thread_] = 0;
        if (item_.keys.Contains(key)) {
            const KeyOffsets at = call_.LocateScales(item_.work->sequence, key);
            memory_.keyScales[thread_] = (&call_.kScales.At<float>(0, 0, item_.firstHead))[at.k];
            memory_.valueScales[thread_] = (&call_.vScales.At<float>(0, 0, item_.firstHead))[at.v];
        }
    }

    __device__ void Score(int64_t firstKey) const
    {
        const int64_t key = firstKey + thread_;
        LocateKey(call_, item_, key, memory_.keyOffsets[thread_], memory_.valueOffsets[thread_]);
        if (call_.HasScales()) {
            ReadScales(key);
        }
        const bool isUsed = item_.keys.Contains(key);
        float scores[kRows] = {};
        for (int first = 0; first < max(queryStride_, 1); first += kSlabSide) {
            FillSlab<kBlockKeys, kSlabSide, FewRowsMemory::kKeyStride>(
                {call_.k, memory_.keyOffsets, call_.kStrides.element, first, call_.headSize}, memory_.keyScales);
#pragma unroll 2
            for (int i = 0; isUsed && i < kSlabSide && first + i < call_.headSize; i += 4) {
                const Quad elements = QuadAt(&memory_.slab[thread_ * FewRowsMemory::kKeyStride + i]);
#pragma unroll
                for (int row = 0; row < kRows; ++row) {
                    if (row < rows_) {
                        scores[row] =
                            AddProducts(QuadAt(&Queries()[row * queryStride_ + first + i]), elements, scores[row]);
                    }
                }
            }
        }
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            memory_.weights[row][thread_] = scores[row];
        }
#pragma unroll 1
        for (int row = 0; row < rows_; ++row) {
            float &score = memory_.weights[row][thread_];
            score = memory_.visible[row].Contains(key) ? AdjustScore(call_, score, memory_.maskOffsets[row], key)
                                                       : kMaskedScore;
        }
        __syncthreads();
    }

    // One step of the online softmax, with a warp for each row.
    __device__ void UpdateOnlineSoftmax() const
    {
        const auto weightOf = [](float belowMax) { return belowMax < kMinLogWeight ? 0 : expf(belowMax); };
        const int lane = thread_ % kWarpThreads;
        for (int row = thread_ / kWarpThreads; row < rows_; row += kAttentionThreads / kWarpThreads) {
            Quad &shared = reinterpret_cast<Quad *>(memory_.weights[row])[lane];
            Quad scores = shared;
            const float earlierMax = memory_.maxima[row];
            float newMax = earlierMax;
            for (const float score : scores.values) {
                newMax = fmaxf(newMax, score);
            }
            newMax = WarpReduce(newMax, [](float a, float b) { return fmaxf(a, b); });
            float sum = 0;
            for (float &score : scores.values) {
                score = score == kMaskedScore ? kMaskedWeight : weightOf(score - newMax);
                sum += score;
            }
            shared = scores;
            sum = WarpReduce(sum, [](float a, float b) { return a + b; });
            __syncwarp(); // a shuffle orders no memory, and every lane has read the earlier maximum
            if (lane == 0) {
                memory_.maxima[row] = newMax;
                memory_.rescales[row] = weightOf(earlierMax - newMax);
                memory_.weightSums[row] = fmaf(memory_.weightSums[row], memory_.rescales[row], sum);
            }
        }
    }

    __device__ void AddValues(KeyRange used) const
    {
        const int firstUsed = static_cast<int>(used.begin) & -kSlabSide;
        for (int column = thread_; column - thread_ < valueSize_; column += kAttentionThreads) {
            float sums[kRows] = {};
            for (int first = firstUsed; first < used.end; first += kSlabSide) {
                FillSlab<kSlabSide, kAttentionThreads, kAttentionThreads>(
                    {call_.v, memory_.valueOffsets + first, call_.vStrides.element, column - thread_, valueSize_},
                    memory_.valueScales + first);
                if (column < valueSize_) {
                    AddSlab(first, sums);
                }
            }
#pragma unroll
            for (int row = 0; row < kRows; ++row) {
                if (row < rows_ && column < valueSize_) {
                    float &sum = Sums()[row * valueSize_ + column];
                    sum = fmaf(sum, memory_.rescales[row], sums[row]);
                }
            }
        }
    }

    __device__ void AddSlab(int firstKey, float (&sums)[kRows]) const
    {
        const auto valueOf = [&](int key) { return memory_.slab[key * kAttentionThreads + thread_]; };
        float added[kRows] = {};
#pragma unroll 2
        for (int key = 0; key < kSlabSide; key += 4) {
            const Quad values = {{valueOf(key), valueOf(key + 1), valueOf(key + 2), valueOf(key + 3)}};
#pragma unroll
            for (int row = 0; row < kRows; ++row) {
                if (row < rows_) {
                    added[row] = AddProducts(QuadAt(&memory_.weights[row][firstKey + key]), values, added[row]);
                }
            }
        }
        // A value that is not finite makes every row's sum NaN or infinite. The sums are then computed again without
        // each row's masked keys.
        const bool isSpoilt = !isfinite(added[0]);
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            if (isSpoilt && row < rows_) {
                added[row] = 0;
#pragma unroll 1
                for (int key = 0; key < kSlabSide; ++key) {
                    const float weight = memory_.weights[row][firstKey + key];
                    const float value = valueOf(key); // an infinity stays one, however small its weight
                    added[row] =
                        IsMaskedWeight(weight) ? added[row] : fmaf(isinf(value) ? 1 : weight, value, added[row]);
                }
            }
            sums[row] += added[row];
        }
    }

    __device__ void WritePartials() const
    {
        __syncthreads(); // as in `MergeSplit`
        const auto partialOf = [&](int row) { return launch_.Partial(item_, row); };
        if (thread_ < rows_) {
            partialOf(thread_)[PARTIAL_MAX] = memory_.maxima[thread_];
            partialOf(thread_)[PARTIAL_WEIGHT] = memory_.weightSums[thread_];
        }
        ForOwnSums([&](int row, int column, int at) { partialOf(row)[PARTIAL_SUMS + column] = Sums()[at]; });
    }

    __device__ void MergeSplit() const
    {
        __syncthreads(); // with no values, nothing else follows the last step of the softmax
        if (thread_ < rows_) {
            memory_.factors[thread_] =
                memory_.totals[thread_].Add(memory_.maxima[thread_], memory_.weightSums[thread_]);
        }
        __syncthreads();
        ForOwnSums([&](int row, int, int at) { Totals()[at] = memory_.factors[row].Merge(Totals()[at], Sums()[at]); });
    }

    const AttentionLaunch &launch_;
    const AttentionCall &call_;
    const WorkItem &item_;
    FewRowsMemory &memory_;
    int thread_;
    int rows_;
    int queryStride_;
    int valueSize_;
};

} // namespace AsdOps::Attention
