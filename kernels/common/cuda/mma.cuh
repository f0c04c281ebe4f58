#pragma once

// Tensor cores: a warp multiplies fragments of 16 × 16 float16 or bfloat16 numbers, and adds in float32. All 32 lanes
// make each call together. It needs sm_80. On the host runner, a twin keeps the same elements in the same lanes.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/shared_matrix.cuh"

namespace AsdOps {

__device__ inline int LaneOfThread() { return static_cast<int>(threadIdx.x % kWarpThreads); }

/// A lane's part of an accumulator fragment: four columns in each of two rows. The four lanes of a quad share their
/// rows.
struct MmaSums {
    static constexpr int kCount = kMmaElements;

    float values[kCount] = {};

    /// These give the place of `values[i]` in the fragment.
    __device__ static int Row(int i) { return PlaceInSums(LaneOfThread(), i).row; }
    __device__ static int Column(int i) { return PlaceInSums(LaneOfThread(), i).column; }
};

/// A lane's part of a left factor `[row, term]`. Its pairs of elements lie where those of `MmaSums` do.
template <class T> struct MmaLeft {
    uint32_t pairs[4];
};

/// A lane's part of a right factor `[term, column]`.
template <class T> struct MmaRight {
    uint32_t pairs[4];
};

namespace Detail {

template <class Square> using ElementOfSquare = std::remove_cvref_t<decltype(*std::declval<Square>()(MmaPlace()))>;

#ifdef __CUDACC__

template <bool Transposes> __device__ void LoadRuns(uint32_t (&pairs)[4], const void *own)
{
    const auto run = static_cast<uint32_t>(__cvta_generic_to_shared(own));
    if constexpr (Transposes) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(run)
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(run)
                     : "memory");
    }
}

#define MKI_MMA(type, sums, left, right)                                                                               \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                                        \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                     \
                 : "+f"((sums)[0]), "+f"((sums)[1]), "+f"((sums)[2]), "+f"((sums)[3])                                  \
                 : "r"((left)[0]), "r"((left)[1]), "r"((left)[2]), "r"((left)[3]), "r"((right)[0]), "r"((right)[1]))

template <class T> __device__ void MultiplyFragments(const MmaLeft<T> &left, const MmaRight<T> &right, MmaSums &sums)
{
#if __CUDA_ARCH__ >= 800
#pragma unroll
    for (int half = 0; half < 2; ++half) {
        if constexpr (std::same_as<T, Mki::fp16_t>) {
            MKI_MMA("f16", sums.values + 4 * half, left.pairs, right.pairs + 2 * half);
        } else {
            MKI_MMA("bf16", sums.values + 4 * half, left.pairs, right.pairs + 2 * half);
        }
    }
#else
    __trap();
#endif
}
#undef MKI_MMA

#else

template <bool Transposes> void LoadRuns(uint32_t (&pairs)[4], const void *own)
{
    Mki::HostRunner::LoadMatrices(pairs, own, Transposes);
}

template <class T> void MultiplyFragments(const MmaLeft<T> &left, const MmaRight<T> &right, MmaSums &sums)
{
    Mki::HostRunner::MultiplyMatrices(left.pairs, right.pairs, sums.values, std::same_as<T, Mki::fp16_t>);
}

#endif

} // namespace Detail

/// Loads a left fragment from a square `[row, term]` in shared memory.
template <class Square> __device__ auto LoadMmaLeft(const Square &square)
{
    MmaLeft<Detail::ElementOfSquare<Square>> left;
    Detail::LoadRuns<false>(left.pairs, square(RunOfLane(LaneOfThread())));
    return left;
}

/// Loads a right fragment from a square `[term, column]`.
template <class Square> __device__ auto LoadMmaRight(const Square &square)
{
    MmaRight<Detail::ElementOfSquare<Square>> right;
    Detail::LoadRuns<true>(right.pairs, square(RunOfLane(LaneOfThread())));
    return right;
}

/// Loads a right fragment from a square `[column, term]`, as keys and a layer's weights lie.
template <class Square> __device__ auto LoadMmaRightTransposed(const Square &square)
{
    MmaRight<Detail::ElementOfSquare<Square>> right;
    Detail::LoadRuns<false>(right.pairs, square(RunOfLaneInTransposedRight(LaneOfThread())));
    return right;
}

/// Rounds sums into the left factor of a further product. Nothing moves between lanes.
template <class T> __device__ MmaLeft<T> RoundToMmaLeft(const MmaSums &sums)
{
    MmaLeft<T> left;
#pragma unroll
    for (int i = 0; i < MmaSums::kCount; i += 2) {
        left.pairs[i / 2] = NarrowPair<T>(sums.values[i], sums.values[i + 1]);
    }
    return left;
}

/// `sums += left × right`. The hardware truncates where it adds, so a long sum has to be cut into K blocks.
template <class T> __device__ void MmaAdd(const MmaLeft<T> &left, const MmaRight<T> &right, MmaSums &sums)
{
    static_assert(Mki::Is16BitFloat<T>);
    Detail::MultiplyFragments(left, right, sums);
}

} // namespace AsdOps
