// The part of the CUDA runtime that the library calls, so that mki/runtime/cuda/runtime.cpp runs as it is. All work is
// done before a call returns. There is a driver only while MKI_HOST_RUNNER is `forward` or `backward`.
#include "tests/host_runner/runner/runtime_api.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tests/host_runner/runner/block.h"
#include "tests/host_runner/runner/devices.h"

struct CUstream_st { // NOLINT(readability-identifier-naming): declared by NVIDIA
    int device;
};

struct CUevent_st { // NOLINT(readability-identifier-naming): declared by NVIDIA
    std::chrono::steady_clock::time_point time;
};

namespace Mki::HostRunner {
namespace {

constexpr size_t kDefaultSharedBytes = 48 * 1024;
constexpr size_t kAllocationAlignment = 256;

thread_local cudaError_t lastError = cudaSuccess;
thread_local std::string lastMessage;

std::mutex optInMutex;
std::map<std::pair<int, const void *>, size_t> optedInSharedBytes; // by device and kernel

std::optional<Order> ChosenOrder()
{
    const char *variable = std::getenv("MKI_HOST_RUNNER");
    const std::string_view name = variable != nullptr ? variable : "";
    if (name == "forward" || name == "backward") {
        return name == "forward" ? Order::FORWARD : Order::BACKWARD;
    }
    return std::nullopt;
}

int DriverVersion() { return ChosenOrder() ? GetMachine().driverVersion : 0; }

cudaError_t CheckDevice(int ordinal = 0)
{
    if (DriverVersion() / 1000 < CUDART_VERSION / 1000) {
        return Refuse(cudaErrorInsufficientDriver, "insufficient driver");
    }
    const bool isPresent = ordinal >= 0 && ordinal < GetDevices().count;
    return isPresent ? cudaSuccess : Refuse(cudaErrorInvalidDevice, "invalid device ordinal");
}

cudaError_t UseDevice()
{
    GetDevices().started |= 1U << GetDevices().current;
    const cudaError_t error = CheckDevice();
    return error != cudaSuccess ? error : CheckUnsafeCall();
}

// Exactly as large as was asked for, so that AddressSanitizer sees an access one byte past the end.
cudaError_t Allocate(void **memory, size_t bytes)
{
    *memory = nullptr;
    if (const cudaError_t error = UseDevice(); error != cudaSuccess || bytes == 0) {
        return error;
    }
    if (bytes > GetMachine().largestAllocation || posix_memalign(memory, kAllocationAlignment, bytes) != 0) {
        return Refuse(cudaErrorMemoryAllocation, "out of memory");
    }
    std::memset(*memory, kPoisonByte, bytes);
    return cudaSuccess;
}

cudaError_t Free(void *memory)
{
    std::free(memory);
    return UseDevice();
}

size_t SharedBytesLimit(const void *kernel)
{
    const std::scoped_lock lock(optInMutex);
    const auto found = optedInSharedBytes.find({GetDevices().current, kernel});
    return found != optedInSharedBytes.end() ? found->second : kDefaultSharedBytes;
}

} // namespace

cudaError_t Refuse(cudaError_t error, std::string message)
{
    lastMessage = std::move(message);
    return lastError = error;
}

Machine &GetMachine()
{
    static Machine machine;
    return machine;
}

Devices &GetDevices()
{
    thread_local Devices devices;
    return devices;
}

cudaError_t CheckStream(cudaStream_t stream)
{
    const bool isDefault = stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
    return isDefault || stream->device == GetDevices().current
               ? CheckDevice()
               : Refuse(cudaErrorInvalidResourceHandle, "the stream is of another device than the current one");
}

cudaError_t Launch(const void *kernel, dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream,
                   const std::function<void()> &thread)
{
    if (const cudaError_t error = CheckStream(stream); error != cudaSuccess) {
        return error;
    }
    if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1) {
        return Refuse(cudaErrorNotSupported, "the host runner has only one dimension");
    }
    if (grid.x == 0 || block.x == 0 || block.x > kMaxBlockSize) {
        return Refuse(cudaErrorInvalidConfiguration, "invalid grid or block size");
    }
    if (sharedBytes > SharedBytesLimit(kernel)) {
        return Refuse(cudaErrorInvalidValue, "too much shared memory");
    }
    return Enqueue(stream, [=] {
        std::string fault = RunGrid(grid.x, block.x, sharedBytes, *ChosenOrder(), thread);
        return fault.empty() ? cudaSuccess : Refuse(cudaErrorLaunchFailure, std::move(fault));
    });
}

} // namespace Mki::HostRunner

using namespace Mki::HostRunner;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): declared by NVIDIA
cudaError_t cudaGetLastError() { return std::exchange(lastError, cudaSuccess); }
const char *cudaGetErrorString(cudaError_t) { return lastMessage.c_str(); }

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = DriverVersion();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = GetDevices().count;
    return CheckDevice();
}

cudaError_t cudaGetDevice(int *ordinal)
{
    *ordinal = GetDevices().current;
    return CheckDevice();
}

cudaError_t cudaSetDevice(int ordinal)
{
    const cudaError_t error = CheckDevice(ordinal);
    if (error == cudaSuccess) {
        GetDevices().current = ordinal;
        GetDevices().started |= 1U << ordinal;
    }
    return error;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int ordinal)
{
    const Machine &machine = GetMachine();
    switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: *value = machine.computeCapability / 10; break;
    case cudaDevAttrComputeCapabilityMinor: *value = machine.computeCapability % 10; break;
    case cudaDevAttrMultiProcessorCount: *value = machine.multiprocessors; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = machine.sharedBytes; break;
    case cudaDevAttrL2CacheSize: *value = machine.cacheBytes; break;
    default: return Refuse(cudaErrorNotSupported, "the host runner does not know that attribute");
    }
    return CheckDevice(ordinal);
}

cudaError_t cudaMalloc(void **memory, size_t bytes) { return Allocate(memory, bytes); }
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned) { return Allocate(memory, bytes); }
cudaError_t cudaFree(void *memory) { return Free(memory); }
cudaError_t cudaFreeHost(void *memory) { return Free(memory); }

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t stream)
{
    return Enqueue(stream, [=] {
        std::copy_n(static_cast<const char *>(from), bytes, static_cast<char *>(to));
        return CheckDevice();
    });
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream)
{
    return Enqueue(stream, [=] {
        std::fill_n(static_cast<char *>(to), bytes, static_cast<char>(byte));
        return CheckDevice();
    });
}

// A stream is an allocation, so that one which is never destroyed shows as a leak.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    const cudaError_t error = Allocate(reinterpret_cast<void **>(stream), sizeof(CUstream_st));
    if (error == cudaSuccess) {
        (*stream)->device = GetDevices().current;
    }
    return error;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return Free(stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    ++GetDevices().waits;
    const cudaError_t error = CheckDevice();
    return error != cudaSuccess ? error : CheckMayWait(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t)
{
    int &busy = GetDevices().busyQueries;
    return std::exchange(busy, std::max(busy - 1, 0)) > 0 ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return Allocate(reinterpret_cast<void **>(event), sizeof(CUevent_st));
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return Free(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    event->time = std::chrono::steady_clock::now();
    return CheckStream(stream);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *)
{
    *attributes = {};
    return CheckDevice();
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value)
{
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value < 0 || value > GetMachine().sharedBytes) {
        return Refuse(cudaErrorInvalidValue, "invalid argument");
    }
    const std::scoped_lock lock(optInMutex);
    optedInSharedBytes[{GetDevices().current, kernel}] = value;
    return CheckDevice();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
