#pragma once

#include <cmath>

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "mki/kernel_table.h"
#include "mki/utils/host_device.h"

namespace Example {

/// `x → y`, in float32. Squeezes x into (−cap, cap): y = cap · tanh(x / cap).
struct Softcap {
    float cap = 30;
};
MKI_FIELDS(Softcap, cap);

MKI_HOST_DEVICE inline float SoftcapOf(float x, float cap) { return cap * tanhf(x / cap); }

/// What planning tells the kernels, which all walk one run of elements. `mki explain` prints it.
struct FlatTiling {
    int64_t count = 0;
    AsdOps::WorkSplit split = {};
    AsdOps::LaunchShape launch = {};
};
MKI_FIELDS(FlatTiling, count, split, launch);

Mki::Status MulByScalarOnCpu(const Mki::KernelArgs &args);
Mki::Status MulByScalarOnCuda(const Mki::KernelArgs &args);
Mki::Status SoftcapOnCpu(const Mki::KernelArgs &args);
Mki::Status SoftcapOnCuda(const Mki::KernelArgs &args);

} // namespace Example
