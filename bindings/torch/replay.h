#pragma once

// Internal: how `mki.torch`'s two native parts meet. One links no LibTorch, and the other does not link libmki.

#include <cstdint>
#include <span>
#include <vector>

namespace Mki::Torch::Detail {

/// The planned launches that serve one ATen call, for any tensors of the same dtypes, sizes and strides.
class Replay {
public:
    struct Output {
        int8_t scalarType = 0; ///< A `c10::ScalarType`.
        std::vector<int64_t> sizes;
        std::vector<int64_t> strides;
    };

    virtual ~Replay() = default;

    /// `memory` has the first element of each tensor argument, and then of each output. False leaves the call to
    /// PyTorch, with the arguments unchanged: they overlap, or hold an index that is out of range.
    virtual bool Run(std::span<void *const> memory) const = 0;

    /// What the caller allocates. There are none for a call that writes to its first argument.
    std::vector<Output> outputs;
};

} // namespace Mki::Torch::Detail
