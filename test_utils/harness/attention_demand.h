#pragma once

// What a call of Attention or PagedAttention must at least do, which depends on its lengths and not its capacities.

#include <cstdint>
#include <optional>
#include <span>

#include "mki/any.h"
#include "mki/tensor.h"

namespace Mki::Test {

struct AttentionDemand {
    int64_t bytesRead = 0;    ///< Of the queries, the mask, and each key and value that is in use once.
    int64_t multiplyAdds = 0; ///< For each query and key that it sees. A mask counts as hiding none.
};

/// The inputs are in host memory. It gives nothing for another operation, or for bad data.
std::optional<AttentionDemand> CountAttention(const Any &param, std::span<const Tensor> inputs,
                                              const TensorDesc &output);

} // namespace Mki::Test
