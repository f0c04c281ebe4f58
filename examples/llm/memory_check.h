#pragma once

#include "examples/llm/engine.h"

namespace Llm {

/// Refuses, before any weight is read, a model whose weights and KV cache cannot fit in host memory.
Mki::Status CheckModelFits(const ModelConfig &config, const EngineOptions &options, const Checkpoint &checkpoint,
                           const CacheShape &cache);

} // namespace Llm
