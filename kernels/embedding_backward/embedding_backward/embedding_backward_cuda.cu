// A term's key is row × terms + position. No two are equal, so any sort of them keeps the order of positions.
#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/common/cuda/sort.cuh"
#include "kernels/common/functions.h"
#include "kernels/embedding_backward/embedding_backward/embedding_backward_kernels.h"

namespace AsdOps::EmbeddingBackwardOp {
using namespace Mki;
namespace {

using Tiling = EmbeddingBackwardTilingData;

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
        return CheckValuesOnCuda(args, tiling.indices, args.In(INDICES), kBadEmbeddingIndex);
    }
    const int64_t terms = tiling.indices.elements;
    auto *starts = args.Scratch<int64_t>();
    int64_t *keys = starts + tiling.termsAt;
    MKI_RETURN_IF_ERROR(Launch(SortRuns, tiling.sort, args, tiling, args.In(INDICES), keys, &kBadEmbeddingIndex,
                               args.run.stream->GetErrorRecord()));
    MKI_ASSIGN_OR_RETURN(keys, MergeRuns(args, tiling.indices.launch, keys, keys + terms,
                                         {.lines = 1, .length = terms, .run = Tiling::kSortedPerBlock, .keep = terms}));
    MKI_RETURN_IF_ERROR(Launch(FindStarts, tiling.findStarts, args, keys, terms, tiling.rows, starts));
    return WithElementType<kRealDtypes>(args.launch.GetInDesc(GRAD).dtype, [&]<class T>() {
        return Launch(SumRows<T>, tiling.sum.launch, args, tiling, args.In<T>(GRAD), keys, starts, args.Out<T>(0));
    });
}

} // namespace AsdOps::EmbeddingBackwardOp
