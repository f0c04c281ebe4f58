#pragma once

// The build leaves out the extensions of AVX-512 and NEON, since each costs compile time and few kernels gain from one.
// A source that does defines MKI_EXTRA_TARGET, and includes this before Highway.

#if defined(HWY_DISABLED_TARGETS) && defined(__x86_64__)
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_EMU128 | HWY_SCALAR | MKI_EXTRA_TARGET))
#elif defined(HWY_DISABLED_TARGETS) && defined(__aarch64__)
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR | MKI_EXTRA_TARGET))
#endif
