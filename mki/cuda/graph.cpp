#include "mki/cuda/graph.h"

#include "mki/cuda/check.cuh"

namespace Mki::Cuda {
namespace {

Status Instantiate(Graph &graph, cudaGraph_t captured)
{
    cudaGraphExecUpdateResultInfo result = {};
    if (graph != nullptr &&
        Check(cudaGraphExecUpdate(static_cast<cudaGraphExec_t>(graph.get()), captured, &result)).Ok()) {
        return {};
    }
    graph.reset();
    cudaGraphExec_t executable = nullptr;
    MKI_RETURN_IF_ERROR(Check(cudaGraphInstantiate(&executable, captured, 0), "cannot instantiate a CUDA graph"));
    graph.reset(executable);
    return {};
}

} // namespace

void DestroyGraph::operator()(void *executable) const
{
    (void)Check(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(executable)));
}

bool CanCapture(void *stream) { return stream != nullptr && stream != cudaStreamLegacy; }

Status CaptureGraph(Graph &graph, void *stream, FunctionRef<Status()> enqueue)
{
    auto *const handle = static_cast<cudaStream_t>(stream);
    // Other threads of the host may go on allocating meanwhile.
    MKI_RETURN_IF_ERROR(
        Check(cudaStreamBeginCapture(handle, cudaStreamCaptureModeThreadLocal), "cannot begin a CUDA graph"));
    const Status enqueued = enqueue();
    cudaGraph_t captured = nullptr;
    const Status ended = Check(cudaStreamEndCapture(handle, &captured), "cannot capture a CUDA graph");
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(captured, cudaGraphDestroy);
    MKI_RETURN_IF_ERROR(enqueued);
    MKI_RETURN_IF_ERROR(ended);
    return Instantiate(graph, captured);
}

Status LaunchGraph(const Graph &graph, void *stream)
{
    return Check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph.get()), static_cast<cudaStream_t>(stream)),
                 "cannot launch a CUDA graph");
}

} // namespace Mki::Cuda
