#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "asdops/context.h"
#include "mki/communicator.h"

namespace Mki::Bindings {

/// A context on a stream of the caller's. It does not move, since the context points at the stream.
class Queue {
public:
    /// `handle` is a `cudaStream_t`, and means nothing on the CPU.
    static Result<std::unique_ptr<Queue>> Create(const Device &device, void *handle,
                                                 std::optional<Communicator> ranks = {})
    {
        MKI_ASSIGN_OR_RETURN(const Target target, Target::Of(device));
        MKI_ASSIGN_OR_RETURN(Stream stream, Stream::Wrap(device, handle));
        return std::make_unique<Queue>(target, std::move(stream), std::move(ranks));
    }

    Queue(const Target &target, Stream wrapped, std::optional<Communicator> ranks)
        : stream(std::move(wrapped)), communicator(std::move(ranks)),
          context({.target = target, .stream = &stream, .communicator = communicator ? &*communicator : nullptr})
    {
    }
    Queue(const Queue &) = delete;
    Queue &operator=(const Queue &) = delete;

    Stream stream;
    std::optional<Communicator> communicator;
    Context context;
};

} // namespace Mki::Bindings
