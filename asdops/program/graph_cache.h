#pragma once

// Internal: the CUDA graphs of a compiled program.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mki/cuda_graph.h"

namespace Mki::Detail {

/// An LRU cache of CUDA graphs. A graph holds its kernels' arguments, so there is one for each token count and set of
/// addresses. When the cache is full, the least recently used graph is updated in place.
class GraphCache {
public:
    GraphCache(size_t graphs, size_t addresses);

    bool IsEnabled() const { return !entries_.empty(); }
    /// Launches the graph of what `enqueue` puts on the stream, and calls that only if there is none yet.
    Status Launch(int64_t tokens, std::span<std::byte *const> memory, const Stream &stream,
                  FunctionRef<Status()> enqueue);

private:
    struct Entry {
        std::vector<std::byte *> memory;
        int64_t tokens = 0;
        uint64_t lastUse = 0; // 0 while it has no graph to launch
        CudaGraph graph = {};
    };

    std::vector<Entry> entries_;
    uint64_t uses_ = 0;
};

} // namespace Mki::Detail
