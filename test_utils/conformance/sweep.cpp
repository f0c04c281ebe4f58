#include "test_utils/sweep.h"

#include <algorithm>

#include "mki/utils/hash.h"
#include "test_utils/conformance/twists.h"
#include "test_utils/harness/ranks.h"

namespace Mki::Test {
namespace {

enum class Size : uint8_t { EMPTY, SMALL, MEDIUM, LARGE, REAL };

// A kind of case that every round has. Beside its own twists, it sometimes gets others at random.
struct Scenario {
    const char *name = "";
    Size size = Size::SMALL;
    Twists twists = {};
    Promises rerunsFor = {};
};

// Simple ones first, so that the failure that is reported is easy to read.
constexpr Scenario kScenarios[] = {
    {"small", Size::SMALL},
    {"empty", Size::EMPTY},
    {"misaligned", Size::SMALL, {.misalignment = true}},
    {"strided", Size::SMALL, {.strides = true}},
    {"in place", Size::SMALL, {.inPlace = true}},
    {"special values", Size::SMALL, {.specials = true}},
    {"small batch", Size::SMALL, {}, Promise::BATCH_INVARIANT},
    {"medium", Size::MEDIUM, {}, {Promise::REPEATABLE, Promise::BATCH_INVARIANT}},
    {"medium and strided", Size::MEDIUM, {.strides = true}},
    {"medium with special values", Size::MEDIUM, {.specials = true}},
    {"larger than the cache", Size::MEDIUM, {.misalignment = true, .smallCache = true}},
    {"tiled", Size::MEDIUM, {.tile = true}},
    {"large", Size::LARGE, {}, {Promise::REPEATABLE, Promise::BATCH_INVARIANT}},
};

constexpr Scenario kOfAModel = {"a model's size", Size::REAL};

constexpr int64_t kAttempts = 240;
// A kernel that refuses this often may be one for long rows, so from then on samples grow.
constexpr int64_t kRefusalsBeforeGrowth = 80;
constexpr int64_t kRefusalsPerDoubling = 8;
constexpr int64_t kMaxElements = int64_t{1} << 19;
constexpr int64_t kLargeOnCpu = 40'000; // enough for three tasks
constexpr int64_t kLargeOnGpu = 16'000;

// An operation with few kernel entries gets more rounds, since each entry covers more dtypes, parameters and
// algorithms.
int64_t RoundsFor(const Operation &operation, const Target &target)
{
    const int64_t rows = std::ranges::count_if(
        operation.GetSpec().kernels, [&](const KernelRow &row) { return row.On(target.device.kind) != nullptr; });
    const int64_t rounds = std::clamp<int64_t>(160 / std::max<int64_t>(rows, 1), 2, 16);
    return target.IsCpu() ? rounds : rounds / 2;
}

int64_t CountElements(const LaunchParam &call)
{
    int64_t most = 0;
    for (const std::span<const Tensor> tensors :
         {std::span<const Tensor>(call.GetInTensors()), std::span<const Tensor>(call.GetOutTensors())}) {
        for (const Tensor &tensor : tensors) {
            most = std::max(most, tensor.desc.IsPresent() ? tensor.Numel() : 0);
        }
    }
    return most;
}

class RowSweep {
public:
    RowSweep(const Operation &operation, const KernelRow &row, const SweepOptions &options, SampleGenerator draw)
        : operation_(operation), row_(row), options_(options), draw_(draw),
          generator_(
              HashText(HashText(HashWord(0, static_cast<uint64_t>(options.seed)), operation.GetName()), row.name))
    {
    }

    SweepResult Run()
    {
        // An entry that takes only large calls gets fewer of them.
        const int64_t rounds = RoundsFor(operation_, options_.target) * options_.effort;
        const int64_t budget = rounds * 8 * Large() * Growth();
        for (int64_t round = 0; round < rounds && elements_ < budget; ++round) {
            for (const Scenario &scenario : kScenarios) {
                if (scenario.twists.inPlace && !CanWorkInPlace()) {
                    continue;
                }
                if (std::optional<Drawn> drawn = Draw(scenario); drawn && !Passes(*drawn)) {
                    return result_;
                }
            }
        }
        for (int64_t round = 0; options_.realSizes && round < rounds; ++round) {
            if (std::optional<Drawn> drawn = Draw(kOfAModel); drawn && !Passes(*drawn)) {
                return result_;
            }
        }
        if (!isExercised_) {
            result_.status = isOptional_ ? CaseStatus::SKIP : CaseStatus::FAIL;
            result_.cause = isOptional_ ? refusal_
                                        : Fail(ErrorCode::CHECK_FAILED, "no sample exercised it; ",
                                               refusal_.Ok() ? "all were empty or gave errors" : refusal_.Message());
        }
        return result_;
    }

private:
    struct Drawn {
        Case described;
        ErrorCode dataError = ErrorCode::OK;
        Promises reliesOn = {};
        int64_t elements = 0;
    };

