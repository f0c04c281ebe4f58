#include "op_desc/recording/recorder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "asdops/registry.h"
#include "mki/utils/log/log.h"
#include "mki/version.h"
#include "op_desc/files.h"
#include "op_desc/recording/captured_call.h"
#include "op_desc/tuning.h"

namespace Mki::Detail {

/// From better to worse.
enum class Nonfinite : uint8_t { NONE, INFINITE, NOT_A_NUMBER };

namespace {

using Call = CallRecorder::Call;

constexpr int64_t kMaxFiles = 10'000;

Capture UnlessPrivate(const RecordOptions &options, Capture wanted)
{
    return options.savesFloats == true ? wanted : Capture::INDICES;
}

// Equal for the calls that make the same case but for its elements, in any process.
uint64_t KeyOf(const Call &call)
{
    uint64_t key =
        HashBits(HashText(call.launch.PlanHash(), call.operation.GetName()), call.launch.GetTarget().device.kind);
    for (const Tensor &input : call.launch.GetInTensors()) {
        key = HashBits(HashBits(key, input.desc.format), input.desc.groupSize);
    }
    for (const auto &[output, input] : InPlacePairs(call.launch)) {
        key = HashWord(HashWord(key, output + 1), input);
    }
    return key;
}

uint64_t KeyOf(const Call &call, const Status &error) { return HashBits(KeyOf(call), error.Code()); }

std::string StemOf(const Call &call, uint64_t key)
{
    std::array<char, 16> digits = {};
    const char *end = std::to_chars(digits.begin(), digits.end(), key, 16).ptr;
    return StrCat(call.operation.GetName(), "-", std::string_view(digits.data(), end));
}

// An offending call is evidence, so it replaces no earlier one.
std::string OffenderStemOf(const Call &call)
{
    return StrCat(call.kernel != nullptr ? StrCat("call-", call.number) : "refused", "-", call.operation.GetName(), "-",
                  UniqueName());
}

Json::Object Describe(const Call &call, const Status &error)
{
    const Target &target = call.launch.GetTarget();
    const Hardware hardware = Hardware::Of(target);
    Json::Object seen = {
        {"version", Version()},
        {"device", ToString(target.device)},
        {"hardware", ToString(hardware)},
        {"instructionSet", target.IsCpu() ? hardware.instructionSet : StrCat("sm_", target.computeCapability)}};
    if (call.kernel != nullptr) {
        seen.push_back({"call", call.number});
        seen.push_back({"kernel", call.kernel->GetName()});
        if (const Dims &tile = call.kernel->GetKernelInfo().GetTile(); !tile.empty()) {
            seen.push_back({"tile", JsonArrayOf(tile)});
        }
    }
    if (!error.Ok()) {
        seen.push_back({"errorKind", ToString(error.Code())});
        seen.push_back({"message", error.Message()});
    }
    return seen;
}

Nonfinite WorstIn(const Tensor &tensor, const ElementReader &reader)
{
    if (!kAnyFloatDtypes.Contains(tensor.desc.dtype) || tensor.desc.IsPacked()) {
        return Nonfinite::NONE;
    }
    const Result<Survey> survey = reader.SurveyFloats(tensor);
    if (survey.Ok() && survey->hasNan) {
        return Nonfinite::NOT_A_NUMBER;
    }
    return survey.Ok() && survey->hasInfinity ? Nonfinite::INFINITE : Nonfinite::NONE;
}

// Paged caches are left out here and below, since their unused slots may hold anything.
Nonfinite WorstInInputs(const Call &call, bool ofOverwritten)
{
    const PagedCache *paged = call.operation.GetSpec().pagedCache;
    Nonfinite worst = Nonfinite::NONE;
    for (size_t i = 0; i < call.launch.GetInTensorCount(); ++i) {
        const bool isOverwritten = IsOverwritten(call.launch, call.launch.GetInTensor(i));
        if (isOverwritten == ofOverwritten && (paged == nullptr || std::ranges::count(paged->caches, i) == 0)) {
            worst = std::max(worst, WorstIn(call.launch.GetInTensor(i), {call.launch, call.run}));
        }
    }
    return worst;
}

Nonfinite WorstInOutputs(const Call &call)
{
    Nonfinite worst = Nonfinite::NONE;
    if (const PagedCache *paged = call.operation.GetSpec().pagedCache; paged == nullptr || !paged->areOutputs) {
        for (const Tensor &output : call.launch.GetOutTensors()) {
            worst = std::max(worst, WorstIn(output, {call.launch, call.run}));
        }
    }
    return worst;
}

// Returns the launch's own status, and sets `error` to that or to what a GPU then found in the call's data.
Status LaunchAndWait(const Call &call, LaunchFunction start, Status &error)
{
    const ElementReader reader(call.launch, call.run);
    const bool hadError = !reader.PendingError().Ok();
    const Status status = start();
    error = status.Ok() && !hadError ? reader.PendingError() : status;
    return status;
}

} // namespace

Result<std::shared_ptr<CallRecorder>> CallRecorder::Open(RecordOptions options, ForkSafeMutex &mutex)
{
    if (options.when == RecordWhen::CALL && options.call < 1) {
        return InvalidArgument("the call to record is ", options.call, ", needs 1 or more");
    }
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::absolute(options.folder, error); // the host may move away
    if (!error && std::filesystem::create_directories(folder, error)) { // its files are private from their start
        std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
    }
    if (error) {
        return InvalidArgument("cannot create the folder \"", options.folder.string(), "\": ", error.message());
    }
    options.folder = folder;
    options.savesFloats = options.savesFloats.value_or(options.when != RecordWhen::ALWAYS);
    return std::make_shared<CallRecorder>(std::move(options), mutex);
}

Status CallRecorder::Launch(const Call &call, LaunchFunction start)
{
    const bool isPassedOver = options_.when == RecordWhen::CALL && call.number != options_.call;
    if (isPassedOver || files_ > kMaxFiles || AutoGen::GetOpByName(call.operation.GetName()) == nullptr) {
        return start();
    }
    return options_.when == RecordWhen::ALWAYS ? SaveIfNew(call, start) : SaveIfOffending(call, start);
}

void CallRecorder::Refuse(const Call &call, const Status &refusal)
{
    if (options_.when == RecordWhen::ON_ERROR && Remember(KeyOf(call, refusal))) {
        CapturedCall captured(call.operation, call.launch, call.run, UnlessPrivate(options_, Capture::INPUTS));
        FitToCap(captured, true);
        captured.TakeInputs();
        Save(captured, call, OffenderStemOf(call), refusal);
    }
}

Status CallRecorder::SaveIfNew(const Call &call, LaunchFunction start)
{
    // What a graph's capture left incomplete gets another chance when the call is made outside one.
    const uint64_t key = HashBits(KeyOf(call), options_.savesFloats == true);
    const uint64_t attempt = HashBits(key, ElementReader(call.launch, call.run).CheckAccess().Ok());
    if (Knows(attempt)) {
        return start();
    }
    const std::string stem = StemOf(call, key);
    const std::string incompleteStem = stem + "-incomplete";
    if (std::error_code ignored; std::filesystem::exists(options_.folder / (stem + ".json"), ignored)) {
        Remember(attempt);
        return start();
    }
    CapturedCall captured(call.operation, call.launch, call.run, UnlessPrivate(options_, Capture::INPUTS));
    FitToCap(captured, false);
    captured.TakeInputs();
    Status error;
    const Status status = LaunchAndWait(call, start, error);
    if (error.Ok() && Remember(attempt)) {
        FitToCap(captured, true);
        Save(captured, call, captured.IsComplete() ? stem : incompleteStem, error);
        if (std::error_code ignored; captured.IsComplete()) {
            std::filesystem::remove(options_.folder / (incompleteStem + ".json"), ignored);
        }
    }
    return status;
}

Status CallRecorder::SaveIfOffending(const Call &call, LaunchFunction start)
{
    const RecordWhen when = options_.when;
    if (const Status access = ElementReader(call.launch, call.run).CheckAccess(); !access.Ok()) {
        WarnOnce("the data of some calls cannot be watched", access.Message());
    }
    // Most calls are innocent, so only what the launch destroys is copied beforehand.
    std::optional<CapturedCall> captured;
    const auto capture = [&] {
        captured.emplace(call.operation, call.launch, call.run, UnlessPrivate(options_, Capture::INPUTS_AND_OUTPUTS));
    };
    if (when == RecordWhen::CALL || !InPlacePairs(call.launch).empty()) {
        capture();
        FitToCap(*captured, false);
        when == RecordWhen::CALL ? captured->TakeInputs() : captured->TakeOverwrittenInputs();
    }
    const Nonfinite inOverwritten = when == RecordWhen::NONFINITE ? WorstInInputs(call, true) : Nonfinite::NONE;
    Status error;
    const Status status = LaunchAndWait(call, start, error);

    if (when == RecordWhen::CALL || (when == RecordWhen::ON_ERROR && !error.Ok() && Remember(KeyOf(call, error))) ||
        (when == RecordWhen::NONFINITE && error.Ok() && IsNewNonfinite(call, inOverwritten))) {
        if (!captured) {
            capture();
        }
        FitToCap(*captured, true);
        captured->TakeInputs();
        captured->TakeOutputs();
        Save(*captured, call, OffenderStemOf(call), error);
    }
    return status;
}

// After the first, calls that only pass on what they were given would bury those that matter.
bool CallRecorder::IsNewNonfinite(const Call &call, Nonfinite inOverwritten)
{
    const Nonfinite made = WorstInOutputs(call);
    const uint64_t key = HashBits(KeyOf(call), made);
    if (made == Nonfinite::NONE || Knows(key)) {
        return false;
    }
    const bool isFirst = !hasSeenNonfinite_.exchange(true);
    return (isFirst || made > std::max(inOverwritten, WorstInInputs(call, false))) && Remember(key);
}

void CallRecorder::FitToCap(CapturedCall &captured, bool spends)
{
    const uint64_t bytes = captured.DataBytes();
    const std::scoped_lock lock(mutex_);
    if (const uint64_t left = options_.maxBytes - spentBytes_; bytes > left) {
        captured.LeaveOutData(StrCat("its tensors take ", bytes, " bytes, and ", left, " were left under the cap of ",
                                     options_.maxBytes, " (MKI_RECORD_MAX_BYTES)"));
    } else if (spends) {
        spentBytes_ += bytes;
    }
}

void CallRecorder::Save(CapturedCall &captured, const Call &call, const std::string &stem, const Status &error)
{
    if (++files_ > kMaxFiles) {
        WarnOnce(StrCat("the recording ends at its limit of ", kMaxFiles, " cases"));
    } else if (const Status status = captured.Save(options_.folder, stem, Describe(call, error)); !status.Ok()) {
        WarnOnce(StrCat("some calls could not be recorded in ", options_.folder.string()), status.Message());
    } else if (options_.when != RecordWhen::ALWAYS) {
        MKI_LOG(WARN) << "recorded " << (options_.folder / stem).string() << ".json"
                      << (captured.IsComplete() ? "" : ", which is incomplete");
    } else if (!captured.IsComplete()) {
        WarnOnce("some recorded calls are incomplete; their files say why");
    }
}

bool CallRecorder::Remember(uint64_t key)
{
    const std::scoped_lock lock(mutex_);
    return known_.insert(key).second;
}

bool CallRecorder::Knows(uint64_t key)
{
    const std::scoped_lock lock(mutex_);
    return known_.contains(key);
}

void CallRecorder::WarnOnce(std::string_view text, std::string_view cause)
{
    if (Remember(HashText(0, text))) {
        MKI_LOG(WARN) << text << (cause.empty() ? "" : ": ") << cause;
    }
}

} // namespace Mki::Detail
