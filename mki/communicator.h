#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "mki/export.h"
#include "mki/status.h"
#include "mki/target.h"
#include "mki/utils/function_ref.h"

namespace Mki {

class LaunchParam;
class Operation;
namespace Detail {
class Transport;
} // namespace Detail

/// The processes, called ranks, that take part in a collective operation: over MPI on CPUs, and over NCCL on GPUs.
///
/// Every rank makes the same collective calls in the same order, from one thread at a time. `World`, `FinishWorld`,
/// `GatherText`, `ShareFailure` and `Verify` are collective too.
class MKI_API Communicator {
public:
    /// All the ranks that `mpiexec` started, or this process alone if it did not. It starts MPI unless the host has,
    /// and on a GPU it starts NCCL too. The result is kept until `FinishWorld`.
    static Result<Communicator *> World(const Device &device = {});
    /// The CPU's world if `World` has joined it, and otherwise this process alone. It starts nothing.
    static const Communicator &JoinedWorld();
    /// Whether a launcher started this process as one of several ranks. It is false in a child of a rank, which
    /// inherits the launcher's variables but not its connection.
    static bool IsInJob();
    /// Frees what `World` made, and ends MPI if `World` started it. It waits for every rank, so a rank that has failed
    /// exits without calling it, which ends the whole job with a failure.
    static Status FinishWorld();

    /// Uses the caller's `MPI_Comm`, which stays the caller's, with its error handler.
    static Result<Communicator> WrapMpi(int handle);
    /// Uses the caller's `ncclComm_t`, which stays the caller's. It must be a blocking one, as is NCCL's default.
    static Result<Communicator> WrapNccl(void *handle);

    int64_t Rank() const { return rank_; }
    int64_t Size() const { return size_; }
    /// Where the tensors of its calls lie.
    const Device &GetDevice() const { return device_; }

    /// Each rank's `text`, which may be any bytes, in the order of the ranks. It allocates and waits, so it is for
    /// control and not for tensors.
    Result<std::vector<std::string>> GatherText(std::string_view text) const;
    /// Gives every rank the status of the first rank that has failed, with that rank's number.
    Status ShareFailure(const Status &own) const;
    /// Fails on every rank, naming the ranks and their descriptions, unless all give the same one.
    Status Verify(std::string_view description) const;
    /// Fails on every rank unless all can plan that call, and agree on its operation, parameters, kernel, dtypes and
    /// dims. Launching a call on which they differ would hang, or mix up data. The tensors need no memory.
    Status Verify(const Operation &operation, const LaunchParam &launch) const;

    // For the library itself.
    Communicator(std::shared_ptr<const Detail::Transport> transport, int64_t rank, int64_t size, const Device &device);
    const Detail::Transport &GetTransport() const { return *transport_; }

private:
    std::shared_ptr<const Detail::Transport> transport_;
    int64_t rank_;
    int64_t size_;
    Device device_;
};

/// Runs the whole of a program that `mpiexec` may have started: it joins the world, discards the standard output of
/// all ranks but the first, and finishes the world if `work` succeeds. Otherwise the program should print the status,
/// which names a rank other than 0, and exit with a failure.
MKI_API Status RunAsRank(FunctionRef<Status()> work);

/// The two ends of `RunAsRank`, for a program that learns only later whether it needs other ranks. It calls
/// `FinishAsRank` with its outcome in either case.
MKI_API Status JoinAsRank();
MKI_API Status FinishAsRank(const Status &outcome);

} // namespace Mki
