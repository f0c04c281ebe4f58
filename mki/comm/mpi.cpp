// The transport of CPUs: MPICH 4, or another library with its binary interface, in which handles are numbers.
#include "mki/comm/transport.h"

#ifdef MKI_WITH_MPI
#define MPICH_SKIP_MPICXX
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "mki/internal/optional_library.h"
#endif

namespace Mki::Detail {

#ifndef MKI_WITH_MPI
namespace {

Result<Communicator> Wrap(int /*handle*/) { return Fail(ErrorCode::UNSUPPORTED, WhyMpiIsMissing()); }

} // namespace

const char *WhyMpiIsMissing() { return "MPI is missing: this build was made without it"; }
Result<Communicator> JoinMpiWorld() { return Wrap(0); }
Status LeaveMpiWorld() { return {}; }

#else
namespace {

struct Mpi {
    OptionalLibrary library{"libmpi.so.12", "libmpich.so.12"}; // the second is Debian's name
    // NOLINTBEGIN(readability-identifier-naming): MPI's names
    MKI_IMPORT(library, MPI_Init_thread);
    MKI_IMPORT(library, MPI_Initialized);
    MKI_IMPORT(library, MPI_Query_thread);
    MKI_IMPORT(library, MPI_Is_thread_main);
    MKI_IMPORT(library, MPI_Abort);
    MKI_IMPORT(library, MPI_Finalize);
    MKI_IMPORT(library, MPI_Finalized);
    MKI_IMPORT(library, MPI_Error_string);
    MKI_IMPORT(library, MPI_Comm_dup);
    MKI_IMPORT(library, MPI_Comm_free);
    MKI_IMPORT(library, MPI_Comm_set_errhandler);
    MKI_IMPORT(library, MPI_Comm_rank);
    MKI_IMPORT(library, MPI_Comm_size);
    MKI_IMPORT(library, MPI_Comm_test_inter);
    MKI_IMPORT(library, MPI_Allreduce_c);
    MKI_IMPORT(library, MPI_Allgather_c);
    MKI_IMPORT(library, MPI_Alltoall_c);
    MKI_IMPORT(library, MPI_Bcast_c);
    MKI_IMPORT(library, MPI_Reduce_scatter_block_c);
    // NOLINTEND(readability-identifier-naming)
};

const Mpi &Api()
{
    static const Mpi kApi;
    return kApi;
}

pid_t owner = 0; // the process that started MPI here and has yet to end it; not a child of its fork

// mpiexec notices a rank that is killed, but leaves other machines waiting for one that merely exits.
void EndUnfinishedJob()
{
    int hasEnded = 0;
    if (owner == getpid() && Api().MPI_Finalized(&hasEnded) == MPI_SUCCESS && hasEnded == 0) {
        std::fflush(nullptr);
        std::this_thread::sleep_for(std::chrono::milliseconds(100)); // lets mpiexec forward the error message
        Api().MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

// On a host's own communicator, MPI returns an error only if the host has asked for that. By default it ends the job.
Status Check(int code)
{
    if (code == MPI_SUCCESS) [[likely]] {
        return {};
    }
    std::array<char, MPI_MAX_ERROR_STRING + 1> text = {};
    int length = 0;
    Api().MPI_Error_string(code, text.data(), &length);
    return Fail(ErrorCode::DEVICE_ERROR, "MPI: ", text.data());
}

Status CheckOnFirstThread(const char *reason)
{
    int isFirst = 0;
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Is_thread_main(&isFirst)));
    return isFirst != 0 ? Status() : InvalidArgument("this is not the thread that started MPI, ", reason);
}

// MPI would abort on a call after `MPI_Finalize`, and need not notice a call from the wrong thread.
Status CheckMayCall()
{
    int hasEnded = 0;
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Finalized(&hasEnded)));
    if (hasEnded != 0) {
        return InvalidArgument("MPI has been finalised");
    }
    int level = 0;
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Query_thread(&level)));
    return level >= MPI_THREAD_SERIALIZED
               ? Status()
               : CheckOnFirstThread("and others need MPI_THREAD_SERIALIZED from MPI_Init_thread");
}

// Only sums are left to MPI. Unsigned integers give the same bits as signed ones, and are sure to wrap.
MPI_Datatype TypeToSum(TensorDType dtype)
{
    switch (dtype) {
    case TENSOR_DTYPE_FLOAT: return MPI_FLOAT;
    case TENSOR_DTYPE_DOUBLE: return MPI_DOUBLE;
    case TENSOR_DTYPE_INT32: return MPI_UINT32_T;
    case TENSOR_DTYPE_INT64: return MPI_UINT64_T;
    default: return MPI_DATATYPE_NULL;
    }
}

const void *UnlessInPlace(const std::byte *from, const std::byte *own)
{
    return from == own ? MPI_IN_PLACE : from; // NOLINT(performance-no-int-to-ptr): MPI's own constant
}

class MpiTransport : public Mki::Detail::Transport {
public:
    MpiTransport(MPI_Comm handle, int64_t rank, bool isOwned)
        : api_(Api()), handle_(handle), rank_(rank), isOwned_(isOwned)
    {
    }
    MpiTransport(const MpiTransport &) = delete;
    MpiTransport &operator=(const MpiTransport &) = delete;
    ~MpiTransport() override
    {
        if (isOwned_ && CheckMayCall().Ok()) {
            api_.MPI_Comm_free(&handle_);
        }
    }

