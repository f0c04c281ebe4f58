// A term's key is row × terms + position. No two are equal, so any sort of them keeps the order of positions.
#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/common/pointwise/functions.h"
#include "kernels/embedding_backward/embedding_backward/embedding_backward_kernels.h"

namespace AsdOps {
using namespace Mki;
namespace {

using Tiling = EmbeddingBackwardTilingData;

__device__ int64_t CountBelow(const int64_t *sorted, int64_t count, int64_t key)
{
    int64_t low = 0;
    while (low < count) {
        const int64_t middle = (low + count) / 2;
        if (sorted[middle] < key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

__device__ void BitonicSort(int64_t *keys, unsigned count)
{
    for (unsigned size = 2; size <= count; size *= 2) {
        for (unsigned gap = size / 2; gap > 0; gap /= 2) {
            __syncthreads();
            for (unsigned pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
                const unsigned low = 2 * pair - (pair & (gap - 1));
                const int64_t a = keys[low];
                const int64_t b = keys[low + gap];
                if ((a > b) == ((low & size) == 0)) {
                    keys[low] = b;
                    keys[low + gap] = a;
                }
            }
        }
    }
    __syncthreads();
}

// Terms of the padding row and of bad indices go to a row past the last.
__global__ void __launch_bounds__(1024) SortRuns(const __grid_constant__ Tiling tiling, const void *indices,
                                                 int64_t *keys, const DataErrorKind *badIndex, ErrorRecord *record)
{
    const ValueCheck &check = tiling.indices;
    const int64_t run = tiling.sort.sharedBytes / sizeof(int64_t);
    auto *shared = DynamicShared<int64_t>();
    for (int64_t first = blockIdx.x * run; first < check.elements; first += gridDim.x * run) {
        const int64_t count = min(run, check.elements - first);
        for (int64_t i = threadIdx.x; i < run; i += blockDim.x) {
            shared[i] = INT64_MAX;
            if (i < count) {
                const int64_t row = check.Read(indices, first + i);
                if (!check.Allows(row)) {
                    Report(record, check.Error(badIndex, first + i, row));
                }
                shared[i] =
                    (check.Allows(row) && row != tiling.paddingRow ? row : tiling.rows) * check.elements + first + i;
            }
        }
        BitonicSort(shared, run);
        for (int64_t i = threadIdx.x; i < count; i += blockDim.x) {
            keys[first + i] = shared[i];
        }
    }
}

// A key's place in two merged runs is its place in its own, plus the smaller keys of the other.
__global__ void MergeRuns(const int64_t *from, int64_t *to, int64_t count, int64_t run)
{
    for (int64_t i = GridThread(); i < count; i += GridThreads()) {
        const int64_t own = i & -run;
        const int64_t other = min(own ^ run, count);
        to[(i & -(2 * run)) + (i - own) + CountBelow(from + other, min(run, count - other), from[i])] = from[i];
    }
}

__global__ void FindStarts(const int64_t *keys, int64_t count, int64_t rows, int64_t *starts)
{
    for (int64_t row = GridThread(); row <= rows; row += GridThreads()) {
        starts[row] = CountBelow(keys, count, row * count);
    }
}

// The same additions in the same order as on the CPU.
template <class T, int N = kPacketBytes / sizeof(T)>
__global__ void SumRows(const __grid_constant__ Tiling tiling, const T *grad, const int64_t *keys,
                        const int64_t *starts, T *out)
{
    for (int64_t packet = GridThread(); packet < tiling.sum.packets; packet += GridThreads()) {
        const int64_t row = DivideByExtent(tiling.sum, 1, packet);
        const int64_t column = (packet - row * tiling.sum.packetsPerRow) * N;
        const auto count = static_cast<int>(min(int64_t{N}, tiling.columns - column));
        const int64_t terms = starts[row + 1] - starts[row];
        ComputeOf<T> sums[N] = {};
        double totals[N] = {};
#pragma unroll 1
        for (int64_t term = 0; term < terms; ++term) {
            const int64_t position = keys[starts[row] + term] - row * tiling.indices.elements;
            const T *from = grad + tiling.gradRows.Offset(position) + column * tiling.gradColumnStride;
            const auto values = Packet<T, N>::Load(from, tiling.gradColumnStride, count);
            const bool carries = term != 0 && term % Tiling::kTermsPerPartialSum == 0;
            for (int i = 0; i < N; ++i) {
                if (carries) {
                    totals[i] += sums[i];
                    sums[i] = 0;
                }
                sums[i] += Widen<T>(values.values[i]);
            }
        }
        Packet<T, N> results;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            if (terms > Tiling::kTermsPerPartialSum) {
                sums[i] = Fn::Cast<T>::Apply((totals[i] + sums[i]) / static_cast<double>(tiling.scales ? terms : 1));
            } else if (tiling.scales && terms > 1) {
                sums[i] /= static_cast<ComputeOf<T>>(terms);
            }
            results.values[i] = Narrow<T>(sums[i]);
        }
        results.Store(out + row * tiling.outRowStride + column * tiling.outColumnStride, tiling.outColumnStride, count);
    }
}

} // namespace

Status EmbeddingBackwardOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    if (tiling.sum.packets == 0) {
        return CheckValuesOnCuda(args, tiling.indices, args.In(1), kBadEmbeddingIndex);
    }
    const int64_t terms = tiling.indices.elements;
    auto *starts = args.Scratch<int64_t>();
    int64_t *keys = starts + tiling.termsAt;
    int64_t *spare = keys + terms;
    MKI_RETURN_IF_ERROR(Launch(SortRuns, tiling.sort, args, tiling, args.In(1), keys, &kBadEmbeddingIndex,
                               args.run.stream->GetErrorRecord()));
    for (int64_t run = Tiling::kSortedPerBlock; run < terms; run *= 2) {
        MKI_RETURN_IF_ERROR(Launch(MergeRuns, tiling.indices.launch, args, keys, spare, terms, run));
        std::swap(keys, spare);
    }
    MKI_RETURN_IF_ERROR(Launch(FindStarts, tiling.findStarts, args, keys, terms, tiling.rows, starts));
    return WithElementType<kRealDtypes>(args.launch.GetInDesc(0).dtype, [&]<class T>() {
        return Launch(SumRows<T>, tiling.sum.launch, args, tiling, args.In<T>(0), keys, starts, args.Out<T>(0));
    });
}

} // namespace AsdOps
