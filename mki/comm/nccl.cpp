// The transport of GPUs.
#include "mki/comm/transport.h"

#ifdef MKI_WITH_NCCL
#include <nccl.h>

#include <cstring>
#include <thread>

#include "mki/internal/optional_library.h"
#include "mki/runtime/cuda/runtime.h"
#endif

namespace Mki::Detail {

#ifndef MKI_WITH_NCCL
namespace {

Result<Communicator> Borrow(void * /*handle*/) { return Fail(ErrorCode::UNSUPPORTED, WhyNcclIsMissing()); }

} // namespace

const char *WhyNcclIsMissing() { return "NCCL is missing: this build was made without it"; }
Result<Communicator> JoinOverNccl(const Communicator &, const Device &) { return Borrow(nullptr); }

#else
namespace {

struct Nccl {
    OptionalLibrary library{StrCat("libnccl.so.", NCCL_MAJOR)};
    MKI_IMPORT(library, ncclGetErrorString);
    MKI_IMPORT(library, ncclGetLastError);
    MKI_IMPORT(library, ncclGetUniqueId);
    MKI_IMPORT(library, ncclCommInitRank);
    MKI_IMPORT(library, ncclCommDestroy);
    MKI_IMPORT(library, ncclCommUserRank);
    MKI_IMPORT(library, ncclCommCount);
    MKI_IMPORT(library, ncclCommCuDevice);
    MKI_IMPORT(library, ncclCommGetAsyncError);
    MKI_IMPORT(library, ncclAllReduce);
    MKI_IMPORT(library, ncclAllGather);
    MKI_IMPORT(library, ncclReduceScatter);
    MKI_IMPORT(library, ncclBroadcast);
};

const Nccl &NcclApi()
{
    static const Nccl kApi;
    return kApi;
}

Status CheckLoaded()
{
    return WhyNcclIsMissing() == nullptr ? Status() : Fail(ErrorCode::UNSUPPORTED, WhyNcclIsMissing());
}

Status CheckNccl(ncclResult_t result)
{
    return result == ncclSuccess ? Status()
                                 : Fail(ErrorCode::DEVICE_ERROR, "NCCL: ", NcclApi().ncclGetErrorString(result), ". ",
                                        NcclApi().ncclGetLastError(nullptr));
}

ncclDataType_t TypeToCombine(TensorDType dtype)
{
    switch (dtype) {
    case TENSOR_DTYPE_FLOAT: return ncclFloat32;
    case TENSOR_DTYPE_FLOAT16: return ncclFloat16;
    case TENSOR_DTYPE_BF16: return ncclBfloat16;
    case TENSOR_DTYPE_DOUBLE: return ncclFloat64;
    case TENSOR_DTYPE_INT32: return ncclInt32;
    case TENSOR_DTYPE_INT64: return ncclInt64;
    default: return ncclNumTypes;
    }
}

ncclRedOp_t FunctionOf(ReduceType type)
{
    switch (type) {
    case ReduceType::REDUCE_MAX: return ncclMax;
    case ReduceType::REDUCE_MIN: return ncclMin;
    case ReduceType::REDUCE_SUM: break;
    }
    return ncclSum;
}

class NcclTransport : public Mki::Detail::Transport, public Cuda::Peers {
public:
    explicit NcclTransport(std::shared_ptr<ncclComm> handle) : handle_(std::move(handle)) {}

    Status Run(const Exchange &exchange, std::byte *to, const std::byte *from, Stream *stream) const override
    {
        const Nccl &api = NcclApi();
        auto *queue = static_cast<cudaStream_t>(stream->Handle());
        const ncclDataType_t type = TypeToCombine(exchange.dtype);
        const ncclRedOp_t function = FunctionOf(exchange.reduceType);
        switch (exchange.pattern) {
        case Pattern::ALL_REDUCE:
            return Await(api.ncclAllReduce(from, to, exchange.count, type, function, handle_.get(), queue));
        case Pattern::ALL_GATHER:
            return Await(api.ncclAllGather(from, to, exchange.Bytes(), ncclUint8, handle_.get(), queue));
        case Pattern::REDUCE_SCATTER:
            return Await(api.ncclReduceScatter(from, to, exchange.count, type, function, handle_.get(), queue));
        case Pattern::BROADCAST:
            return Await(api.ncclBroadcast(from, to, exchange.Bytes(), ncclUint8, static_cast<int>(exchange.root),
                                           handle_.get(), queue));
        case Pattern::ALL_TO_ALL: break;
        }
        return Fail(ErrorCode::UNSUPPORTED, "GPUs have no ", exchange.pattern);
    }

