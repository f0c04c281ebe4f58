#include "mki/cuda_graph.h"

#include <utility>

#include "mki/runtime/cuda/check.cuh"
#include "mki/runtime/cuda/runtime.h"

namespace Mki {
namespace {

using Cuda::Check;
using Recording = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

// Returns null if the stream can be captured.
const char *WhyNotCaptured(const Stream &stream)
{
    if (stream.GetDevice().IsCpu()) {
        return "the stream is the CPU's";
    }
    if (stream.Handle() == nullptr || stream.Handle() == cudaStreamLegacy) {
        return "the stream is CUDA's legacy default one; use Stream::Create";
    }
    return stream.IsCapturing() ? "the stream is being captured already" : nullptr;
}

Result<Recording> EndCapture(cudaStream_t stream)
{
    cudaGraph_t graph = nullptr;
    MKI_RETURN_IF_ERROR(Check(cudaStreamEndCapture(stream, &graph), "cannot capture a CUDA graph"));
    return Recording(graph, &cudaGraphDestroy);
}

Result<Recording> Record(cudaStream_t stream, FunctionRef<Status()> enqueue)
{
    // Other threads of the host may go on allocating meanwhile.
    MKI_RETURN_IF_ERROR(
        Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cannot begin a CUDA graph"));
    Status enqueued;
    try {
        enqueued = enqueue();
    } catch (...) {
        (void)EndCapture(stream); // or the stream would never run anything again
        throw;
    }
    Result<Recording> recording = EndCapture(stream);
    MKI_RETURN_IF_ERROR(enqueued);
    return recording;
}

bool Update(void *executable, const Recording &recording)
{
    cudaGraphExecUpdateResultInfo result = {};
    return Check(cudaGraphExecUpdate(static_cast<cudaGraphExec_t>(executable), recording.get(), &result)).Ok();
}

} // namespace

bool CudaGraph::CanCapture(const Stream &stream) { return WhyNotCaptured(stream) == nullptr; }

Status CudaGraph::Capture(const Stream &stream, FunctionRef<Status()> enqueue)
{
    std::unique_ptr<void, Destroy> earlier = std::move(executable_);
    if (const char *reason = WhyNotCaptured(stream)) {
        return InvalidArgument("cannot capture a CUDA graph: ", reason);
    }
    const bool isSameDevice = std::exchange(ordinal_, stream.GetDevice().ordinal) == stream.GetDevice().ordinal;
    stream_ = stream.Handle();
    const Cuda::DeviceScope scope(ordinal_);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    MKI_ASSIGN_OR_RETURN(const Recording recording, Record(static_cast<cudaStream_t>(stream_), enqueue));
    if (earlier != nullptr && isSameDevice && Update(earlier.get(), recording)) {
        executable_ = std::move(earlier);
        return {};
    }
    earlier.reset();
    cudaGraphExec_t made = nullptr;
    MKI_RETURN_IF_ERROR(Check(cudaGraphInstantiate(&made, recording.get(), 0), "cannot instantiate a CUDA graph"));
    executable_.reset(made);
    return {};
}

Status CudaGraph::Launch() const
{
    if (IsEmpty()) {
        return InvalidArgument("cannot launch a CUDA graph: nothing has been captured");
    }
    const Cuda::DeviceScope scope(ordinal_);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    return Check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(executable_.get()), static_cast<cudaStream_t>(stream_)),
                 "cannot launch a CUDA graph");
}

void CudaGraph::Destroy::operator()(void *executable) const
{
    const Cuda::OutsideCapture outside;
    (void)Check(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(executable)));
}

} // namespace Mki
