#pragma once

#include "kernels/embedding_backward/embedding_backward/tiling/embedding_backward_tiling.h"

namespace AsdOps::EmbeddingBackwardOp {

inline constexpr Mki::DataErrorKind kBadEmbeddingIndex = {
    Mki::ErrorCode::OUT_OF_RANGE, "EmbeddingBackwardOperation: indices[{0}] is {1}, outside {2}..{3} (numWeights)"};

Mki::Status EmbeddingBackwardOnCpu(const Mki::KernelArgs &args);
Mki::Status EmbeddingBackwardOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::EmbeddingBackwardOp
