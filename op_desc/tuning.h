#pragma once

// Tuning files: the kernels and tiles that `mki tune` found quicker than the default. docs/use/tuning.md has the
// format.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "mki/export.h"
#include "mki/operation.h"
#include "op_desc/json.h"

namespace Mki {

inline constexpr int64_t kTuningFormatVersion = 1;

/// Makes the file's records decide every plan from now on, in the whole process, in place of any earlier ones and of
/// `MKI_TUNING`. Contexts plan their calls again. If it fails, nothing has changed.
MKI_API Status LoadTuning(const std::filesystem::path &path);
/// From now on no records decide, not even those of `MKI_TUNING`.
MKI_API void ClearTuning();

/// What a timing holds for.
struct MKI_API Hardware {
    DeviceKind device = DeviceKind::CPU;
    std::string processor = {}; ///< This and the instruction set are a CPU's.
    std::string instructionSet = {};
    int64_t computeCapability = 0; ///< This and the multiprocessors are a GPU's.
    int64_t multiprocessors = 0;

    static Hardware Of(const Target &target);
    friend bool operator==(const Hardware &, const Hardware &) = default;
};

MKI_API std::string ToString(const Hardware &hardware);

/// The calls that a record covers.
struct MKI_API CallPattern {
    static constexpr int64_t kTokens = -1;    ///< An extent that is the token count.
    static constexpr int64_t kAnyExtent = -2; ///< One that does not matter.

    std::string opName = {};
    Json param = {};                        ///< Not parsed, since a file may outlive an operation or its fields.
    std::vector<TensorDesc> inTensors = {}; ///< With no strides where they are row-major.
    std::vector<Dims> outStrides = {};      ///< Likewise. Those at the end that are row-major are left off.
    int64_t leastTokens = 0;                ///< Both are 0 if no extent is the token count.
    int64_t mostTokens = 0;
    int32_t threads = 0; ///< Of a CPU; 0 for any.

    /// Covers a valid call, and those that differ only in a token count that rounds up to the same power of two.
    static CallPattern Around(const Operation &operation, const LaunchParam &launch);

    /// Whether it covers the tensors of a call. It does not look at the operation, parameters or threads.
    bool CoversTensors(const LaunchParam &launch) const;
};
MKI_API bool operator==(const CallPattern &a, const CallPattern &b);

struct TuningRecord {
    CallPattern calls = {};
    std::string kernel = {};
    Dims tile = {};     ///< Empty for none.
    Json measured = {}; ///< For people. It decides nothing.
};

struct MachineTuning {
    Hardware hardware = {};
    std::vector<TuningRecord> records = {};
};

/// All that a file holds, whether or not this machine and this version have a use for it.
using Tuning = std::vector<MachineTuning>;

MKI_API Result<Tuning> ReadTuning(const std::filesystem::path &path);
/// Replaces the file in one step.
MKI_API Status WriteTuning(const std::filesystem::path &path, const Tuning &tuning);

} // namespace Mki
