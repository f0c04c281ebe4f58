#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/status.h"

namespace Mki {

enum class DeviceKind : uint8_t { CPU, CUDA };

/// `cpu` or `cuda`.
MKI_API std::string ToString(DeviceKind kind);

/// Where memory lives and kernels run.
struct MKI_API Device {
    DeviceKind kind = DeviceKind::CPU;
    int32_t ordinal = 0;

    /// Reads `cpu`, `cuda` or `cuda:N`. It does not ask whether that device is present.
    static Result<Device> Parse(std::string_view text);

    bool IsCpu() const { return kind == DeviceKind::CPU; }
    friend bool operator==(const Device &, const Device &) = default;
};

/// `cpu` or `cuda:N`.
MKI_API std::string ToString(const Device &device);

/// A device, and all that tiling may know about it. It is plain data, so it can describe a device that is not here.
struct MKI_API Target {
    static constexpr int32_t kMaxWorkers = 4096;

    Device device = {};
    int32_t workers = 1;           ///< CPU threads, or GPU multiprocessors.
    int32_t computeCapability = 0; ///< 90 for sm_90; 0 on a CPU.
    int64_t localBytes = 0;        ///< A CPU core's L2, or the shared memory that one GPU block may have.
    int64_t cacheBytes = 0;        ///< The last-level cache: L3 on a CPU, and L2 on a GPU.

    /// This CPU with OpenMP's thread count, as it was at first use.
    static const Target &Cpu();
    static Target Cpu(int32_t threads);
    /// A device of this machine. An absent one is a DEVICE_ERROR that says why.
    static Result<Target> Of(const Device &device);
    /// `a100`, `h100`, `h200`, `l40s` or `rtx4090`, for planning without the device, or what `Device::Parse` reads.
    static Result<Target> Named(std::string_view name);

    Status Validate() const;
    bool IsCpu() const { return device.IsCpu(); }
    /// Whether this machine has such a device under that ordinal. A plan for another one can be explained, at least.
    bool IsPresent() const;
    friend bool operator==(const Target &, const Target &) = default;
};

} // namespace Mki
