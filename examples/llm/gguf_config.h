#pragma once

#include "examples/llm/config.h"

namespace Llm {

/// `ReadConfig` for a GGUF file.
Mki::Result<ModelConfig> ReadGgufConfig(const std::filesystem::path &path);

} // namespace Llm
