#pragma once

// What nvcc gives every `.cu` file, for the host compiler. NVIDIA's headers already define `__device__`, `__global__`
// and their like as nothing. Add an intrinsic here when a kernel first needs it.

#include <cuda_runtime_api.h>
#include <vector_functions.h>

#include <math.h> // NOLINT(modernize-deprecated-headers): kernels call these functions without `std::`

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tests/host_runner/runner/async_copies.h"
#include "tests/host_runner/runner/block.h"
#include "tests/host_runner/runner/runtime_api.h"
#include "tests/host_runner/runner/tensor_cores.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
#undef __shared__
#define __shared__ static // blocks run one at a time
#undef __launch_bounds__
#define __launch_bounds__(...)

inline constexpr int warpSize = Mki::HostRunner::kWarpSize;

namespace AsdOps::Detail {
inline void *DynamicSharedBase() { return Mki::HostRunner::SharedMemory(); }
} // namespace AsdOps::Detail

template <class... Params>
cudaError_t cudaLaunchKernel(void (*kernel)(Params...), dim3 grid, dim3 block, void **arguments, size_t sharedBytes,
                             cudaStream_t stream)
{
    // A graph outlives the arguments. They are copied in a tuple, because GCC 14 hangs on capturing them as a pack.
    const auto copies = [&]<size_t... I>(std::index_sequence<I...>) {
        return std::tuple<Params...>(*static_cast<Params *>(arguments[I])...);
    }(std::index_sequence_for<Params...>());
    return Mki::HostRunner::Launch(reinterpret_cast<const void *>(kernel), grid, block, sharedBytes, stream,
                                   [kernel, copies] { std::apply(kernel, copies); });
}

namespace Mki::HostRunner {

template <class T> uint64_t ToWord(T value)
{
    static_assert(sizeof(T) <= sizeof(uint64_t));
    uint64_t word = 0;
    std::memcpy(&word, &value, sizeof(T));
    return word;
}

inline int OwnLane() { return static_cast<int>(threadIdx.x % kWarpSize); }

// A warp is cut into segments of `width` lanes, and a lane that looks past the end of its own reads itself.
template <class T> T Shuffle(unsigned mask, T value, int sourceLane, int width)
{
    const bool isInReach = sourceLane <= (OwnLane() | (width - 1));
    const uint64_t word = MeetWarp(WarpFunction::SHUFFLE, mask, ToWord(value), isInReach ? sourceLane : OwnLane());
    std::memcpy(static_cast<void *>(&value), &word, sizeof(T));
    return value;
}

// The types that have atomics on a GPU, which int64_t and uint64_t are not.
template <class T>
concept AtomicWord = std::same_as<T, int> || std::same_as<T, unsigned> || std::same_as<T, unsigned long long>;
template <class T>
concept OrderedAtomicWord = AtomicWord<T> || std::same_as<T, long long>;

} // namespace Mki::HostRunner

// Barriers. The line tells one from another.
inline void __syncthreads(int line = __builtin_LINE()) { Mki::HostRunner::MeetBlock(false, line); }
inline int __syncthreads_count(int vote, int line = __builtin_LINE())
{
    return Mki::HostRunner::MeetBlock(vote != 0, line);
}
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) { return __syncthreads_count(vote, line) != 0; }
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) { return __syncthreads_or(vote == 0, line) == 0; }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

// Warp functions.
inline void __syncwarp(unsigned mask = ~0U) { MeetWarp(Mki::HostRunner::WarpFunction::SYNC, mask, 0); }
inline unsigned __ballot_sync(unsigned mask, int vote)
{
    return MeetWarp(Mki::HostRunner::WarpFunction::BALLOT, mask, vote != 0);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }
template <class T> unsigned __match_any_sync(unsigned mask, T value)
{
    return MeetWarp(Mki::HostRunner::WarpFunction::MATCH, mask, Mki::HostRunner::ToWord(value));
}
template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize)
{
    return Mki::HostRunner::Shuffle(mask, value, (Mki::HostRunner::OwnLane() & -width) | (lane & (width - 1)), width);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int laneMask, int width = warpSize)
{
    return Mki::HostRunner::Shuffle(mask, value, Mki::HostRunner::OwnLane() ^ laneMask, width);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    return Mki::HostRunner::Shuffle(mask, value, Mki::HostRunner::OwnLane() + static_cast<int>(delta), width);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    const int lane = Mki::HostRunner::OwnLane();
    const auto distance = static_cast<int>(delta);
    return Mki::HostRunner::Shuffle(mask, value, lane % width >= distance ? lane - distance : lane, width);
}

// Atomics. A thread is never interrupted. Floats have none, because their sums would not be repeatable.
#define MKI_HOST_ATOMIC(name, Word, update)                                                                            \
    template <Mki::HostRunner::Word T> T name(T *address, std::type_identity_t<T> value)                               \
    {                                                                                                                  \
        const T old = *address;                                                                                        \
        *address = static_cast<T>(update);                                                                             \
        return old;                                                                                                    \
    }
MKI_HOST_ATOMIC(atomicAdd, AtomicWord, std::make_unsigned_t<T>(old) + value)
MKI_HOST_ATOMIC(atomicSub, AtomicWord, std::make_unsigned_t<T>(old) - value)
MKI_HOST_ATOMIC(atomicExch, AtomicWord, value)
MKI_HOST_ATOMIC(atomicAnd, OrderedAtomicWord, (old & value))
MKI_HOST_ATOMIC(atomicOr, OrderedAtomicWord, old | value)
MKI_HOST_ATOMIC(atomicXor, OrderedAtomicWord, old ^ value)
MKI_HOST_ATOMIC(atomicMin, OrderedAtomicWord, value < old ? value : old)
MKI_HOST_ATOMIC(atomicMax, OrderedAtomicWord, value > old ? value : old)
#undef MKI_HOST_ATOMIC
template <Mki::HostRunner::AtomicWord T>
T atomicCAS(T *address, std::type_identity_t<T> expected, std::type_identity_t<T> value)
{
    return std::exchange(*address, *address == expected ? value : *address);
}

// Arithmetic.
inline int __popc(unsigned x) { return std::popcount(x); }
inline int __popcll(unsigned long long x) { return std::popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }
inline int __clzll(long long x) { return std::countl_zero(static_cast<unsigned long long>(x)); }
inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selectors)
{
    uint32_t result = 0;
    for (int i = 0; i < 4; ++i) {
        result |= static_cast<uint32_t>((uint64_t{high} << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
    }
    return result;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(uint64_t{a} * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return static_cast<unsigned long long>(__uint128_t{a} * b >> 64);
}
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
template <class A, class B> std::common_type_t<A, B> min(A a, B b) { return b < a || isnan(a) ? b : a; }
template <class A, class B> std::common_type_t<A, B> max(A a, B b) { return b > a || isnan(a) ? b : a; }
template <class T> T __ldg(const T *address) { return *address; }
template <class T> T __ldcs(const T *address) { return *address; }
template <class T> void __stcs(T *address, T value) { *address = value; }
// NOLINTEND(readability-identifier-naming)
