#pragma once

// Writing the process's calls as case files, and as a timeline. docs/recording.md describes both, and the environment
// variables that do the same.

#include <cstdint>
#include <filesystem>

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
    int64_t call = 0;                        ///< Launches count from 1.
    bool savesFloats = false;                ///< Whether `ALWAYS` saves the elements of float inputs. The others do.
    uint64_t maxBytes = uint64_t{256} << 20; ///< Of tensor files, for all calls together.
};

/// Replaces any earlier recording, that of `MKI_RECORD` included. It creates the folder.
Status StartRecording(const RecordOptions &options);
void StopRecording();

/// Replaces any earlier trace, that of `MKI_TRACE` included.
Status StartTracing(const std::filesystem::path &file);
/// Writes what is still buffered, as the end of the process also does.
void StopTracing();

/// Neither sees the launches that a CUDA graph replays, so a host with graphs of its own does without them meanwhile.
bool IsRecordingOrTracing();

} // namespace Mki
