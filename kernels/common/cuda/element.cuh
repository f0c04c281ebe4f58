#pragma once

// Widening elements to the types that kernels compute in, and narrowing them again.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <concepts>

#include "kernels/common/element.h"

namespace AsdOps {

/// `T` as it lies in memory. A bool is a byte, so that one which is neither 0 nor 1 still reads as true.
template <class T> using Stored = std::conditional_t<std::same_as<T, bool>, uint8_t, T>;

template <class T> __device__ ComputeOf<T> Widen(Stored<T> element)
{
    if constexpr (std::same_as<T, Mki::fp16_t>) {
        return __half2float(__ushort_as_half(element.bits));
    } else if constexpr (std::same_as<T, Mki::bf16_t>) {
        return __uint_as_float(uint32_t{element.bits} << 16);
    } else if constexpr (std::same_as<T, bool>) {
        return element != 0;
    } else {
        return element;
    }
}

template <class T> __device__ Stored<T> Narrow(ComputeOf<T> value)
{
    if constexpr (Mki::Is16BitFloat<T>) {
        T element;
        element.bits = std::same_as<T, Mki::fp16_t> ? __half_as_ushort(__float2half_rn(value))
                                                    : __bfloat16_as_ushort(__float2bfloat16_rn(value));
        return element;
    } else {
        return static_cast<Stored<T>>(value);
    }
}

/// Two numbers as 16-bit floats in one word, the first in its low half. It is one instruction.
template <class T> __device__ uint32_t NarrowPair(float first, float second)
{
    if constexpr (std::same_as<T, Mki::fp16_t>) {
        const __half2_raw pair = __floats2half2_rn(first, second);
        return pair.x | uint32_t{pair.y} << 16;
    } else {
        const __nv_bfloat162_raw pair = __floats2bfloat162_rn(first, second);
        return pair.x | uint32_t{pair.y} << 16;
    }
}

/// `a − b` for two such pairs. It is one instruction too.
template <class T> __device__ uint32_t SubtractPair(uint32_t a, uint32_t b)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (std::same_as<T, Mki::fp16_t>) {
        asm("sub.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
        constexpr uint32_t kMinusOnes = 0xBF80BF80;
        asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(a) : "r"(b), "r"(kMinusOnes));
    }
    return a;
#else
    const auto half = [](uint32_t bits) { return Widen<T>(std::bit_cast<T>(static_cast<uint16_t>(bits))); };
    return NarrowPair<T>(half(a) - half(b), half(a >> 16) - half(b >> 16));
#endif
}

/// Calls `visit.operator()<T>()` with the element type of a float dtype.
template <class Visit> __device__ void VisitFloatDtype(Mki::TensorDType dtype, const Visit &visit)
{
    if (dtype == Mki::TENSOR_DTYPE_FLOAT) {
        visit.template operator()<float>();
    } else if (dtype == Mki::TENSOR_DTYPE_FLOAT16) {
        visit.template operator()<Mki::fp16_t>();
    } else {
        visit.template operator()<Mki::bf16_t>();
    }
}

} // namespace AsdOps
