#pragma once

#include <memory>

#include "mki/data_error.h"
#include "mki/export.h"
#include "mki/memory.h"
#include "mki/status.h"
#include "mki/target.h"

namespace Mki {

/// An ordered queue of launches on one device, with the record in which its GPU kernels report errors in tensor data.
/// CPU launches finish before they return, so the default stream, the CPU's, has nothing to do.
/// A stream must outlive its work, and any CUDA graph that was captured from it.
class MKI_API Stream {
public:
    Stream() = default;
    /// A new stream. On CUDA it does not wait for the legacy default stream.
    static Result<Stream> Create(const Device &device);
    /// Uses the caller's `cudaStream_t`, which stays the caller's. Null is CUDA's default stream.
    static Result<Stream> Wrap(const Device &device, void *handle);

    /// Waits for all work, then returns and clears the first error in tensor data. The stream stays usable.
    Status Synchronize();
    /// Returns and clears an error that has been written so far, without waiting.
    Status TakeError();
    /// Whether launches are being recorded into a CUDA graph.
    bool IsCapturing() const;

    const Device &GetDevice() const { return device_; }
    /// The `cudaStream_t`.
    void *Handle() const { return handle_.get(); }
    /// For kernels. Null on the CPU.
    ErrorRecord *GetErrorRecord() const { return reinterpret_cast<ErrorRecord *>(record_.Data()); }

private:
    using Destroy = void (*)(void *);

    Device device_;
    Buffer record_;
    std::unique_ptr<void, Destroy> handle_ = {nullptr, nullptr};
};

} // namespace Mki
