#include "tools/tune/tuner.h"

#include <algorithm>
#include <array>
#include <memory>

#include "asdops/registry.h"
#include "kernels/common/extents.h"
#include "mki/internal/hooks.h"
#include "op_desc/program_case.h"
#include "test_utils/case_runner.h"
#include "test_utils/harness/ranks.h"
#include "tools/bench/rotation.h"

namespace Mki::Tools {
namespace {

using AsdOps::CeilDiv;

struct Plan {
    std::vector<LaunchParam> launches; // of a `Rotation`, with the tile
    std::unique_ptr<Kernel> kernel;
};

// About `elements` of `dims`, with at most `columns` along the last axis.
Dims ShapeTile(const Dims &dims, int64_t elements, int64_t columns)
{
    Dims tile = dims;
    for (size_t axis = dims.size(); axis-- > 0;) {
        tile[axis] = std::min({dims[axis], elements, axis + 1 == dims.size() ? columns : elements});
        elements = CeilDiv(elements, tile[axis]);
    }
    return tile;
}

// The candidates are one tile for the whole output, an even share of the rows or columns for each worker, bands, and
// squares.
std::vector<Dims> TilesWorthTrying(const TensorDesc &output, const Target &target)
{
    const Dims &dims = output.dims;
    const int64_t count = output.Numel();
    if (dims.empty() || count == 0) {
        return {};
    }
    constexpr int64_t kSide = 64;
    constexpr int64_t kBand = 16384;
    return {dims, ShapeTile(dims, CeilDiv(count, target.workers), count),
            ShapeTile(dims, count, AsdOps::RoundUp(CeilDiv(dims.back(), target.workers), kSide)),
            ShapeTile(dims, kBand, count), ShapeTile(dims, kSide * kSide, kSide)};
}

// The default comes first.
Result<std::vector<Plan>> PlanContenders(const Operation &operation, const std::vector<LaunchParam> &launches)
{
    const LaunchParam &launch = launches[0];
    std::vector<Plan> plans(1);
    plans[0].launches = launches;
    MKI_ASSIGN_OR_RETURN(plans[0].kernel, operation.Plan(launch));
    const KernelRow &byDefault = plans[0].kernel->GetRow();
    std::vector<Dims> tiles = TilesWorthTrying(launch.GetOutDesc(0), launch.GetTarget());
    tiles.insert(tiles.begin(), Dims());
    for (const KernelRow &row : operation.GetSpec().kernels) {
        if (&row != &byDefault && !Detail::MayTuneKernel(launch.GetRequired())) {
            continue;
        }
        for (const Dims &tile : tiles) {
            Plan plan = {launches, std::make_unique<Kernel>(operation, row)};
            for (LaunchParam &each : plan.launches) {
                each.SetTile(tile);
            }
            const auto isSame = [&](const Plan &other) {
                return &other.kernel->GetRow() == &row &&
                       other.kernel->GetKernelInfo().GetTile() == plan.kernel->GetKernelInfo().GetTile();
            };
            if (plan.kernel->Init(plan.launches[0]).Ok() && std::ranges::none_of(plans, isSame)) {
                plans.push_back(std::move(plan));
            }
        }
    }
    return plans;
}

// A tile that spans all tokens is widened to the maximum token count that its record covers.
Dims TileForRange(Dims tile, const Dims &dims, const CallPattern &calls)
{
    for (size_t axis = 0; axis < tile.size(); ++axis) {
        if (tile[axis] == dims[axis] && dims[axis] >= calls.leastTokens && dims[axis] <= calls.mostTokens) {
            tile[axis] = calls.mostTokens;
        }
    }
    return tile;
}

int64_t InputBytes(const LaunchParam &launch)
{
    size_t bytes = 0;
    for (const Tensor &input : launch.GetInTensors()) {
        bytes += input.desc.IsPresent() ? input.desc.ByteSize() : 0;
    }
    return static_cast<int64_t>(bytes);
}

// The best of many timings is partly luck, so the winner has to beat the default again in a race of their own.
Status Race(const Test::LoadedCase &loaded, double seconds, TunedCall &tuned)
{
    MKI_ASSIGN_OR_RETURN(const Test::ResidentCall call,
                         Test::ResidentCall::Prepare(*loaded.operation, loaded.call, loaded.layout));
    Stream &stream = *call.GetRunInfo().stream;
    MKI_ASSIGN_OR_RETURN(const Rotation rotation,
                         Rotate(*loaded.operation, call.GetLaunch(), InputBytes(loaded.call), stream));
    MKI_ASSIGN_OR_RETURN(const std::vector<Plan> plans, PlanContenders(*loaded.operation, rotation.launches));
    if (plans.size() == 1) {
        tuned.cause = Fail(ErrorCode::UNSUPPORTED, "it has no other kernel or tile to try");
        return {};
    }
    size_t scratchBytes = 0;
    for (const Plan &plan : plans) {
        scratchBytes = std::max(scratchBytes, plan.kernel->GetKernelInfo().GetScratchBytes());
    }
    MKI_ASSIGN_OR_RETURN(const Buffer scratch, Buffer::Allocate(scratchBytes, loaded.call.GetTarget().device));
    const RunInfo run = {.stream = &stream, .scratch = {scratch.Data(), scratch.Size()}};
    RoundRobin turns(rotation.launches.size());
    std::vector<Batch> rivals;
    rivals.reserve(plans.size());
    for (const Plan &plan : plans) {
        rivals.push_back(OnDevice(stream, std::ssize(rotation.launches), [&plan, &run, &turns] {
            return plan.kernel->Run(plan.launches[turns.Next()], run);
        }));
    }
    MKI_ASSIGN_OR_RETURN(const std::vector<Samples> heats, TimeInTurns(rivals, seconds / 2));
    const auto speedup = [&heats](const Samples &samples) { return MedianRatio(heats[0], samples); };
    tuned.best = std::ranges::max_element(heats.begin() + 1, heats.end(), {}, speedup) - heats.begin();
    MKI_ASSIGN_OR_RETURN(const std::vector<Samples> last,
                         TimeInTurns(std::array{rivals[0], rivals[tuned.best], rivals[0]}, seconds / 2));

    for (size_t i = 0; i < plans.size(); ++i) {
        const Kernel &kernel = *plans[i].kernel;
        tuned.contenders.push_back(
            {kernel.GetName(),
             TileForRange(kernel.GetKernelInfo().GetTile(), loaded.call.GetOutDesc(0).dims, tuned.calls),
             Median(heats[i])});
    }
    tuned.contenders[0].microseconds = Median(last[0]);
    tuned.contenders[tuned.best].microseconds = Median(last[1]);
    tuned.gain = MeasureGain(last[0], last[2], last[1]);
    tuned.outcome = tuned.gain.BeatsNoise() ? TuneOutcome::TUNED : TuneOutcome::DEFAULT;
    return {};
}

// Checks the winner's results before it is kept.
Status CheckWinner(Case described, Test::LoadedCase &loaded, const Contender &winner)
{
    described.require = {};
    loaded.call.SetPin(winner.kernel);
    loaded.call.SetTile(winner.tile);
    const Test::CaseResult check = RunCase(described, loaded, Test::CheckAgainst::CPU);
    return check.IsBad() ? check.cause.At(StrCat(winner.kernel, " is quicker, but differs from the default"))
                         : Status();
}

std::string WhyNotToTime(const Case &described)
{
    if (described.expectError) {
        return "it expects an error";
    }
    if (Test::IsCollective(described.param)) {
        return "the ranks of a collective must all choose the same kernel";
    }
    if (!described.incomplete.empty()) {
        return "the recording is incomplete: " + described.incomplete;
    }
    return described.kernel.empty() && described.tile.empty() ? "" : "its own kernel or tile comes before any tuning";
}

Status TuneCall(const Case &described, const Target &target, double seconds, std::span<const TunedCall> earlier,
                TunedCall &tuned)
{
    if (const std::string reason = WhyNotToTime(described); !reason.empty()) {
        tuned.cause = Fail(ErrorCode::UNSUPPORTED, reason);
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const LaunchParam call, DescribeCall(described, target));
    tuned.calls = CallPattern::Around(*AutoGen::GetOpByName(described.opName), call);
    for (const TunedCall &other : earlier) {
        if (!other.contenders.empty() && other.calls == tuned.calls) {
            tuned.cause = Fail(ErrorCode::UNSUPPORTED, "\"", other.name, "\" stands for it");
            return {};
        }
    }
    MKI_ASSIGN_OR_RETURN(Test::LoadedCase loaded, Test::LoadCase(described, target));
    MKI_RETURN_IF_ERROR(Race(loaded, seconds, tuned));
    return tuned.outcome == TuneOutcome::TUNED ? CheckWinner(described, loaded, tuned.Chosen()) : Status();
}

} // namespace

std::string NameOf(TuneOutcome outcome)
{
    constexpr std::array kNames = {"tuned", "default", "skip", "error"};
    return kNames.at(static_cast<size_t>(outcome));
}

void TuneCase(const Case &described, const Target &target, double seconds, std::vector<TunedCall> &tuned)
{
    TunedCall call = {described.Label()};
    Status status;
    if (described.program == nullptr) {
        status = TuneCall(described, target, seconds, tuned, call);
    } else if (const Result<std::vector<Case>> nodes = CasesOfNodes(described, target); nodes.Ok()) {
        for (const Case &node : *nodes) {
            TuneCase(node, target, seconds, tuned);
        }
        return;
    } else {
        status = nodes.GetStatus();
    }
    if (!status.Ok()) {
        call.outcome = TuneOutcome::ERROR;
        call.cause = status;
    }
    tuned.push_back(std::move(call));
}

} // namespace Mki::Tools
