#pragma once

#include <cstdint>
#include <string_view>

#include "examples/llm/engine.h"

namespace Llm {

/// Reads one line of `mki-llm generate`. It sets the id first, so that even a refusal can carry it.
Mki::Status ReadRequest(std::string_view line, int64_t lineNumber, const ModelConfig &config, Request &request);

} // namespace Llm
