#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "asdops/registry.h"
#include "op_desc/case.h"
#include "op_desc/cases/program_reader.h"
#include "op_desc/cases/tensor_reader.h"
#include "op_desc/files.h"

namespace Mki {
namespace {

namespace Fs = std::filesystem;

constexpr size_t kMaxCasesPerFile = 100'000;
constexpr size_t kMaxTensorsPerList = 4096;

// The case that is being read, and what its keys need to know.
struct Reading {
    Case &described;
    const Fs::path &folder;
    CaseUse use;
};

template <std::string Case::*Member> Status ReadText(const JsonCursor &value, const Reading &reading)
{
    MKI_ASSIGN_OR_RETURN(reading.described.*Member, value.ReadText());
    return {};
}

template <std::optional<double> Case::*Member> Status ReadRatio(const JsonCursor &value, const Reading &reading)
{
    MKI_ASSIGN_OR_RETURN(const Scalar number, value.ReadNumber());
    const double ratio = std::visit([](auto held) { return static_cast<double>(held); }, number.Value());
    if (!std::isfinite(ratio) || ratio < 0) {
        return value.Needs("a finite number that is not negative");
    }
    reading.described.*Member = ratio;
    return {};
}

Status ReadExpectError(const JsonCursor &value, const Reading &reading)
{
    std::vector<Enumerator> kinds;
    std::ranges::copy_if(MkiEnumerators(ErrorCode()), std::back_inserter(kinds), [](const Enumerator &entry) {
        const auto code = static_cast<ErrorCode>(entry.value);
        return code != ErrorCode::OK && code != ErrorCode::CHECK_FAILED; // no call gives these
    });
    MKI_ASSIGN_OR_RETURN(const int64_t code, value.ReadEnumerator(kinds));
    reading.described.expectError = static_cast<ErrorCode>(code);
    return {};
}

Status ReadOpName(const JsonCursor &value, const Reading &reading)
{
    Case &described = reading.described;
    MKI_ASSIGN_OR_RETURN(described.opName, value.ReadText());
    const Result<Operation *> operation = FindOperation(described.opName);
    if (!operation.Ok()) {
        return described.expectError == ErrorCode::NOT_FOUND ? Status() : value.Locate(operation.GetStatus());
    }
    described.opName = (*operation)->GetName();
    described.param = Any(*(*operation)->GetSpec().param);
    return {};
}

Status ReadSpecificParam(const JsonCursor &value, const Reading &reading)
{
    Any &param = reading.described.param;
    return param.Type() != nullptr ? value.ReadParam(param) : Status();
}

Status AppendTensor(const JsonCursor &tensor, const Reading &reading, bool isInput)
{
    std::vector<TensorSpec> &tensors = isInput ? reading.described.inTensors : reading.described.outTensors;
    if (tensors.size() == kMaxTensorsPerList) {
        return tensor.Locate(Fail(ErrorCode::RESOURCE_EXHAUSTED, "the limit is ", kMaxTensorsPerList, " tensors"));
    }
    TensorSpec &spec = tensors.emplace_back();
    if (isInput && tensor.Get().IsNull()) {
        return {};
    }
    MKI_ASSIGN_OR_RETURN(spec, Detail::ReadTensorSpec(tensor, reading.folder));
    // A call that is refused for its descriptors never gets to its elements.
    const bool needsElements =
        reading.use == CaseUse::RUN && !reading.described.expectError && reading.described.incomplete.empty();
    return Detail::CheckSource(tensor, spec, isInput, needsElements);
}

Status ReadInTensors(const JsonCursor &value, const Reading &reading)
{
    return value.ForEach([&](const JsonCursor &tensor) { return AppendTensor(tensor, reading, true); });
}

Status ReadOutTensors(const JsonCursor &value, const Reading &reading)
{
    if (reading.described.expectError) {
        return value.Refuse(R"(a case with "expectError" has no outputs to expect)");
    }
    MKI_RETURN_IF_ERROR(value.ForEach([&](const JsonCursor &tensor) { return AppendTensor(tensor, reading, false); }));
    return reading.described.outTensors.empty() ? value.Refuse("it is empty; leave it out to check against the golden")
                                                : Status();
}

Status ReadSeed(const JsonCursor &value, const Reading &reading)
{
    MKI_ASSIGN_OR_RETURN(reading.described.seed, value.ReadInteger());
    return {};
}

Status ReadThreads(const JsonCursor &value, const Reading &reading)
{
    MKI_ASSIGN_OR_RETURN(const int64_t threads, value.ReadInteger(1, Target::kMaxWorkers));
    reading.described.threads = static_cast<int32_t>(threads);
    return {};
}

Status ReadTile(const JsonCursor &value, const Reading &reading)
{
    MKI_ASSIGN_OR_RETURN(reading.described.tile, value.ReadIntegers());
    return {};
}

Status ReadRecorded(const JsonCursor &value, const Reading &reading)
{
    reading.described.recorded = value.Get();
    return value.Get().GetIf<Json::Object>() != nullptr ? Status() : value.Needs("an object");
}

Status ReadRequire(const JsonCursor &value, const Reading &reading)
{
    MKI_ASSIGN_OR_RETURN(reading.described.require, value.ReadPromises());
    return {};
}

Status ReadInPlace(const JsonCursor &value, const Reading &reading)
{
    auto &pairs = reading.described.inPlace;
    return value.ForEach([&](const JsonCursor &entry) {
        MKI_ASSIGN_OR_RETURN(const auto pair, entry.ReadPair("[output, input]"));
        MKI_ASSIGN_OR_RETURN(const size_t output, pair.first.ReadInteger(0, kMaxTensorsPerList - 1));
        MKI_ASSIGN_OR_RETURN(const size_t input, pair.second.ReadInteger(0, kMaxTensorsPerList - 1));
        if (std::ranges::find(pairs, output, &std::pair<size_t, size_t>::first) != pairs.end()) {
            return entry.Refuse("output ", output, " is repeated");
        }
        pairs.emplace_back(output, input);
        return Status();
    });
}

Status ReadOutStrides(const JsonCursor &value, const Reading &reading)
{
    return value.ForEach([&](const JsonCursor &entry) {
        MKI_ASSIGN_OR_RETURN(reading.described.outStrides.emplace_back(),
                             entry.Get().IsNull() ? Dims() : entry.ReadIntegers());
        return Status();
    });
}

Status ReadOutOffset(const JsonCursor &value, const Reading &reading)
{
    MKI_ASSIGN_OR_RETURN(reading.described.outOffset, value.ReadInteger(0, Buffer::kAlignment - 1));
    return {};
}

Status ReadCacheBytes(const JsonCursor &value, const Reading &reading)
{
    constexpr int64_t kLeast = 4096;
    MKI_ASSIGN_OR_RETURN(reading.described.cacheBytes, value.ReadInteger(kLeast));
    return {};
}

Status ReadBatchAxes(const JsonCursor &value, const Reading &reading)
{
    if (!reading.described.require.Include(Promise::BATCH_INVARIANT)) {
        return value.Refuse(R"(it needs "batchInvariant" in "require")");
    }
    BatchAxes &axes = reading.described.batchAxes;
    MKI_RETURN_IF_ERROR(value.CheckKeys(std::to_array<std::string_view>({"inputs", "output"})));
    MKI_ASSIGN_OR_RETURN(const JsonCursor output, value.Require("output"));
    MKI_ASSIGN_OR_RETURN(axes.output, output.ReadInteger(0, kMaxRank - 1));
    MKI_ASSIGN_OR_RETURN(const JsonCursor inputs, value.Require("inputs"));
    MKI_RETURN_IF_ERROR(inputs.ForEach([&](const JsonCursor &entry) {
        std::optional<size_t> &axis = axes.inputs.emplace_back();
        if (!entry.Get().IsNull()) {
            MKI_ASSIGN_OR_RETURN(axis, entry.ReadInteger(0, kMaxRank - 1));
        }
        return Status();
    }));
    return axes.inputs.empty() ? inputs.Needs("an axis or null for each input") : Status();
}

struct CaseKey {
    std::string_view name;
    Status (*read)(const JsonCursor &, const Reading &);
};

// They are read in this order, so a key may rely on those above it.
constexpr auto kCaseKeys = std::to_array<CaseKey>({
    {"name", ReadText<&Case::name>},
    {"note", ReadText<&Case::note>},
    {"incomplete", ReadText<&Case::incomplete>},
    {"expectError", ReadExpectError},
    {"opName", ReadOpName},
    {"specificParam", ReadSpecificParam},
    {"inTensors", ReadInTensors},
    {"outTensors", ReadOutTensors},
    {"atol", ReadRatio<&Case::atol>},
    {"rtol", ReadRatio<&Case::rtol>},
    {"seed", ReadSeed},
    {"kernel", ReadText<&Case::kernel>},
    {"tile", ReadTile},
    {"require", ReadRequire},
    {"inPlace", ReadInPlace},
    {"outStrides", ReadOutStrides},
    {"outOffset", ReadOutOffset},
    {"batchAxes", ReadBatchAxes},
    {"threads", ReadThreads},
    {"cacheBytes", ReadCacheBytes},
    {"minSpeedup", ReadRatio<&Case::minSpeedup>},
    {"recorded", ReadRecorded},
});

Status ReadCase(const JsonCursor &object, const Reading &reading)
{
    MKI_RETURN_IF_ERROR(object.CheckFormatVersion(kCaseFormatVersion));
    std::array<std::string_view, kCaseKeys.size() + 1> names = {"formatVersion"};
    std::ranges::transform(kCaseKeys, names.begin() + 1, &CaseKey::name);
    const bool isProgram = object.Find("nodes") || (object.Find("outputs") && !object.Find("opName"));
    MKI_RETURN_IF_ERROR(isProgram ? object.CheckKeys(Detail::kProgramKeys) : object.CheckKeys(names));
    MKI_RETURN_IF_ERROR(object.Require(isProgram ? "nodes" : "opName").GetStatus());
    for (const CaseKey &key : kCaseKeys) {
        if (const auto value = object.Find(key.name)) {
            MKI_RETURN_IF_ERROR(key.read(*value, reading));
        }
    }
    reading.described.origin = object.Place();
    return isProgram ? Detail::ReadProgram(object, reading.folder, reading.use, reading.described) : Status();
}

// `mki tune` and `MKI_TRACE` write theirs beside the cases as readily as anywhere.
bool IsTuningOrTrace(const Fs::path &file)
{
    const Result<std::string> text = ReadFile(file, kMaxJsonBytes);
    if (!text.Ok() ||
        (text->find("\"machines\"") == std::string::npos && text->find("\"traceEvents\"") == std::string::npos)) {
        return false;
    }
    const Result<JsonDocument> document = JsonDocument::ParseTyped(*text, "");
    return document.Ok() &&
           (document->Root().Find("machines") != nullptr || document->Root().Find("traceEvents") != nullptr);
}

// Hidden files and folders belong to editors and operating systems.
Result<std::vector<Fs::path>> ListFolder(const Fs::path &folder)
{
    std::vector<Fs::path> files;
    std::error_code error;
    std::error_code ignored;
    for (Fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        if (entry->path().filename().string().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (HasExtension(entry->path(), ".json") && !entry->is_directory(ignored) && !entry->is_other(ignored)) {
            files.push_back(entry->path());
        }
    }
    if (error) {
        return InvalidArgument(folder.string(), ": cannot list it: ", error.message());
    }
    std::erase_if(files, IsTuningOrTrace);
    if (files.empty()) {
        return Fail(ErrorCode::NOT_FOUND, folder.string(), ": the folder has no .json files with cases");
    }
    std::ranges::sort(files);
    return files;
}

} // namespace

Result<std::vector<Case>> ParseCases(std::string_view text, const Fs::path &path, CaseUse use)
{
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::ParseTyped(text, path.string()));
    const JsonCursor root(document);
    const Fs::path folder = path.parent_path();
    const auto *list = root.Get().GetIf<Json::Array>();
    if (list != nullptr && list->size() > kMaxCasesPerFile) {
        return root.Locate(Fail(ErrorCode::RESOURCE_EXHAUSTED, "the limit is ", kMaxCasesPerFile, " cases a file"));
    }
    std::vector<Case> cases;
    const auto append = [&](const JsonCursor &object) { return ReadCase(object, {cases.emplace_back(), folder, use}); };
    MKI_RETURN_IF_ERROR(list != nullptr ? root.ForEach(append) : append(root));
    return cases;
}

Result<std::vector<Fs::path>> ListCaseFiles(const Fs::path &path)
{
    std::error_code ignored;
    return Fs::is_directory(path, ignored) ? ListFolder(path) : std::vector{path};
}

Result<std::vector<Case>> ReadCases(const Fs::path &path, CaseUse use)
{
    MKI_ASSIGN_OR_RETURN(const std::vector<Fs::path> files, ListCaseFiles(path));
    std::vector<Case> all;
    for (const Fs::path &file : files) {
        MKI_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMaxJsonBytes));
        MKI_ASSIGN_OR_RETURN(std::vector<Case> cases, ParseCases(text, file, use));
        std::ranges::move(cases, std::back_inserter(all));
    }
    return all;
}

} // namespace Mki
