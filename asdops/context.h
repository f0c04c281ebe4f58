#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

#include "asdops/registry.h"
#include "mki/export.h"
#include "mki/operation.h"

namespace Mki {

struct ContextOptions {
    Target target = Target::Cpu();
    Stream *stream = nullptr;             ///< Borrowed. Without one, a context on a GPU creates its own.
    Executor *executor = nullptr;         ///< Borrowed. Null for OpenMP's threads.
    size_t maxPlans = 1024;               ///< A plan takes about 4 KiB. One is always kept.
    Promises required = {};               ///< Every kernel must make these promises.
    Communicator *communicator = nullptr; ///< Borrowed. For collective operations.
    /// It applies to calls by name. A plan that the caller keeps is checked once.
    PeerCheck peerCheck = PeerCheck::EVERY_LAUNCH;
    /// The limit on what plans hold for other libraries, such as oneDNN's generated code.
    size_t maxPlanBytes = size_t{64} << 20;
};

struct PlanCacheStats {
    size_t plans = 0;
    uint64_t hits = 0;
    uint64_t misses = 0;
    size_t stateBytes = 0; ///< What counts against `maxPlanBytes`.
};

/// Calls operations by name, keeping their plans and scratch. It serves one thread and one stream.
///
///     Mki::Context context;
///     Mki::Status status = context.Run("ElewiseOperation", param, {a, b}, {y});
class MKI_API Context {
public:
    explicit Context(const ContextOptions &options = {});
    Context(Context &&) noexcept;
    Context &operator=(Context &&) noexcept;
    ~Context();

    /// Plans the call unless it has been seen, and launches it. The outputs must have the right dtypes and dims.
    Status Run(std::string_view opName, const Any &param, std::span<const Tensor> inputs,
               std::span<const Tensor> outputs);
    Status Run(std::string_view opName, const Any &param, std::initializer_list<Tensor> inputs,
               std::initializer_list<Tensor> outputs)
    {
        return Run(opName, param, std::span(inputs), std::span(outputs));
    }
    /// The same for a prepared call, which must be for this context's device. Its own pin comes first, and its
    /// required promises add to the context's.
    Status Run(std::string_view opName, const LaunchParam &launch);
    /// The cached plan that `Run` would launch for that call, to which it adds the context's pin and promises. The
    /// plan is valid until the context's next call. It is for a caller that brings scratch of its own to each launch.
    Result<const Kernel *> Plan(std::string_view opName, LaunchParam &launch);
    /// Launches a plan that the caller keeps, with this context's stream and scratch.
    Status Run(const Kernel &plan, const LaunchParam &launch);

    /// Waits for the stream, and returns any error that a GPU kernel found in tensor data.
    Status Synchronize();
    /// The stream that launches go to. For an absent GPU it is a DEVICE_ERROR.
    Result<Stream *> GetStream();

    /// Sends every call of that operation to one kernel, or fails it. An empty kernel name removes the pin.
    Status Pin(std::string_view opName, std::string_view kernelName);

    /// Allocates scratch ahead of time; otherwise it grows on demand. Scratch that a CUDA graph has captured is not
    /// freed until the context is destroyed.
    Status ReserveScratch(size_t bytes);
    /// Uses the caller's memory as scratch from now on. A call that needs more fails.
    void UseScratch(std::span<std::byte> scratch);

    PlanCacheStats GetPlanCacheStats() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace Mki
