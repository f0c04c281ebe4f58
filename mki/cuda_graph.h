#pragma once

#include <cstdint>
#include <memory>

#include "mki/export.h"
#include "mki/status.h"
#include "mki/stream.h"
#include "mki/utils/function_ref.h"

namespace Mki {

/// Launches that are recorded once and replayed with one call. It holds their addresses, so their tensors, scratch and
/// stream must outlive it. It serves one thread at a time.
///
///     Mki::CudaGraph graph;
///     MKI_RETURN_IF_ERROR(graph.Capture(stream, [&] { return context.Run("CopyOperation", param, {x}, {y}); }));
///     MKI_RETURN_IF_ERROR(graph.Launch());
class MKI_API CudaGraph {
public:
    /// False on the CPU, on CUDA's legacy default stream, and on a stream that is being captured already.
    static bool CanCapture(const Stream &stream);

    /// Captures what `enqueue` puts on the stream, without running it, and replaces the graph's contents. That is
    /// quicker if the old and new graphs have the same topology, and does not affect launches in flight. A failure
    /// empties the graph.
    Status Capture(const Stream &stream, FunctionRef<Status()> enqueue);

    /// Queues the recorded work on the stream that it was captured from.
    Status Launch() const;

    bool IsEmpty() const { return executable_ == nullptr; }

private:
    struct Destroy {
        void operator()(void *executable) const;
    };

    std::unique_ptr<void, Destroy> executable_;
    int32_t ordinal_ = 0;
    void *stream_ = nullptr;
};

} // namespace Mki
