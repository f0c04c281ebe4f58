#pragma once

// The twins of `ldmatrix` and `mma.sync`, for tiles of 16 × 16. All lanes of the running warp call them.

#include <cstdint>

namespace Mki::HostRunner {

void LoadMatrices(uint32_t (&pairs)[4], const void *run, bool transposes);
/// Like the hardware, it adds 16 products at once and truncates.
void MultiplyMatrices(const uint32_t (&left)[4], const uint32_t (&right)[4], float (&sums)[8], bool isFloat16);

} // namespace Mki::HostRunner
