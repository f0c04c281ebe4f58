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

} // namespace AsdOps
