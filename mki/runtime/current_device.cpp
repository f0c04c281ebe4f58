#include "mki/current_device.h"

#include "mki/runtime/cuda/runtime.h"

namespace Mki {

Status SetCurrentDevice(const Device &device)
{
    return device.IsCpu() ? Status() : Cuda::ExchangeDevice(device.ordinal).GetStatus();
}

} // namespace Mki
