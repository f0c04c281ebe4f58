#pragma once

#include "mki/export.h"
#include "mki/status.h"
#include "mki/target.h"

namespace Mki {

/// Makes a GPU the calling thread's current device, as `cudaSetDevice` does. For the CPU it does nothing.
///
/// No call needs this: each selects its device, and then selects the thread's own again. But selecting a GPU starts a
/// context on it, so a thread that works on another GPU and never calls this also takes memory on GPU 0.
MKI_API Status SetCurrentDevice(const Device &device);

} // namespace Mki
