#pragma once

// Tensor cores: a warp multiplies tiles of 16 × 16 float16 or bfloat16 numbers, and adds in float32. All 32 lanes make
// each call together. It needs sm_80. On the host runner, a portable twin keeps the same elements in the same lanes.

#include <concepts>
#include <cstdint>

#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/element.cuh"

namespace AsdOps {

inline constexpr int kMmaSide = 16;
/// Rows in shared memory start at multiples of 16 bytes. With this many elements after each, they share no banks.
inline constexpr int kMmaPadding = 8;

/// A lane's part of a tile of sums: four columns in each of two rows. The four lanes of a quad share their rows.
struct MmaSums {
    static constexpr int kCount = 8;

    float values[kCount] = {};

    /// Where `values[i]` lies in the tile.
    __device__ static int Row(int i) { return static_cast<int>(threadIdx.x % kWarpThreads / 4) + i / 2 % 2 * 8; }
    __device__ static int Column(int i) { return static_cast<int>(threadIdx.x % 4) * 2 + i / 4 * 8 + i % 2; }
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

#ifdef __CUDACC__

// Four squares of 8 × 8. Each lane names one row of one of them.
template <bool Transposes, class RowOf> __device__ void LoadSquares(uint32_t (&pairs)[4], const RowOf &rowOf)
{
    const auto row = static_cast<uint32_t>(__cvta_generic_to_shared(rowOf(threadIdx.x % kWarpThreads)));
    if constexpr (Transposes) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(row)
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(row)
                     : "memory");
    }
}

#define MKI_MMA(type, sums, left, right)                                                                               \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                                        \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                     \
                 : "+f"((sums)[0]), "+f"((sums)[1]), "+f"((sums)[2]), "+f"((sums)[3])                                  \
                 : "r"((left)[0]), "r"((left)[1]), "r"((left)[2]), "r"((left)[3]), "r"((right)[0]), "r"((right)[1]))

template <class T> __device__ void MultiplyTiles(const MmaLeft<T> &left, const MmaRight<T> &right, MmaSums &sums)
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

template <bool Transposes, class RowOf> void LoadSquares(uint32_t (&pairs)[4], const RowOf &rowOf)
{
    struct alignas(16) SquareRow { // so that a misaligned row is reported
        uint16_t elements[8];
    };
    const auto at = [&](int row, int column) -> uint32_t {
        return reinterpret_cast<const SquareRow *>(rowOf(row))->elements[column];
    };
    const int quad = MmaSums::Row(0);
    const int first = MmaSums::Column(0);
    for (int square = 0; square < 4; ++square) {
        const int top = 8 * square;
        pairs[square] = Transposes ? at(top + first, quad) | at(top + first + 1, quad) << 16
                                   : at(top + quad, first) | at(top + quad, first + 1) << 16;
    }
}

template <class T> void MultiplyTiles(const MmaLeft<T> &left, const MmaRight<T> &right, MmaSums &sums)
{
    struct Factors {
        float rows[kMmaSide][kMmaSide];
        float columns[kMmaSide][kMmaSide];
    };
    __shared__ Factors ofWarps[kWarpThreads];
    Factors &factors = ofWarps[threadIdx.x / kWarpThreads];
    const auto element = [](const uint32_t (&pairs)[4], int i) {
        T value;
        value.bits = static_cast<uint16_t>(pairs[i / 2] >> i % 2 * 16);
        return static_cast<float>(value);
    };
    __syncwarp();
    for (int i = 0; i < MmaSums::kCount; ++i) {
        factors.rows[MmaSums::Row(i)][MmaSums::Column(i)] = element(left.pairs, i);
        factors.columns[MmaSums::Row(0) + i / 4 * 8][MmaSums::Column(i % 2) + i / 2 % 2 * 8] = element(right.pairs, i);
    }
    __syncwarp();
    for (int i = 0; i < MmaSums::kCount; ++i) {
        const float *row = factors.rows[MmaSums::Row(i)];
        const float *column = factors.columns[MmaSums::Column(i)];
        float sum = sums.values[i];
        for (int term = 0; term < kMmaSide; ++term) {
            sum += row[term] * column[term];
        }
        sums.values[i] = sum;
    }
}

#endif

} // namespace Detail

/// From `tile[row * stride + term]` in shared memory.
template <class T> __device__ MmaLeft<T> LoadMmaLeft(const T *tile, int stride)
{
    MmaLeft<T> left;
    Detail::LoadSquares<false>(left.pairs, [=](int lane) { return tile + (lane % 16 * stride + lane / 16 * 8); });
    return left;
}

/// From `tile[term * stride + column]` in shared memory.
template <class T> __device__ MmaRight<T> LoadMmaRight(const T *tile, int stride)
{
    MmaRight<T> right;
    Detail::LoadSquares<true>(right.pairs, [=](int lane) { return tile + (lane % 16 * stride + lane / 16 * 8); });
    return right;
}

/// From `tile[column * stride + term]` in shared memory, as keys and a layer's weights lie.
template <class T> __device__ MmaRight<T> LoadMmaRightTransposed(const T *tile, int stride)
{
    MmaRight<T> right;
    Detail::LoadSquares<false>(
        right.pairs, [=](int lane) { return tile + ((lane / 16 * 8 + lane % 8) * stride + lane / 8 % 2 * 8); });
    return right;
}

/// Rounds sums into the left factor of a further product. Nothing moves between lanes.
template <class T> __device__ MmaLeft<T> RoundToMmaLeft(const MmaSums &sums)
{
    MmaLeft<T> left = {};
#pragma unroll
    for (int i = 0; i < MmaSums::kCount; ++i) {
        left.pairs[i / 2] |= uint32_t{Narrow<T>(sums.values[i]).bits} << i % 2 * 16;
    }
    return left;
}

/// `sums += left × right`. The order and the rounding of the additions are the hardware's.
template <class T> __device__ void MmaAdd(const MmaLeft<T> &left, const MmaRight<T> &right, MmaSums &sums)
{
    static_assert(Mki::Is16BitFloat<T>);
    Detail::MultiplyTiles(left, right, sums);
}

} // namespace AsdOps
