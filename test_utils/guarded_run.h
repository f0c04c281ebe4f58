#pragma once

// Launching a call whose inputs are in host memory, on any target: under guard for tests, or bare for benchmarks.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mki/export.h"
#include "mki/operation.h"
#include "test_utils/host_tensor.h"

namespace Mki::Test {

/// Where a call's outputs lie. By default each has its own aligned memory, with no gaps.
struct OutputLayout {
    std::vector<std::pair<size_t, size_t>> inPlace = {}; ///< `{output, input}` pairs that are the same view.
    std::vector<Dims> strides = {};                      ///< Each output's strides. An empty entry is the default.
    int64_t offset = 0;                                  ///< Elements past an aligned address.
};

struct GuardedResult {
    /// Why the call was refused, or its error in tensor data, or CHECK_FAILED if it wrote where it must not.
    Status status = {};
    std::string kernel = {}; ///< Empty if none was chosen.
    /// In host memory, with their strides. Empty if the call was refused, but not after an error in tensor data.
    std::vector<HostTensor> outputs = {};
};

/// Plans and launches `call` on its target, and waits for it. Its inputs are host tensors, and it needs no outputs.
///
/// The kernel gets copies of the inputs with the same misalignment, so the caller's never change, even in place.
/// Outputs and scratch start as poison, which is NaN in floats of 16 bits or more. The inputs, the gaps of strided
/// outputs and guard regions around everything must come back unchanged.
MKI_API GuardedResult RunGuarded(const Operation &operation, const LaunchParam &call, const OutputLayout &layout = {});

/// A planned call with its tensors and scratch on the target, to be launched many times.
class MKI_API ResidentCall {
public:
    /// Takes what `RunGuarded` does. On the CPU it borrows the inputs, except those that are written in place.
    static Result<ResidentCall> Prepare(const Operation &operation, const LaunchParam &call,
                                        const OutputLayout &layout = {});

    /// Does not wait for a GPU.
    Status Launch() const { return kernel_->Run(launch_, run_); }
    /// Waits, and returns any error that a GPU kernel found in tensor data.
    Status Synchronize() const { return stream_->Synchronize(); }

    const Kernel &GetKernel() const { return *kernel_; }
    /// The whole call in the target's memory, as `Context::Run` takes it.
    const LaunchParam &GetLaunch() const { return launch_; }
    const RunInfo &GetRunInfo() const { return run_; }

private:
    ResidentCall() = default;
    Result<std::byte *> Allocate(size_t bytes, size_t misalignment);

    std::unique_ptr<Stream> stream_;
    std::vector<Buffer> buffers_;
    std::unique_ptr<Kernel> kernel_;
    LaunchParam launch_;
    RunInfo run_;
};

} // namespace Mki::Test
