#include "mki/cuda/graph.h"
#include "mki/cuda/runtime.h"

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
bool IsCapturing(void *) { return false; }

void DestroyGraph::operator()(void *) const {}
bool CanCapture(void *) { return false; }
Status CaptureGraph(Graph &, void *, FunctionRef<Status()>) { return Absent(); }
Status LaunchGraph(const Graph &, void *) { return Absent(); }

} // namespace Mki::Cuda
