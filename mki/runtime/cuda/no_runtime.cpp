#include "mki/cuda_graph.h"
#include "mki/runtime/cuda/runtime.h"

namespace Mki::Cuda {
namespace {

Status Absent() { return Fail(ErrorCode::DEVICE_ERROR, "no CUDA device: this build of mki has no CUDA backend"); }

} // namespace

Result<Target> Describe(int32_t) { return Absent(); }
Result<int32_t> ExchangeDevice(int32_t) { return Absent(); }
Result<void *> Allocate(int32_t, size_t) { return Absent(); }
void Free(void *) {}
Result<void *> AllocatePinned(size_t) { return Absent(); }
void FreePinned(void *) {}
Status Copy(int32_t, void *, const void *, size_t, void *) { return Absent(); }
Result<void *> CreateStream(int32_t) { return Absent(); }
void DestroyStream(void *) {}
Status Synchronize(int32_t, void *) { return Absent(); }
bool IsCapturing(int32_t, void *) { return false; }
Result<double> Time(int32_t, void *, FunctionRef<Status()>) { return Absent(); }
void Watch(int32_t, std::weak_ptr<const Peers>) {} // NOLINT(performance-unnecessary-value-param)
int32_t RelaxCaptureMode() { return 0; }
void RestoreCaptureMode(int32_t) {}

} // namespace Mki::Cuda

// NOLINTBEGIN(readability-convert-member-functions-to-static)
bool Mki::CudaGraph::CanCapture(const Stream &) { return false; }
Mki::Status Mki::CudaGraph::Capture(const Stream &, FunctionRef<Status()>) { return Cuda::Absent(); }
Mki::Status Mki::CudaGraph::Launch() const { return Cuda::Absent(); }
void Mki::CudaGraph::Destroy::operator()(void *) const {}
// NOLINTEND(readability-convert-member-functions-to-static)
