#include "test_utils/harness/ranks.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "asdops/registry.h"

namespace Mki::Test {
namespace {

// Ranks synchronise before each exchange and at the end of the case. A rank that leaves a case early therefore meets
// the others at their next synchronisation, and once one has failed the later ones are skipped.
struct Lockstep {
    Status failure = {};
    bool hasLaunched = false;
};
thread_local Lockstep *runningCase = nullptr;

Status Agree(std::string_view step, const Status &own)
{
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    Status agreement = world->Verify(own.Ok() ? step : "a failure");
    if (!agreement.Ok() || !own.Ok()) {
        MKI_RETURN_IF_ERROR(world->ShareFailure(own));
    }
    return agreement;
}

Status Meet(std::string_view step, const Status &own = {})
{
    if (runningCase == nullptr) {
        return Agree(step, own);
    }
    if (runningCase->failure.Ok()) {
        runningCase->failure = Agree(step, own);
    }
    return runningCase->failure;
}

// A collective is an operation with the integer parameter `ranks`.
std::optional<int64_t> RanksOf(const Any &param)
{
    for (const NamedValue &field : param.Values()) {
        if (const auto *ranks = std::get_if<int64_t>(&field.value); ranks != nullptr && field.name == "ranks") {
            return *ranks;
        }
    }
    return std::nullopt;
}

} // namespace

int64_t JobRank() { return Communicator::JoinedWorld().Rank(); }
int64_t JobSize() { return Communicator::JoinedWorld().Size(); }

bool IsCollective(const Any &param) { return RanksOf(param).has_value(); }

bool NamesCollective(std::string_view opName)
{
    const Operation *operation = AutoGen::GetOpByName(opName);
    return operation != nullptr && IsCollective(Any(*operation->GetSpec().param));
}

void FitToJob(Case &described)
{
    const Result<Operation *> operation = FindOperation(described.opName);
    if (!operation.Ok()) {
        return;
    }
    Any param = described.param.Type() != nullptr ? described.param : Any(*(*operation)->GetSpec().param);
    const std::optional<int64_t> ranks = RanksOf(param);
    if (ranks && Communicator::World().Ok() && *ranks == 1 && param.SetField("ranks", JobSize()).Ok()) {
        described.param = param;
    }
}

Result<std::vector<OwnedTensor>> MaterializeOwnInputs(const Case &described)
{
    if (!IsCollective(described.param)) {
        return MaterializeInputs(described);
    }
    Case own = described;
    own.seed = static_cast<int64_t>(static_cast<uint64_t>(own.seed) + JobRank());
    return MaterializeInputs(own);
}

CaseResult OnEveryRank(FunctionRef<CaseResult()> runCase)
{
    if (JobSize() == 1) {
        return runCase();
    }
    Lockstep lockstep;
    runningCase = &lockstep;
    const auto leave = [](Lockstep *) { runningCase = nullptr; };
    const std::unique_ptr<Lockstep, decltype(leave)> scope(&lockstep);
    CaseResult result = runCase();
    if (lockstep.hasLaunched && result.cause.Code() == ErrorCode::DEVICE_ERROR) {
        std::fputs(StrCat("mki: rank ", JobRank(), ": ", result.cause.Message(), "\n").c_str(), stderr);
        std::exit(EXIT_FAILURE);
    }
    const Status failure = Meet(StrCat("the outcome ", result.status), result.IsBad() ? result.cause : Status());
    if (!failure.Ok()) {
        result.status = failure.Code() == ErrorCode::CHECK_FAILED ? CaseStatus::FAIL : CaseStatus::ERROR;
        result.cause = failure;
    }
    return result;
}

Result<Communicator *> JoinRanks(const Operation &operation, const LaunchParam &launch)
{
    if (!IsCollective(launch.GetParam())) {
        return nullptr;
    }
    MKI_RETURN_IF_ERROR(Meet("a launch"));
    MKI_ASSIGN_OR_RETURN(const Communicator *host, Communicator::World());
    MKI_RETURN_IF_ERROR(host->Verify(operation, launch));
    if (runningCase != nullptr) {
        runningCase->hasLaunched = true;
    }
    return Communicator::World(launch.GetTarget().device);
}

Result<std::vector<HostTensor>> FromEveryRank(const Tensor &own, int64_t ranks)
{
    MKI_ASSIGN_OR_RETURN(const HostTensor packed, RowMajor(own));
    if (ranks == 1) {
        return std::vector{packed};
    }
    MKI_RETURN_IF_ERROR(Meet(StrCat("a golden over ", own.desc.dtype, own.desc.dims)));
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    MKI_ASSIGN_OR_RETURN(const std::vector<std::string> all,
                         world->GatherText({static_cast<const char *>(packed.data), packed.desc.ByteSize()}));
    std::vector<HostTensor> tensors;
    for (const std::string &bytes : all) {
        MKI_ASSIGN_OR_RETURN(tensors.emplace_back(), HostTensor::Allocate(packed.desc));
        std::ranges::copy(bytes, static_cast<char *>(tensors.back().data));
    }
    return tensors;
}

Result<double> LargestOfRanks(const Communicator &communicator, double own)
{
    MKI_ASSIGN_OR_RETURN(const std::vector<std::string> all,
                         communicator.GatherText({reinterpret_cast<const char *>(&own), sizeof(own)}));
    for (const std::string &bytes : all) {
        double other = 0;
        std::memcpy(&other, bytes.data(), sizeof(other));
        own = std::max(own, other);
    }
    return own;
}

} // namespace Mki::Test
