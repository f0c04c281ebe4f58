// The communicators that the library makes by itself.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <list>
#include <mutex>

#include "mki/comm/transport.h"

namespace Mki::Detail {
namespace {

class NoTransport : public Mki::Detail::Transport {
    Status Run(const Exchange &exchange, std::byte *to, const std::byte *from, Stream *stream) const override
    {
        return ExchangeAlone(exchange, to, from, stream);
    }
};

Communicator Alone(const Device &device) { return {std::make_shared<NoTransport>(), 0, 1, device}; }

std::mutex worldsMutex;

// The CPU's world comes first. The list is never destroyed: a rank that exits after a failure must not wait for the
// others.
std::list<Communicator> &Worlds()
{
    static auto *const kWorlds = new std::list<Communicator>;
    return *kWorlds;
}

bool IsSet(const char *name) { return std::getenv(name) != nullptr; }
bool IsOne(const char *name) { return IsSet(name) && std::string_view(std::getenv(name)) == "1"; }

bool HasLaunchersVariables()
{
    if (IsOne("PMI_SIZE") || IsOne("OMPI_COMM_WORLD_SIZE")) {
        return false;
    }
    return IsSet("PMI_RANK") || IsSet("PMI_ID") || IsSet("PMIX_RANK") || IsSet("OMPI_COMM_WORLD_SIZE");
}

// A child of a rank inherits the launcher's variables, but may lack its socket: Python's `subprocess` closes
// descriptors.
bool HasLostConnection()
{
    const char *descriptor = std::getenv("PMI_FD");
    std::error_code ignored;
    return descriptor != nullptr && !std::filesystem::is_socket(StrCat("/proc/self/fd/", descriptor), ignored);
}

// Starting MPI takes a tenth of a second, so it is skipped in a process that no launcher started.
Result<Communicator> JoinCpuWorld()
{
    if (!HasLaunchersVariables()) {
        return Alone(Device());
    }
    // In either case, each rank would believe itself alone.
    if (IsSet("OMPI_COMM_WORLD_SIZE")) {
        return Fail(ErrorCode::UNSUPPORTED, "the job was started by Open MPI, needs the mpiexec of MPICH");
    }
    if (HasLostConnection()) {
        return InvalidArgument("this process cannot join the job of its parent, which did not pass PMI_FD on");
    }
    return JoinMpiWorld();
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

} // namespace Mki::Detail

namespace Mki {

Result<Communicator *> Communicator::World(const Device &device)
{
    const std::scoped_lock lock(Detail::worldsMutex);
    std::list<Communicator> &worlds = Detail::Worlds();
    if (worlds.empty()) {
        MKI_ASSIGN_OR_RETURN(const Communicator joined, Detail::JoinCpuWorld());
        worlds.push_back(joined);
    }
    if (const auto found = std::ranges::find(worlds, device, &Communicator::GetDevice); found != worlds.end()) {
        return &*found;
    }
    MKI_ASSIGN_OR_RETURN(const Communicator joined, Detail::JoinGpuWorld(worlds.front(), device));
    return &worlds.emplace_back(joined);
}

Status Communicator::FinishWorld()
{
    const std::scoped_lock lock(Detail::worldsMutex);
    Detail::Worlds().clear();
    return Detail::LeaveMpiWorld();
}

const Communicator &Communicator::JoinedWorld()
{
    static const auto *const kAlone = new Communicator(Detail::Alone(Device()));
    const std::scoped_lock lock(Detail::worldsMutex);
    return Detail::Worlds().empty() ? *kAlone : Detail::Worlds().front();
}

bool Communicator::IsInJob() { return Detail::HasLaunchersVariables() && !Detail::HasLostConnection(); }

Status JoinAsRank()
{
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    if (world->Rank() != 0 && std::freopen("/dev/null", "w", stdout) == nullptr) {
        return Fail(ErrorCode::NOT_FOUND, "it cannot open /dev/null");
    }
    return {};
}

Status FinishAsRank(const Status &outcome)
{
    if (outcome.Ok()) {
        return Communicator::FinishWorld();
    }
    const int64_t rank = Communicator::JoinedWorld().Rank();
    return rank == 0 ? outcome : outcome.At(StrCat("rank ", rank));
}

Status RunAsRank(FunctionRef<Status()> work)
{
    // Joining comes first, since a launcher may not notice a rank that exits before it has joined.
    const Status joined = JoinAsRank();
    return FinishAsRank(joined.Ok() ? work() : joined);
}

} // namespace Mki
