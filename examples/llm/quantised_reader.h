#pragma once

#include "examples/llm/checkpoint.h"
#include "examples/llm/quantised_matrix.h"

namespace Llm {

/// Whether the checkpoint holds the matrix of that module, such as `q_proj`, already quantised.
bool IsQuantised(const Checkpoint &checkpoint, const ModelConfig &config, const std::string &module);

/// Reads the tensors of such a module, which must stand for `[rows, columns]`.
Mki::Result<QuantisedMatrix> ReadQuantised(Checkpoint &checkpoint, const ModelConfig &config, const std::string &module,
                                           int64_t rows, int64_t columns);

} // namespace Llm
