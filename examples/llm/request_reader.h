#pragma once

#include <string_view>

#include "examples/llm/engine.h"

namespace Llm {

/// The id of a line that may have one, but is too broken to tell.
inline constexpr std::string_view kUnknownId = "null";

/// Reads one line of `mki-llm generate`. It sets the id first, so that even a refusal can carry it. A request without
/// one leaves it empty.
Mki::Status ReadRequest(std::string_view line, const ModelConfig &config, Request &request);

} // namespace Llm
