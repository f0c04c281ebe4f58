#include "mki/runtime/cuda/runtime.h"

#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "mki/internal/fork_guard.h"
#include "mki/runtime/cuda/check.cuh"

namespace Mki::Cuda {
namespace {

constexpr int32_t kMinComputeCapability = 80;

cudaStream_t AsStream(void *stream) { return static_cast<cudaStream_t>(stream); }

std::string VersionText(int version) { return StrCat(version / 1000, ".", version % 1000 / 10); }

// The runtime gives one error both for an old driver and for none.
Status DescribeDriver()
{
    int version = 0;
    if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
        return Fail(ErrorCode::DEVICE_ERROR, "no CUDA device: this machine has no NVIDIA driver");
    }
    return Fail(ErrorCode::DEVICE_ERROR, "no CUDA device: the NVIDIA driver is for CUDA ", VersionText(version),
                ", and this build of mki needs one for ", CUDART_VERSION / 1000, ".0 or later");
}

Status CheckPresent(int32_t ordinal)
{
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (Status status = Check(error, "no CUDA device"); !status.Ok()) {
        return error == cudaErrorInsufficientDriver ? DescribeDriver() : status;
    }
    if (ordinal < 0 || ordinal >= count) {
        return Fail(ErrorCode::DEVICE_ERROR, "no CUDA device cuda:", ordinal, ": this machine has ", count);
    }
    return {};
}

// An absent device explains a failure better than the call that ran into it.
template <class... Parts> Status CheckOn(int32_t ordinal, cudaError_t error, const Parts &...what)
{
    Status status = Check(error, what...);
    if (!status.Ok()) {
        MKI_RETURN_IF_ERROR(CheckPresent(ordinal));
    }
    return status;
}

// Errors from freeing are dropped: a destructor cannot return them, and they are normal while the process exits.
void Ignore(cudaError_t error)
{
    if (error != cudaSuccess) {
        (void)cudaGetLastError();
    }
}

// A destructor runs whenever its owner goes, which may be during a capture.
template <class Object> void Release(cudaError_t (*release)(Object *), void *object)
{
    const OutsideCapture outside;
    Ignore(release(static_cast<Object *>(object)));
}

Result<int32_t> Attribute(cudaDeviceAttr attribute, int32_t ordinal)
{
    int value = 0;
    MKI_RETURN_IF_ERROR(Check(cudaDeviceGetAttribute(&value, attribute, ordinal), "cannot query cuda:", ordinal));
    return value;
}

struct Watched {
    Detail::ForkSafeMutex mutex;
    std::multimap<int32_t, std::weak_ptr<const Peers>> byDevice;
};

Watched &GetWatched()
{
    return Detail::AtFirstUse([] { return Watched(); });
}

// Returns whether any peers are watched on the device, or the error of one that has failed.
Result<bool> CheckPeers(int32_t ordinal)
{
    Watched &watched = GetWatched();
    const std::scoped_lock lock(watched.mutex);
    std::erase_if(watched.byDevice, [](const auto &entry) { return entry.second.expired(); });
    const auto [first, end] = watched.byDevice.equal_range(ordinal);
    for (auto entry = first; entry != end; ++entry) {
        if (const std::shared_ptr<const Peers> peers = entry->second.lock()) {
            MKI_RETURN_IF_ERROR(peers->Check());
        }
    }
    return first != end;
}

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

Result<Event> NewEvent()
{
    cudaEvent_t event = nullptr;
    MKI_RETURN_IF_ERROR(Check(cudaEventCreate(&event), "cannot create an event"));
    return Event(event, &cudaEventDestroy);
}

} // namespace

Result<Target> Describe(int32_t ordinal)
{
    MKI_RETURN_IF_ERROR(CheckPresent(ordinal));
    MKI_ASSIGN_OR_RETURN(const int32_t major, Attribute(cudaDevAttrComputeCapabilityMajor, ordinal));
    MKI_ASSIGN_OR_RETURN(const int32_t minor, Attribute(cudaDevAttrComputeCapabilityMinor, ordinal));
    Target target = {.device = {DeviceKind::CUDA, ordinal}, .computeCapability = major * 10 + minor};
    if (target.computeCapability < kMinComputeCapability) {
        return Fail(ErrorCode::DEVICE_ERROR, target.device, " has compute capability ", major, ".", minor,
                    ", needs 8.0 or later");
    }
    MKI_ASSIGN_OR_RETURN(target.workers, Attribute(cudaDevAttrMultiProcessorCount, ordinal));
    MKI_ASSIGN_OR_RETURN(target.localBytes, Attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal));
    MKI_ASSIGN_OR_RETURN(target.cacheBytes, Attribute(cudaDevAttrL2CacheSize, ordinal));
    return target;
}