    Status Check() const override
    {
        ncclResult_t state = ncclSuccess;
        MKI_RETURN_IF_ERROR(CheckNccl(NcclApi().ncclCommGetAsyncError(handle_.get(), &state)));
        return state == ncclInProgress ? Status() : CheckNccl(state);
    }

private:
    // A host's communicator may be non-blocking. Its work is on the stream only once it stops returning
    // `ncclInProgress`.
    Status Await(ncclResult_t result) const
    {
        while (result == ncclInProgress) {
            std::this_thread::yield();
            MKI_RETURN_IF_ERROR(CheckNccl(NcclApi().ncclCommGetAsyncError(handle_.get(), &result)));
        }
        return CheckNccl(result);
    }

    std::shared_ptr<ncclComm> handle_;
};

Result<Communicator> Wrap(const std::shared_ptr<ncclComm> &handle, const Communicator *host = nullptr)
{
    int rank = 0;
    int size = 0;
    Device device = {DeviceKind::CUDA};
    MKI_RETURN_IF_ERROR(CheckNccl(NcclApi().ncclCommUserRank(handle.get(), &rank)));
    MKI_RETURN_IF_ERROR(CheckNccl(NcclApi().ncclCommCount(handle.get(), &size)));
    MKI_RETURN_IF_ERROR(CheckNccl(NcclApi().ncclCommCuDevice(handle.get(), &device.ordinal)));
    const auto transport = std::make_shared<NcclTransport>(handle);
    transport->host = host;
    Cuda::Watch(device.ordinal, transport);
    return Communicator(transport, rank, size, device);
}

Result<Communicator> Borrow(void *handle)
{
    MKI_RETURN_IF_ERROR(CheckLoaded());
    if (handle == nullptr) {
        return InvalidArgument("the ncclComm_t is null");
    }
    return Wrap(std::shared_ptr<ncclComm>(static_cast<ncclComm_t>(handle), [](ncclComm_t) {}));
}

} // namespace

const char *WhyNcclIsMissing()
{
    return NcclApi().library.IsComplete() ? nullptr : "NCCL is missing: libnccl.so.2 cannot be loaded";
}

Result<Communicator> JoinOverNccl(const Communicator &host, const Device &device)
{
    const Cuda::DeviceScope scope(device.ordinal);
    ncclUniqueId id = {};
    Status ready = scope.GetStatus().Ok() ? CheckLoaded() : scope.GetStatus();
    if (ready.Ok() && host.Rank() == 0) {
        ready = CheckNccl(NcclApi().ncclGetUniqueId(&id));
    }
    MKI_RETURN_IF_ERROR(host.ShareFailure(ready)); // or the others would wait for that rank for ever
    MKI_ASSIGN_OR_RETURN(const std::vector<std::string> ids, host.GatherText({id.internal, sizeof(id.internal)}));
    std::memcpy(id.internal, ids[0].data(), sizeof(id.internal));
    MKI_ASSIGN_OR_RETURN(const std::shared_ptr<ncclComm> handle,
                         Create<CheckNccl>(NcclApi().ncclCommInitRank, NcclApi().ncclCommDestroy,
                                           static_cast<int>(host.Size()), id, static_cast<int>(host.Rank())));
    return Wrap(handle, &host);
}
#endif

} // namespace Mki::Detail

Mki::Result<Mki::Communicator> Mki::Communicator::WrapNccl(void *handle) { return Detail::Borrow(handle); }