    bool Makes(Promise promise) const { return row_.family->promises.Include(promise); }
    bool CanWorkInPlace() const { return Makes(Promise::IN_PLACE) && !operation_.GetSpec().inPlace.empty(); }
    int64_t Large() const { return options_.target.IsCpu() ? kLargeOnCpu : kLargeOnGpu; }
    int64_t Growth() const { return std::min<int64_t>(options_.effort, 8); }
    int64_t Below(int64_t count) { return static_cast<int64_t>(generator_() % static_cast<uint64_t>(count)); }

    int64_t DrawElements(Size size)
    {
        switch (size) {
        case Size::EMPTY: return 0;
        case Size::SMALL: return 1 + Below(int64_t{8} << Below(7));
        case Size::MEDIUM: return 1100 + Below(int64_t{1024} << Below(3));
        case Size::REAL: return kMaxElements;
        default: return Large() * (1 + Below(Growth()));
        }
    }

    // Returns the call if the entry accepts it.
    Result<LaunchParam> Offer(const Case &described) const
    {
        MKI_ASSIGN_OR_RETURN(LaunchParam call, DescribeCall(described, options_.target));
        MKI_RETURN_IF_ERROR(Kernel(operation_, row_).CheckSupport(call));
        return call;
    }

    Case ToCase(const Scenario &scenario, const Sample &sample)
    {
        Case described = {.name = StrCat(row_.name, ": ", scenario.name),
                          .opName = std::string(operation_.GetName()),
                          .param = sample.param,
                          .seed = Below(1'000'000),
                          .kernel = row_.name};
        for (const SampleInput &input : sample.inputs) {
            described.inTensors.push_back(input.spec);
        }
        if (options_.target.IsCpu()) {
            described.threads = static_cast<int32_t>(1 + Below(3));
        }
        return described;
    }

    Twists DrawTwists(const Scenario &scenario)
    {
        const bool isMixed = result_.cases >= std::ssize(kScenarios) / 2;
        const auto also = [&](bool isAsked) { return isAsked || (isMixed && Below(4) == 0); };
        const Twists &asked = scenario.twists;
        return {.strides = also(asked.strides),
                .misalignment = also(asked.misalignment),
                .inPlace = also(asked.inPlace) && CanWorkInPlace(),
                .specials = asked.specials,
                .smallCache = also(asked.smallCache) && scenario.size >= Size::MEDIUM,
                .tile = asked.tile || (scenario.size < Size::LARGE && also(false))};
    }

    void RequireReruns(const Scenario &scenario, const Sample &sample, const LaunchParam &call, Case &described) const
    {
        if (scenario.rerunsFor.Include(Promise::REPEATABLE) && Makes(Promise::REPEATABLE)) {
            described.require = Promise::REPEATABLE;
        }
        if (scenario.rerunsFor.Include(Promise::BATCH_INVARIANT) && Makes(Promise::BATCH_INVARIANT)) {
            if (const Result<int64_t> size = sample.batch.SizeIn(call); size.Ok() && *size > 1) {
                described.require = {described.require, Promise::BATCH_INVARIANT};
                described.batchAxes = sample.batch;
            }
        }
    }

    // Whether the entry accepts the contiguous sample, and refuses the same sample with strides.
    bool BreaksStridedPromise(const Case &plain, const Case &twisted) const
    {
        Case rowMajor = twisted;
        rowMajor.inTensors = plain.inTensors;
        rowMajor.outStrides.clear();
        return Makes(Promise::STRIDED) && Offer(rowMajor).Ok();
    }

