#pragma once

// Writing the process's calls as case files, and as a timeline. docs/use/recording.md describes both, and the
// environment variables that do the same.

#include <cstdint>
#include <filesystem>
#include <optional>

#include "mki/export.h"
#include "mki/status.h"

namespace Mki {

enum class RecordWhen : uint8_t {
    ALWAYS,    ///< Each distinct call that succeeds.
    ON_ERROR,  ///< Each distinct call that fails.
    NONFINITE, ///< The first call with an infinity or NaN in its outputs, and each distinct one that makes its own.
    CALL,      ///< The launch that has the number `RecordOptions::call`.
};

struct RecordOptions {
    std::filesystem::path folder = {};
    RecordWhen when = RecordWhen::ALWAYS;
    int64_t call = 0; ///< Launches count from 1.
    /// Whether weights and activations of any dtype are saved, besides indices and lengths. Unset, `ALWAYS` does not
    /// save them and the others do.
    std::optional<bool> savesFloats = {};
    uint64_t maxBytes = uint64_t{256} << 20; ///< Of tensor files, for all calls together.
};

/// Replaces any earlier recording, that of `MKI_RECORD` included. It creates the folder, for its owner alone.
MKI_API Status StartRecording(const RecordOptions &options);
MKI_API void StopRecording();

/// Ends any earlier tracing, that of `MKI_TRACE` included. It adds to a file that holds a trace, and refuses another.
MKI_API Status StartTracing(const std::filesystem::path &file);
/// Writes what is still buffered, as the end of the process also does.
MKI_API void StopTracing();

/// Neither sees the launches that a CUDA graph replays, so a host with graphs of its own does without them meanwhile.
MKI_API bool IsRecordingOrTracing();

} // namespace Mki
