#pragma once

// All that the library asks of MPI and NCCL.

#include <cstddef>
#include <cstdint>
#include <unordered_set>

#include "asdops/params/all_reduce.h"
#include "mki/communicator.h"
#include "mki/kernel_table.h"

namespace AsdOps {

enum class Pattern : uint8_t {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    BROADCAST,
    ALL_TO_ALL, ///< Part r of each rank goes to rank r. Only CPUs use it.
};
MKI_ENUM(Pattern, ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BROADCAST, ALL_TO_ALL);

using ReduceType = OpParam::AllReduce::ReduceType;

/// One collective call, apart from its memory.
struct Exchange {
    Pattern pattern = Pattern::ALL_REDUCE;
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_UINT8;
    int64_t count = 0; ///< The elements of one rank's part, which is everything in AllReduce and Broadcast.
    ReduceType reduceType = ReduceType::REDUCE_SUM;
    int64_t root = 0;

    int64_t Bytes() const { return count * Mki::ElementSize(dtype); }
};
MKI_FIELDS(Exchange, pattern, dtype, count, reduceType, root);

} // namespace AsdOps

class Mki::Detail::Transport {
public:
    virtual ~Transport() = default;

    /// The buffers have no gaps. They lie apart, or `from` is this rank's part of `to`. A CPU needs no stream.
    virtual Status Run(const AsdOps::Exchange &exchange, std::byte *to, const std::byte *from,
                       Stream *stream) const = 0;

    /// The same ranks on their CPUs, where those are known. Ranks then compare their calls without waiting for a GPU.
    const Communicator *host = nullptr;
    /// Hashes of the calls on which all ranks have agreed. All of them add the same at the same time.
    mutable std::unordered_set<uint64_t> agreedCalls;
};

namespace AsdOps {

/// With one rank every exchange is a copy, and needs no library.
Mki::Status ExchangeAlone(const Exchange &exchange, std::byte *to, const std::byte *from, Mki::Stream *stream);

/// Null if the library can be used, and otherwise a literal that says why not.
const char *WhyMpiIsMissing();
const char *WhyNcclIsMissing();

/// Starts MPI, unless the host has.
Mki::Result<Mki::Communicator> JoinMpiWorld();
/// Ends MPI, if `JoinMpiWorld` started it.
Mki::Status LeaveMpiWorld();
/// The same ranks as `host`, each with its GPU.
Mki::Result<Mki::Communicator> JoinOverNccl(const Mki::Communicator &host, const Mki::Device &device);

} // namespace AsdOps
