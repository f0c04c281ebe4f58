#pragma once

// The types in which an operation's author lists its kernel entries.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/kernel_info.h"
#include "mki/launch_param.h"
#include "mki/promises.h"
#include "mki/run_info.h"

namespace Mki {

/// A kernel's answer to a call. Refusing is normal, so the reason becomes text only when someone asks.
class Verdict {
public:
    static constexpr Verdict Accept() { return {}; }
    /// `reason` is a literal that names the condition, with `{0}` and `{1}` for the numbers.
    static constexpr Verdict Refuse(const char *reason, int64_t first = 0, int64_t second = 0)
    {
        Verdict verdict;
        verdict.reason_ = reason;
        verdict.numbers_[0] = first;
        verdict.numbers_[1] = second;
        return verdict;
    }

    constexpr bool Accepted() const { return reason_ == nullptr; }
    std::string Reason() const { return Accepted() ? "" : Substitute(reason_, numbers_); }

private:
    const char *reason_ = nullptr;
    int64_t numbers_[2] = {};
};

/// All that a kernel function gets. Shapes, buffers, scratch and overlap have been checked.
struct MKI_API KernelArgs {
    const LaunchParam &launch;
    const KernelInfo &info;
    const RunInfo &run;

    template <class T> const T &Tiling() const { return info.GetTiling<T>(); }
    /// Null for an absent optional input.
    template <class T = std::byte> const T *In(size_t index) const
    {
        return launch.HasInTensor(index) ? static_cast<const T *>(launch.GetInTensors()[index].data) : nullptr;
    }
    template <class T = std::byte> T *Out(size_t index) const
    {
        return static_cast<T *>(launch.GetOutTensors()[index].data);
    }
    template <class T> T *Scratch(int64_t byteOffset = 0) const
    {
        return reinterpret_cast<T *>(run.scratch.data() + byteOffset);
    }
    void ParallelFor(int64_t tasks, TaskFunction task) const
    {
        Mki::ParallelFor(run.executor, launch.GetTarget().workers, tasks, task);
    }
};

using KernelFunction = Status (*)(const KernelArgs &);

/// Kernels that share an algorithm and a tiling struct. The functions get valid calls only; `check` and `tiling` are
/// pure.
struct KernelFamily {
    std::string_view name;
    Verdict (*check)(const LaunchParam &) = nullptr; ///< Null accepts every call that fits an entry's signature.
    Status (*tiling)(const LaunchParam &, KernelInfo &) = nullptr;
    size_t tilingSize = 0;
    Promises promises = {};
    /// Optional, and runs after `tiling`: builds what is not plain data, such as a library's handles, for
    /// `KernelInfo::SetState`. It may add to the scratch.
    Status (*prepare)(const LaunchParam &, KernelInfo &) = nullptr;
};

/// The family whose tiling function fills a `TilingData`.
template <HasFields TilingData>
constexpr KernelFamily Family(std::string_view name, Verdict (*check)(const LaunchParam &),
                              Status (*tiling)(const LaunchParam &, KernelInfo &), Promises promises,
                              Status (*prepare)(const LaunchParam &, KernelInfo &) = nullptr)
{
    return {name, check, tiling, sizeof(TilingData), promises, prepare};
}

/// The dtypes and formats that a kernel entry takes. Absent tensors, and those past the end of a list, are not checked.
struct Signature {
    static constexpr int64_t kAnyVariant = -1;

    SVector<DtypeSet, 4> inputs = {};
    SVector<DtypeSet, 2> outputs = {};
    int64_t variant = kAnyVariant;           ///< The value of `OperationSpec::variantField` that the entry computes.
    FormatSet formats = kUnquantisedFormats; ///< The formats of the input that may be packed.
};

struct KernelRow {
    std::string name;
    const KernelFamily *family = nullptr;
    Signature signature = {};
    KernelFunction cpu = nullptr;
    KernelFunction cuda = nullptr;

    /// Returns null if the entry has no function for that device.
    KernelFunction On(DeviceKind device) const { return device == DeviceKind::CPU ? cpu : cuda; }
};

} // namespace Mki

/// The CUDA function of a kernel entry: `function`, or null in a build without CUDA.
#ifdef MKI_WITH_CUDA
#define MKI_CUDA_KERNEL(function) function
#else
#define MKI_CUDA_KERNEL(function) nullptr
#endif
