#pragma once

namespace AsdOps {

/// Whether this processor multiplies bfloat16 without widening it first.
inline bool HasBf16Instructions()
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512bf16") != 0;
#else
    return false;
#endif
}

/// Whether it has Intel's matrix unit for bfloat16, which only oneDNN uses here.
inline bool HasAmx()
{
#if defined(__x86_64__) && (!defined(__clang__) || __clang_major__ >= 19) // earlier ones lack that name
    return __builtin_cpu_supports("amx-bf16") != 0;
#else
    return false;
#endif
}

} // namespace AsdOps