Result<int32_t> ExchangeDevice(int32_t ordinal)
{
    int previous = 0;
    MKI_RETURN_IF_ERROR(CheckOn(ordinal, cudaGetDevice(&previous), "cannot select cuda:", ordinal));
    if (previous != ordinal) {
        MKI_RETURN_IF_ERROR(CheckOn(ordinal, cudaSetDevice(ordinal), "cannot select cuda:", ordinal));
    }
    return previous;
}

Result<void *> Allocate(int32_t ordinal, size_t bytes)
{
    const DeviceScope scope(ordinal);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    void *memory = nullptr;
    MKI_RETURN_IF_ERROR(Check(cudaMalloc(&memory, bytes), "cannot allocate ", bytes, " bytes on cuda:", ordinal));
    return memory;
}

void Free(void *memory) { Release(cudaFree, memory); }

Result<void *> AllocatePinned(size_t bytes)
{
    void *memory = nullptr;
    MKI_RETURN_IF_ERROR(CheckOn(0, cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
                                "cannot allocate ", bytes, " bytes of pinned memory"));
    return memory;
}

void FreePinned(void *memory) { Release(cudaFreeHost, memory); }

Status Copy(int32_t ordinal, void *to, const void *from, size_t bytes, void *stream)
{
    const DeviceScope scope(ordinal);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    return Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, AsStream(stream)), "cannot copy ", bytes,
                 " bytes on cuda:", ordinal);
}

Result<void *> CreateStream(int32_t ordinal)
{
    const DeviceScope scope(ordinal);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    cudaStream_t stream = nullptr;
    MKI_RETURN_IF_ERROR(
        Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cannot create a stream on cuda:", ordinal));
    return static_cast<void *>(stream);
}

void DestroyStream(void *stream) { Release(cudaStreamDestroy, stream); }

Status Synchronize(int32_t ordinal, void *stream)
{
    const DeviceScope scope(ordinal); // the null stream is that of the current device
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    MKI_ASSIGN_OR_RETURN(bool hasPeers, CheckPeers(ordinal));
    while (hasPeers && cudaStreamQuery(AsStream(stream)) == cudaErrorNotReady) {
        std::this_thread::yield();
        MKI_ASSIGN_OR_RETURN(hasPeers, CheckPeers(ordinal));
    }
    return Check(cudaStreamSynchronize(AsStream(stream)), "work on cuda:", ordinal, " failed");
}

void Watch(int32_t ordinal, std::weak_ptr<const Peers> peers)
{
    Watched &watched = GetWatched();
    const std::scoped_lock lock(watched.mutex);
    watched.byDevice.emplace(ordinal, std::move(peers));
}

Result<double> Time(int32_t ordinal, void *stream, FunctionRef<Status()> enqueue)
{
    const DeviceScope scope(ordinal);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    MKI_ASSIGN_OR_RETURN(const Event start, NewEvent());
    MKI_ASSIGN_OR_RETURN(const Event end, NewEvent());
    MKI_RETURN_IF_ERROR(Check(cudaEventRecord(start.get(), AsStream(stream)), "cannot record an event"));
    MKI_RETURN_IF_ERROR(enqueue());
    MKI_RETURN_IF_ERROR(Check(cudaEventRecord(end.get(), AsStream(stream)), "cannot record an event"));
    MKI_RETURN_IF_ERROR(Synchronize(ordinal, stream));
    float milliseconds = 0;
    MKI_RETURN_IF_ERROR(Check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cannot read an event"));
    return milliseconds / 1e3;
}

bool IsCapturing(int32_t ordinal, void *stream)
{
    const DeviceScope scope(ordinal); // each device has default streams of its own
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t error = cudaStreamIsCapturing(AsStream(stream), &capture);
    Ignore(error);
    // That error is the null stream's answer while a stream that it waits for is being captured.
    return error == cudaSuccess ? capture != cudaStreamCaptureStatusNone : error == cudaErrorStreamCaptureImplicit;
}

int32_t RelaxCaptureMode()
{
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    Ignore(cudaThreadExchangeStreamCaptureMode(&mode));
    return mode;
}

void RestoreCaptureMode(int32_t mode)
{
    auto restored = static_cast<cudaStreamCaptureMode>(mode);
    Ignore(cudaThreadExchangeStreamCaptureMode(&restored));
}

} // namespace Mki::Cuda
