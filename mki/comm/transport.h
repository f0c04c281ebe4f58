#pragma once

// All that the library asks of MPI and NCCL.

#include <cstddef>
#include <cstdint>
#include <unordered_set>

#include "mki/communicator.h"
#include "mki/kernel_table.h"

namespace Mki::Detail {

enum class Pattern : uint8_t {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    BROADCAST,
    ALL_TO_ALL, ///< Part r of each rank goes to rank r. Only CPUs use it.
};
MKI_ENUM(Pattern, ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BROADCAST, ALL_TO_ALL);

enum class ReduceType : uint8_t { REDUCE_SUM, REDUCE_MAX, REDUCE_MIN };
MKI_ENUM(ReduceType, REDUCE_SUM, REDUCE_MAX, REDUCE_MIN);

/// One collective call, apart from its memory.
struct Exchange {
    Pattern pattern = Pattern::ALL_REDUCE;
    TensorDType dtype = TENSOR_DTYPE_UINT8;
    int64_t count = 0; ///< The elements of one rank's part, which is everything in AllReduce and Broadcast.
    ReduceType reduceType = ReduceType::REDUCE_SUM;
    int64_t root = 0;

    int64_t Bytes() const { return count * ElementSize(dtype); }
};
MKI_FIELDS(Exchange, pattern, dtype, count, reduceType, root);

class Transport {
public:
    virtual ~Transport() = default;

    /// The buffers are contiguous. Either they are disjoint, or `from` is this rank's part of `to`. A CPU needs no
    /// stream.
    virtual Status Run(const Exchange &exchange, std::byte *to, const std::byte *from, Stream *stream) const = 0;

    /// The same ranks on their CPUs, where those are known. Ranks then compare their calls without waiting for a GPU.
    const Communicator *host = nullptr;
    /// Hashes of the calls on which all ranks have agreed. All of them add the same at the same time.
    mutable std::unordered_set<uint64_t> agreedCalls;
};

/// With one rank every exchange is a copy, and needs no library.
Status ExchangeAlone(const Exchange &exchange, std::byte *to, const std::byte *from, Stream *stream);

/// Null if the library can be used, and otherwise a literal that says why not.
const char *WhyMpiIsMissing();
const char *WhyNcclIsMissing();

/// Starts MPI, unless the host has.
Result<Communicator> JoinMpiWorld();
/// Ends MPI, if `JoinMpiWorld` started it.
Status LeaveMpiWorld();
/// The same ranks as `host`, each with its GPU.
Result<Communicator> JoinOverNccl(const Communicator &host, const Device &device);

} // namespace Mki::Detail
