#pragma once

// Internal: CUDA graphs, on the current device. `graph.cpp` implements it, or `no_runtime.cpp` in a build without CUDA.

#include <memory>

#include "mki/status.h"
#include "mki/utils/function_ref.h"

namespace Mki::Cuda {

struct DestroyGraph {
    void operator()(void *executable) const;
};
using Graph = std::unique_ptr<void, DestroyGraph>;

/// CUDA's legacy default stream cannot be captured.
bool CanCapture(void *stream);
/// Makes `graph` do what `enqueue` puts on the stream, none of which runs yet. A graph that exists is updated if its
/// shape allows, which is quicker than making one. Launches that are under way are not affected.
Status CaptureGraph(Graph &graph, void *stream, FunctionRef<Status()> enqueue);
Status LaunchGraph(const Graph &graph, void *stream);

} // namespace Mki::Cuda