    Result<Drawn> Attempt(const Scenario &scenario, const SampleSource::Request &request)
    {
        SampleSource source(request, generator_);
        const Sample sample = draw_(source);
        isOptional_ = isOptional_ || sample.isRowOptional;
        const Case plain = ToCase(scenario, sample);
        MKI_ASSIGN_OR_RETURN(const LaunchParam call, DescribeCall(plain, options_.target));

        Drawn drawn = {plain, sample.dataError, {}, CountElements(call)};
        Case &described = drawn.described;
        RequireReruns(scenario, sample, call, described);
        const Twists applied = ApplyTwists(DrawTwists(scenario), sample, operation_, call, source, described);
        if (const Status refusal = Offer(described).GetStatus(); !refusal.Ok()) {
            if (!applied.strides || !BreaksStridedPromise(plain, described)) {
                return refusal;
            }
            described.require = {described.require, Promise::STRIDED};
        }
        const bool lacksBatch = scenario.rerunsFor == Promise::BATCH_INVARIANT && Makes(Promise::BATCH_INVARIANT) &&
                                described.batchAxes.inputs.empty();
        if ((scenario.twists.strides && !applied.strides) || (scenario.twists.inPlace && !applied.inPlace) ||
            lacksBatch) {
            return Fail(ErrorCode::NOT_FOUND, "no sample fits the scenario");
        }
        drawn.reliesOn = {described.require, applied.strides && Makes(Promise::STRIDED) ? Promise::STRIDED : Promises(),
                          applied.inPlace ? Promise::IN_PLACE : Promises()};
        return drawn;
    }

    std::optional<Drawn> Draw(const Scenario &scenario)
    {
        int64_t refusals = 0;
        for (int64_t attempt = 0; attempt < kAttempts; ++attempt) {
            const int64_t growth = int64_t{1}
                                   << (std::max<int64_t>(refusals - kRefusalsBeforeGrowth, 0) / kRefusalsPerDoubling);
            // The entry may not take the dtype or rank that is due, so every sixth attempt moves on to the next.
            const auto turn = static_cast<uint64_t>(result_.cases + (attempt / 6));
            Result<Drawn> drawn =
                Attempt(scenario, {&row_, options_.target, std::min(DrawElements(scenario.size) * growth, kMaxElements),
                                   turn, scenario.size == Size::REAL});
            if (drawn.Ok()) {
                return std::move(*drawn);
            }
            const bool isRefusal = drawn.GetStatus().Code() == ErrorCode::UNSUPPORTED;
            refusals += isRefusal ? 1 : 0;
            if (isRefusal || (refusal_.Ok() && drawn.GetStatus().Code() != ErrorCode::NOT_FOUND)) {
                refusal_ = drawn.GetStatus();
            }
        }
        return std::nullopt;
    }

    CaseResult RunOne(const Case &described) const
    {
        if (options_.onCase) {
            options_.onCase(described);
        }
        return OnEveryRank([&] { return RunCase(described, options_.target, options_.against); });
    }

    bool Passes(Drawn &drawn)
    {
        Case &described = drawn.described;
        CaseResult run = RunOne(described);
        if (run.status == CaseStatus::ERROR && run.cause.Code() == drawn.dataError && !run.outputs.empty()) {
            described.expectError = drawn.dataError;
            run = RunOne(described);
        }
        ++result_.cases;
        elements_ += drawn.elements;
        if (run.status != CaseStatus::PASS) {
            const bool isRefused = described.require.Include(Promise::STRIDED);
            result_.status = run.status == CaseStatus::SKIP ? CaseStatus::ERROR : CaseStatus::FAIL;
            result_.cause = isRefused ? run.cause.At("strided is broken") : run.cause;
            result_.failure = std::move(described);
            return false;
        }
        const auto hasElements = [](const Tensor &output) { return output.Numel() != 0; };
        if (!described.expectError && std::ranges::any_of(run.outputs, hasElements)) {
            isExercised_ = true;
            result_.tested = {result_.tested, drawn.reliesOn};
        }
        return true;
    }

    const Operation &operation_;
    const KernelRow &row_;
    const SweepOptions &options_;
    SampleGenerator draw_;
    std::mt19937_64 generator_;
    SweepResult result_;
    Status refusal_; // the last one, or else why a sample was invalid
    int64_t elements_ = 0;
    bool isExercised_ = false;
    bool isOptional_ = false;
};

} // namespace

SweepResult SweepRow(const Operation &operation, const KernelRow &row, const SweepOptions &options)
{
    if (options.effort < 1 || options.effort > SweepOptions::kMaxEffort) {
        return {CaseStatus::ERROR,
                InvalidArgument("the effort is ", options.effort, ", outside 1..", SweepOptions::kMaxEffort)};
    }
    const DeviceKind device = options.target.device.kind;
    if (row.On(device) == nullptr) {
        return {CaseStatus::SKIP, Fail(ErrorCode::UNSUPPORTED, "it has no ", device, " implementation in this build")};
    }
    SampleGenerator draw = FindSamples(row.name);
    draw = draw != nullptr ? draw : FindSamples(operation.GetName());
    if (draw == nullptr) {
        return {CaseStatus::FAIL, Fail(ErrorCode::CHECK_FAILED, "no sample exercised it; ", operation.GetName(),
                                       " has no sample generator")};
    }
    return RowSweep(operation, row, options, draw).Run();
}

} // namespace Mki::Test
