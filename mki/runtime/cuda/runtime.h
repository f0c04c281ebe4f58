#pragma once

// Internal: all that the library asks of the CUDA runtime. `runtime.cpp` implements it, or `no_runtime.cpp` in a
// build without CUDA.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "mki/export.h"
#include "mki/status.h"
#include "mki/target.h"
#include "mki/utils/function_ref.h"

namespace Mki::Cuda {

MKI_INTERNAL_API Result<Target> Describe(int32_t ordinal);
/// Makes `ordinal` the calling thread's device, and returns the one before.
MKI_INTERNAL_API Result<int32_t> ExchangeDevice(int32_t ordinal);

MKI_INTERNAL_API Result<void *> Allocate(int32_t ordinal, size_t bytes);
MKI_INTERNAL_API void Free(void *memory);
/// Host memory that every GPU reaches at the same address.
MKI_INTERNAL_API Result<void *> AllocatePinned(size_t bytes);
MKI_INTERNAL_API void FreePinned(void *memory);
MKI_INTERNAL_API Status Copy(int32_t ordinal, void *to, const void *from, size_t bytes, void *stream);

MKI_INTERNAL_API Result<void *> CreateStream(int32_t ordinal);
MKI_INTERNAL_API void DestroyStream(void *stream);
MKI_INTERNAL_API Status Synchronize(int32_t ordinal, void *stream);
MKI_INTERNAL_API bool IsCapturing(int32_t ordinal, void *stream);
/// The seconds that the GPU takes over what `enqueue` puts on the stream, between two events. It waits for them.
MKI_INTERNAL_API Result<double> Time(int32_t ordinal, void *stream, FunctionRef<Status()> enqueue);

/// Other ranks, whose failure would leave this GPU's kernels waiting for ever, as NCCL's kernels do.
class Peers {
public:
    virtual ~Peers() = default;
    virtual Status Check() const = 0;
};

/// While `peers` live, `Synchronize` on that device polls, and gives up when their check fails.
MKI_INTERNAL_API void Watch(int32_t ordinal, std::weak_ptr<const Peers> peers);

/// Puts the thread in CUDA's relaxed capture mode, and returns its previous mode.
MKI_INTERNAL_API int32_t RelaxCaptureMode();
MKI_INTERNAL_API void RestoreCaptureMode(int32_t mode);

/// A scope for work that is not part of any CUDA graph, such as allocating or freeing. Without it, such work fails and
/// invalidates a capture that this thread is making, or that another thread is making in CUDA's default mode.
class OutsideCapture {
public:
    OutsideCapture() = default;
    OutsideCapture(const OutsideCapture &) = delete;
    OutsideCapture &operator=(const OutsideCapture &) = delete;
    ~OutsideCapture() { RestoreCaptureMode(previous_); }

private:
    int32_t previous_ = RelaxCaptureMode();
};

/// Selects a device, and leaves the host's choice as it was found.
class MKI_INTERNAL_API DeviceScope {
public:
    explicit DeviceScope(int32_t ordinal) : ordinal_(ordinal), previous_(ExchangeDevice(ordinal)) {}
    DeviceScope(const DeviceScope &) = delete;
    DeviceScope &operator=(const DeviceScope &) = delete;
    ~DeviceScope() // NOLINT(bugprone-exception-escape): the value is checked before it is read
    {
        if (previous_.Ok() && *previous_ != ordinal_) {
            (void)ExchangeDevice(*previous_);
        }
    }

    const Status &GetStatus() const { return previous_.GetStatus(); }

private:
    int32_t ordinal_;
    Result<int32_t> previous_;
};

} // namespace Mki::Cuda
