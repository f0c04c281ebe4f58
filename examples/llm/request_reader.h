#pragma once

#include <string_view>

#include "examples/llm/config.h"
#include "examples/llm/request.h"

namespace Llm {

/// The id of a line that may have one, but is too broken to tell.
inline constexpr std::string_view kUnknownId = "null";

enum class LineKind : uint8_t { REQUEST, CANCEL };

/// Reads one line of `mki-llm generate`. It sets the id first, so that even a refusal can carry it. A request without
/// one leaves it empty. Of a line that cancels, there is only the id.
Mki::Result<LineKind> ReadRequest(std::string_view line, const ModelConfig &config, Request &request);

/// Checks all that does not depend on the engine's capacity.
Mki::Status CheckRequest(const Request &request, int64_t vocabulary);

} // namespace Llm
