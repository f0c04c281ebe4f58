#include "mki/target.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "mki/internal/fork_guard.h"
#include "mki/internal/host_cache.h"
#include "mki/runtime/cuda/runtime.h"
#include "mki/threads.h"

namespace Mki {
namespace {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = 1024 * kKiB;

// The figures for the A100 and H100 are those of the SXM parts.
constexpr std::array<std::pair<std::string_view, Target>, 5> kKnownGpus = {{
    {"a100", {{DeviceKind::CUDA, 0}, 108, 80, 163 * kKiB, 40 * kMiB}},
    {"h100", {{DeviceKind::CUDA, 0}, 132, 90, 227 * kKiB, 50 * kMiB}},
    {"h200", {{DeviceKind::CUDA, 0}, 132, 90, 227 * kKiB, 60 * kMiB}},
    {"l40s", {{DeviceKind::CUDA, 0}, 142, 89, 99 * kKiB, 96 * kMiB}},
    {"rtx4090", {{DeviceKind::CUDA, 0}, 128, 89, 99 * kKiB, 72 * kMiB}},
}};

// Arm machines and some virtual ones report no cache sizes.
int64_t CacheBytes(int level, int64_t typical)
{
    const int64_t reported = sysconf(level);
    return reported > 0 ? reported : typical;
}

} // namespace

std::string ToString(DeviceKind kind) { return kind == DeviceKind::CPU ? "cpu" : "cuda"; }

std::string ToString(const Device &device)
{
    return device.IsCpu() ? ToString(device.kind) : StrCat(device.kind, ":", device.ordinal);
}

Result<Device> Device::Parse(std::string_view text)
{
    if (EqualsIgnoringCase(text, "cpu")) {
        return Device();
    }
    Device device = {DeviceKind::CUDA, 0};
    if (EqualsIgnoringCase(text, "cuda")) {
        return device;
    }
    constexpr std::string_view kPrefix = "cuda:";
    if (EqualsIgnoringCase(text.substr(0, kPrefix.size()), kPrefix)) {
        const char *end = text.data() + text.size();
        const auto parsed = std::from_chars(text.data() + kPrefix.size(), end, device.ordinal);
        if (parsed.ec == std::errc() && parsed.ptr == end && device.ordinal >= 0) {
            return device;
        }
    }
    return Fail(ErrorCode::NOT_FOUND, "no device is called \"", text, "\"; use cpu, cuda or cuda:N");
}

const Target &Target::Cpu()
{
    return Detail::AtFirstUse([] {
        const int32_t workers = std::min(DefaultThreadCount(), kMaxWorkers);
        return Target{.workers = workers,
                      .localBytes = CacheBytes(_SC_LEVEL2_CACHE_SIZE, kMiB),
                      .cacheBytes = Detail::L3Bytes(workers).value_or(CacheBytes(_SC_LEVEL3_CACHE_SIZE, 32 * kMiB))};
    });
}

Target Target::Cpu(int32_t threads)
{
    Target target = Cpu();
    target.workers = threads;
    return target;
}

Result<Target> Target::Of(const Device &device) { return device.IsCpu() ? Cpu() : Cuda::Describe(device.ordinal); }

Result<Target> Target::Named(std::string_view name)
{
    for (const auto &[known, target] : kKnownGpus) {
        if (EqualsIgnoringCase(known, name)) {
            return target;
        }
    }
    const Result<Device> device = Device::Parse(name);
    if (!device.Ok()) {
        std::string choices = "cpu, cuda, cuda:N";
        for (const auto &[known, target] : kKnownGpus) {
            choices += StrCat(known == kKnownGpus.back().first ? " or " : ", ", known);
        }
        return Fail(ErrorCode::NOT_FOUND, "no target is called \"", name, "\"; use ", choices);
    }
    return Of(*device);
}

bool Target::IsPresent() const
{
    const Result<Target> here = Of(device);
    return here.Ok() && here->computeCapability == computeCapability && here->localBytes >= (IsCpu() ? 0 : localBytes);
}

Status Target::Validate() const
{
    if (workers < 1 || workers > kMaxWorkers) {
        return InvalidArgument("the target has ", workers, " workers, outside 1..", kMaxWorkers);
    }
    if (localBytes <= 0 || cacheBytes <= 0) {
        return InvalidArgument("the target has no cache sizes; start from Target::Cpu, Of or Named");
    }
    return {};
}

} // namespace Mki
