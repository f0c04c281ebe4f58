#include "examples/llm/graph.h"

#ifdef LLM_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace Llm {

using namespace Mki;

#ifdef LLM_WITH_CUDA
namespace {

Status Check(cudaError_t error, const char *action)
{
    return error == cudaSuccess
               ? Status()
               : Fail(ErrorCode::DEVICE_ERROR, "cannot ", action, " a CUDA graph: ", cudaGetErrorString(error));
}

} // namespace

Result<Replay> CaptureGraph(const Stream &stream, FunctionRef<Status()> work)
{
    auto *handle = static_cast<cudaStream_t>(stream.Handle());
    MKI_RETURN_IF_ERROR(Check(cudaSetDevice(stream.GetDevice().ordinal), "select the device for"));
    MKI_RETURN_IF_ERROR(Check(cudaStreamBeginCapture(handle, cudaStreamCaptureModeThreadLocal), "begin"));
    const Status launched = work();
    cudaGraph_t graph = nullptr;
    const Status ended = Check(cudaStreamEndCapture(handle, &graph), "capture");
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, &cudaGraphDestroy);
    MKI_RETURN_IF_ERROR(launched);
    MKI_RETURN_IF_ERROR(ended);
    cudaGraphExec_t instance = nullptr;
    MKI_RETURN_IF_ERROR(Check(cudaGraphInstantiate(&instance, graph, 0), "instantiate"));
    return Replay([handle, executable = std::shared_ptr<CUgraphExec_st>(instance, &cudaGraphExecDestroy)] {
        return Check(cudaGraphLaunch(executable.get(), handle), "launch");
    });
}
#else
Result<Replay> CaptureGraph(const Stream &, FunctionRef<Status()>)
{
    return Fail(ErrorCode::DEVICE_ERROR, "this build has no CUDA graphs");
}
#endif

} // namespace Llm
