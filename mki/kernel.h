#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "mki/export.h"
#include "mki/kernel_table.h"

namespace Mki {

class Operation;
namespace Detail {
class Schedule;
} // namespace Detail

/// A kernel entry and, after `Init`, its plan for one call. A planned kernel is immutable, so threads may share it,
/// each with its own scratch.
class MKI_API Kernel {
public:
    Kernel(const Operation &operation, const KernelRow &row) : operation_(&operation), row_(&row) {}

    const std::string &GetName() const { return row_->name; }
    const KernelRow &GetRow() const { return *row_; }
    const Operation &GetOperation() const { return *operation_; }

    /// Fails if the call is invalid, or with UNSUPPORTED and the reason if this kernel refuses it.
    Status CheckSupport(const LaunchParam &launch) const;
    bool CanSupport(const LaunchParam &launch) const { return CheckSupport(launch).Ok(); }

    /// The bytes of the host tiling buffer.
    uint32_t GetTilingSize(const LaunchParam &launch) const;
    const KernelInfo &GetKernelInfo() const { return info_; }

    /// Plans the call: checks it and runs the tiling function. The tensors need no memory yet.
    Status Init(const LaunchParam &launch);
    bool IsPlannedFor(const LaunchParam &launch) const { return isPlanned_ && planned_.PlansLike(launch); }

    /// Launches on the call's memory, without allocating, locking or waiting for a GPU. It refuses a call that differs
    /// from the plan, a null, short or misaligned buffer, too little scratch, and outputs that overlap anything.
    Status Run(const LaunchParam &launch, const RunInfo &run = {}) const;

private:
    friend class Operation;
    friend class Detail::Schedule; // a program has already validated its calls, and only needs to tile them again

    Status Tile(const LaunchParam &accepted);
    Status RunTiling(const LaunchParam &accepted);
    Status CheckAndLaunch(const LaunchParam &launch, const RunInfo &run) const;
    Status DescribeMismatch(const LaunchParam &launch) const;
    Status CheckMemory(const LaunchParam &launch, const RunInfo &run) const;
    Status CheckManyOutputs(const LaunchParam &launch) const;
    Status CheckOverlap(const LaunchParam &launch, size_t output, size_t other) const;
    Status RunOnGpu(const KernelArgs &args) const;

    const Operation *operation_;
    const KernelRow *row_;
    bool isPlanned_ = false;
    SVector<size_t> byteSizes_; // of the inputs, then the outputs
    LaunchParam planned_;
    KernelInfo info_;
};

} // namespace Mki
