// The communicators that the library makes by itself.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <mutex>

#include "kernels/common/collective/transport.h"

namespace AsdOps {
using namespace Mki;
namespace {

class NoTransport : public Mki::Detail::Transport {
    Status Run(const Exchange &exchange, std::byte *to, const std::byte *from, Stream *stream) const override
    {
        return ExchangeAlone(exchange, to, from, stream);
    }
};

Communicator Alone(const Device &device) { return {std::make_shared<NoTransport>(), 0, 1, device}; }

std::mutex worldsMutex;

// The CPU's comes first. It is never destroyed: a rank that exits after a failure must not wait for the others.
std::list<Communicator> &Worlds()
{
    static auto *const kWorlds = new std::list<Communicator>;
    return *kWorlds;
}

// Starting MPI takes a tenth of a second, which a process that no launcher started is spared.
Result<Communicator> JoinCpuWorld()
{
    if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) { // each rank would believe itself alone
        return Fail(ErrorCode::UNSUPPORTED, "the job was started by Open MPI, needs the mpiexec of MPICH");
    }
    if (const char *size = std::getenv("PMI_SIZE"); size != nullptr && std::string_view(size) == "1") {
        return Alone(Device());
    }
    const auto isSet = [](const char *name) { return std::getenv(name) != nullptr; };
    const char *const kSetByLaunchers[] = {"PMI_RANK", "PMI_ID", "PMIX_RANK"};
    return std::ranges::any_of(kSetByLaunchers, isSet) ? JoinMpiWorld() : Alone(Device());
}

Result<Communicator> JoinGpuWorld(const Communicator &host, const Device &device)
{
    return host.Size() == 1 ? Alone(device) : JoinOverNccl(host, device);
}

} // namespace

Status ExchangeAlone(const Exchange &exchange, std::byte *to, const std::byte *from, Stream *stream)
{
    Stream ofCpu;
    return to == from ? Status() : CopyMemory(to, from, exchange.Bytes(), stream != nullptr ? *stream : ofCpu);
}

} // namespace AsdOps

namespace Mki {

Result<Communicator *> Communicator::World(const Device &device)
{
    const std::scoped_lock lock(AsdOps::worldsMutex);
    std::list<Communicator> &worlds = AsdOps::Worlds();
    if (worlds.empty()) {
        MKI_ASSIGN_OR_RETURN(const Communicator joined, AsdOps::JoinCpuWorld());
        worlds.push_back(joined);
    }
    if (const auto found = std::ranges::find(worlds, device, &Communicator::GetDevice); found != worlds.end()) {
        return &*found;
    }
    MKI_ASSIGN_OR_RETURN(const Communicator joined, AsdOps::JoinGpuWorld(worlds.front(), device));
    return &worlds.emplace_back(joined);
}

Status Communicator::FinishWorld()
{
    const std::scoped_lock lock(AsdOps::worldsMutex);
    AsdOps::Worlds().clear();
    return AsdOps::LeaveMpiWorld();
}

Status RunAsRank(FunctionRef<Status()> work)
{
    // First of all, since a launcher may not notice a rank that exits before it has joined.
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    const int64_t rank = world->Rank();
    if (rank != 0 && std::freopen("/dev/null", "w", stdout) == nullptr) {
        return Fail(ErrorCode::NOT_FOUND, "rank ", rank, " cannot open /dev/null");
    }
    if (const Status status = work(); !status.Ok()) {
        return rank == 0 ? status : status.At(StrCat("rank ", rank));
    }
    return Communicator::FinishWorld();
}

} // namespace Mki
