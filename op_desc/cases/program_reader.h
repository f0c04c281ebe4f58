#pragma once

#include <array>
#include <filesystem>
#include <string_view>

#include "op_desc/case.h"
#include "op_desc/json_cursor.h"

namespace Mki::Detail {

/// Its own, then those that it shares with a single call.
inline constexpr auto kProgramKeys = std::to_array<std::string_view>(
    {"tokens", "inputs", "states", "nodes", "outputs", "expected", "fuse", "formatVersion", "name", "note",
     "expectError", "atol", "rtol", "seed", "require", "threads", "minSpeedup"});

/// Reads a program's own keys, after the shared ones. Tensor files are relative to `folder`.
Status ReadProgram(const JsonCursor &object, const std::filesystem::path &folder, CaseUse use, Case &described);

} // namespace Mki::Detail