    Status Run(const Exchange &exchange, std::byte *to, const std::byte *from, Stream * /*stream*/) const override
    {
        MKI_RETURN_IF_ERROR(CheckMayCall());
        const int64_t bytes = exchange.Bytes();
        switch (exchange.pattern) {
        case Pattern::ALL_REDUCE: return Sum(exchange, to, from);
        case Pattern::ALL_GATHER:
            return Check(api_.MPI_Allgather_c(UnlessInPlace(from, to + rank_ * bytes), bytes, MPI_BYTE, to, bytes,
                                              MPI_BYTE, handle_));
        case Pattern::REDUCE_SCATTER:
            return Check(
                api_.MPI_Reduce_scatter_block_c(from, to, exchange.count, TypeToSum(exchange.dtype), MPI_SUM, handle_));
        case Pattern::ALL_TO_ALL:
            return Check(api_.MPI_Alltoall_c(from, bytes, MPI_BYTE, to, bytes, MPI_BYTE, handle_));
        case Pattern::BROADCAST: break;
        }
        if (rank_ == exchange.root && to != from) {
            std::memcpy(to, from, bytes);
        }
        return Check(api_.MPI_Bcast_c(to, bytes, MPI_BYTE, static_cast<int>(exchange.root), handle_));
    }

private:
    // The sum is done in chunks, since MPI allocates a temporary as large as the buffer that it is given.
    Status Sum(const Exchange &exchange, std::byte *to, const std::byte *from) const
    {
        constexpr int64_t kPieceElements = int64_t{1} << 22;
        for (int64_t first = 0; first < exchange.count; first += kPieceElements) {
            const int64_t offset = first * ElementSize(exchange.dtype);
            MKI_RETURN_IF_ERROR(Check(api_.MPI_Allreduce_c(UnlessInPlace(from + offset, to + offset), to + offset,
                                                           std::min(kPieceElements, exchange.count - first),
                                                           TypeToSum(exchange.dtype), MPI_SUM, handle_)));
        }
        return {};
    }

    const Mpi &api_;
    MPI_Comm handle_;
    int64_t rank_;
    bool isOwned_;
};

// Whether MPI has been started. It cannot be started again after it has ended.
Result<bool> IsRunning()
{
    if (const char *reason = WhyMpiIsMissing()) {
        return Fail(ErrorCode::UNSUPPORTED, reason);
    }
    int isStarted = 0;
    int hasEnded = 0;
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Initialized(&isStarted)));
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Finalized(&hasEnded)));
    if (hasEnded != 0) {
        return InvalidArgument("MPI has been finalised");
    }
    return isStarted != 0;
}

Result<Communicator> Wrap(MPI_Comm handle, bool isOwned = false)
{
    MKI_ASSIGN_OR_RETURN(const bool isRunning, IsRunning());
    if (!isRunning) {
        return InvalidArgument("MPI_Init has not been called, or the host's MPI is not MPICH");
    }
    if (handle == MPI_COMM_NULL) {
        return InvalidArgument("the communicator is MPI_COMM_NULL");
    }
    MKI_RETURN_IF_ERROR(CheckMayCall());
    int isInter = 0;
    int rank = 0;
    int size = 0;
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Comm_test_inter(handle, &isInter)));
    if (isInter != 0) {
        return InvalidArgument("the communicator joins two groups; merge them with MPI_Intercomm_merge");
    }
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Comm_rank(handle, &rank)));
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Comm_size(handle, &size)));
    return Communicator(std::make_shared<MpiTransport>(handle, rank, isOwned), rank, size, Device());
}

} // namespace

const char *WhyMpiIsMissing()
{
    return Api().library.IsComplete()
               ? nullptr
               : "MPI is missing: libmpi.so.12 or libmpich.so.12 of MPICH 4 or later cannot be loaded";
}

Result<Communicator> JoinMpiWorld()
{
    MKI_ASSIGN_OR_RETURN(const bool isRunning, IsRunning());
    if (!isRunning) {
        int provided = 0;
        MKI_RETURN_IF_ERROR(Check(Api().MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided)));
        owner = getpid();
        std::atexit(EndUnfinishedJob);
    }
    // With a duplicate, our collectives cannot pair up with the host's, and errors return whatever its handler is.
    MKI_RETURN_IF_ERROR(CheckMayCall());
    MPI_Comm world = MPI_COMM_NULL;
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Comm_dup(MPI_COMM_WORLD, &world)));
    MKI_RETURN_IF_ERROR(Check(Api().MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)));
    return Wrap(world, true);
}

Status LeaveMpiWorld()
{
    if (owner != getpid()) {
        return {};
    }
    MKI_RETURN_IF_ERROR(CheckMayCall());
    MKI_RETURN_IF_ERROR(CheckOnFirstThread("which alone may end it"));
    owner = 0;
    return Check(Api().MPI_Finalize());
}
#endif

} // namespace Mki::Detail

Mki::Result<Mki::Communicator> Mki::Communicator::WrapMpi(int handle) { return Detail::Wrap(handle); }
