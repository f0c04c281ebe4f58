// Stream capture, for one stream of each thread at a time. A graph is a list of work that has not been done.
#include <memory>
#include <utility>
#include <vector>

#include "tests/host_runner/runner/devices.h"
#include "tests/host_runner/runner/runtime_api.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): declared by NVIDIA
struct CUgraph_st {
    std::vector<std::function<cudaError_t()>> nodes;
    bool isSpoiled = false;
};

struct CUgraphExec_st : CUgraph_st {};

namespace Mki::HostRunner {
namespace {

thread_local std::unique_ptr<CUgraph_st> capture;
thread_local cudaStream_t capturedStream = nullptr;
thread_local cudaStreamCaptureMode threadMode = cudaStreamCaptureModeGlobal;

bool IsCaptured(cudaStream_t stream) { return capture != nullptr && stream == capturedStream; }

} // namespace

Counts &GraphCounts()
{
    thread_local Counts counts;
    return counts;
}

cudaError_t Enqueue(cudaStream_t stream, const std::function<cudaError_t()> &work)
{
    if (!IsCaptured(stream)) {
        return work();
    }
    capture->nodes.push_back(work);
    return cudaSuccess;
}

cudaError_t CheckNotCapturing()
{
    if (capture == nullptr) {
        return cudaSuccess;
    }
    capture->isSpoiled = true;
    return Refuse(cudaErrorStreamCaptureUnsupported, "operation not permitted while a stream is capturing");
}

cudaError_t CheckUnsafeCall() { return threadMode == cudaStreamCaptureModeRelaxed ? cudaSuccess : CheckNotCapturing(); }

cudaError_t CheckMayWait(cudaStream_t stream) { return IsCaptured(stream) ? CheckNotCapturing() : CheckUnsafeCall(); }

} // namespace Mki::HostRunner

using namespace Mki::HostRunner;

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode)
{
    std::swap(*mode, threadMode);
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status)
{
    *status = IsCaptured(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode)
{
    if (stream == nullptr || stream == cudaStreamLegacy) {
        return Refuse(cudaErrorStreamCaptureUnsupported, "the legacy default stream cannot be captured");
    }
    const cudaError_t error = CheckNotCapturing();
    if (error == cudaSuccess) {
        capture = std::make_unique<CUgraph_st>();
        capturedStream = stream;
        ++GraphCounts().captured;
    }
    return error;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    std::unique_ptr<CUgraph_st> ended = IsCaptured(stream) ? std::move(capture) : nullptr;
    *graph = ended != nullptr && !ended->isSpoiled ? ended.release() : nullptr;
    return *graph != nullptr ? cudaSuccess : Refuse(cudaErrorStreamCaptureInvalidated, "the capture failed");
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long)
{
    ++GraphCounts().instantiated;
    *executable = new CUgraphExec_st{*graph};
    return cudaSuccess;
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *)
{
    if (executable->nodes.size() != graph->nodes.size()) {
        return Refuse(cudaErrorGraphExecUpdateFailure, "the graph's topology has changed");
    }
    ++GraphCounts().updated;
    executable->nodes = graph->nodes;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    ++GraphCounts().launched;
    if (const cudaError_t error = CheckStream(stream); error != cudaSuccess) {
        return error;
    }
    for (const auto &node : executable->nodes) {
        if (const cudaError_t error = Enqueue(stream, node); error != cudaSuccess) {
            return error;
        }
    }
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    delete executable;
    return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
