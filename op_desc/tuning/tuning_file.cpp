// A version of this format never changes. Whatever a later one adds, this file must go on reading all earlier ones.
#include <algorithm>
#include <functional>

#include "mki/version.h"
#include "op_desc/files.h"
#include "op_desc/json_cursor.h"
#include "op_desc/param_json.h"
#include "op_desc/tuning.h"

namespace Mki {
namespace {

constexpr std::string_view kTokensWord = "tokens";
constexpr std::string_view kAnyWord = "any";
constexpr Enumerator kDevices[] = {{"cpu", static_cast<int64_t>(DeviceKind::CPU)},
                                   {"cuda", static_cast<int64_t>(DeviceKind::CUDA)}};
constexpr auto kPackings = [] {
    std::array<Enumerator, kFormatInfos.size() - 1> packings = {};
    std::transform(kFormatInfos.begin() + 1, kFormatInfos.end(), packings.begin(),
                   [](const FormatInfo &info) { return Enumerator{info.name, info.format}; });
    return packings;
}();

Status CheckKeys(const JsonCursor &object, std::initializer_list<std::string_view> known)
{
    return object.CheckKeys(known);
}

Result<std::string> RequireText(const JsonCursor &object, std::string_view key)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor member, object.Require(key));
    return member.ReadText();
}

Result<int64_t> RequireCount(const JsonCursor &object, std::string_view key)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor member, object.Require(key));
    return member.ReadInteger(1);
}

Result<int64_t> RequireEnumerator(const JsonCursor &object, std::string_view key, std::span<const Enumerator> names)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor member, object.Require(key));
    return member.ReadEnumerator(names);
}

template <class T, class Read>
Status ReadList(const JsonCursor &object, std::string_view key, T &list, const Read &read)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor member, object.Require(key));
    return member.ForEach([&](const JsonCursor &element) {
        MKI_ASSIGN_OR_RETURN(auto value, read(element));
        list.push_back(std::move(value));
        return Status();
    });
}

Result<int64_t> ReadExtent(const JsonCursor &extent)
{
    const auto *word = extent.Get().GetIf<std::string>();
    if (word == nullptr) {
        return extent.ReadInteger(0);
    }
    if (!EqualsIgnoringCase(*word, kTokensWord) && !EqualsIgnoringCase(*word, kAnyWord)) {
        return extent.Needs(R"(a number, "tokens" or "any")");
    }
    return EqualsIgnoringCase(*word, kTokensWord) ? CallPattern::kTokens : CallPattern::kAnyExtent;
}

Result<TensorDesc> ReadInput(const JsonCursor &tensor)
{
    TensorDesc desc;
    if (tensor.Get().IsNull()) {
        return desc;
    }
    MKI_RETURN_IF_ERROR(CheckKeys(tensor, {"dtype", "dims", "strides", "packed", "groupSize"}));
    MKI_ASSIGN_OR_RETURN(const int64_t dtype, RequireEnumerator(tensor, "dtype", MkiEnumerators(TensorDType())));
    desc.dtype = static_cast<TensorDType>(dtype);
    MKI_RETURN_IF_ERROR(ReadList(tensor, "dims", desc.dims, ReadExtent));
    if (const auto strides = tensor.Find("strides")) {
        MKI_ASSIGN_OR_RETURN(desc.strides, strides->ReadIntegers());
    }
    if (const auto packed = tensor.Find("packed")) {
        MKI_ASSIGN_OR_RETURN(const int64_t format, packed->ReadEnumerator(kPackings));
        desc.format = static_cast<TensorFormat>(format);
    }
    if (const auto groupSize = tensor.Find("groupSize")) {
        MKI_ASSIGN_OR_RETURN(const int64_t size, groupSize->ReadInteger(1, INT32_MAX));
        desc.groupSize = static_cast<int32_t>(size);
    }
    return desc;
}

Status ReadTokens(const JsonCursor &record, CallPattern &calls)
{
    const auto countsTokens = [](const TensorDesc &desc) {
        return std::ranges::count(desc.dims, CallPattern::kTokens) != 0;
    };
    if (std::ranges::none_of(calls.inTensors, countsTokens)) {
        const auto tokens = record.Find("tokens");
        return tokens ? tokens->Refuse(R"(no input has "tokens" among its dims)") : Status();
    }
    MKI_ASSIGN_OR_RETURN(const JsonCursor tokens, record.Require("tokens"));
    MKI_ASSIGN_OR_RETURN(const auto range, tokens.ReadPair("[least, most]"));
    MKI_ASSIGN_OR_RETURN(calls.leastTokens, range.first.ReadInteger(1));
    MKI_ASSIGN_OR_RETURN(calls.mostTokens, range.second.ReadInteger(calls.leastTokens));
    return {};
}

Result<CallPattern> ReadCalls(const JsonCursor &record)
{
    CallPattern calls = {.param = Json::Object()};
    MKI_ASSIGN_OR_RETURN(calls.opName, RequireText(record, "opName"));
    if (const auto param = record.Find("specificParam")) {
        if (param->Get().GetIf<Json::Object>() == nullptr) {
            return param->Needs("an object");
        }
        calls.param = param->Get();
    }
    MKI_RETURN_IF_ERROR(ReadList(record, "inTensors", calls.inTensors, ReadInput));
    if (record.Find("outStrides")) {
        MKI_RETURN_IF_ERROR(ReadList(record, "outStrides", calls.outStrides, std::mem_fn(&JsonCursor::ReadIntegers)));
    }
    MKI_RETURN_IF_ERROR(ReadTokens(record, calls));
    if (const auto threads = record.Find("threads")) {
        MKI_ASSIGN_OR_RETURN(const int64_t count, threads->ReadInteger(1, Target::kMaxWorkers));
        calls.threads = static_cast<int32_t>(count);
    }
    return calls;
}

Result<TuningRecord> ReadRecord(const JsonCursor &object)
{
    MKI_RETURN_IF_ERROR(CheckKeys(object, {"opName", "specificParam", "inTensors", "outStrides", "tokens", "threads",
                                           "kernel", "tile", "measured"}));
    TuningRecord record;
    MKI_ASSIGN_OR_RETURN(record.calls, ReadCalls(object));
    MKI_ASSIGN_OR_RETURN(record.kernel, RequireText(object, "kernel"));
    if (object.Find("tile")) {
        MKI_RETURN_IF_ERROR(
            ReadList(object, "tile", record.tile, [](const JsonCursor &extent) { return extent.ReadInteger(1); }));
    }
    if (const auto measured = object.Find("measured")) {
        record.measured = measured->Get();
    }
    return record;
}

Result<Hardware> ReadHardware(const JsonCursor &object)
{
    MKI_ASSIGN_OR_RETURN(const int64_t device, RequireEnumerator(object, "device", kDevices));
    Hardware hardware = {static_cast<DeviceKind>(device)};
    if (hardware.device == DeviceKind::CPU) {
        MKI_RETURN_IF_ERROR(CheckKeys(object, {"device", "processor", "instructionSet"}));
        MKI_ASSIGN_OR_RETURN(hardware.processor, RequireText(object, "processor"));
        MKI_ASSIGN_OR_RETURN(hardware.instructionSet, RequireText(object, "instructionSet"));
    } else {
        MKI_RETURN_IF_ERROR(CheckKeys(object, {"device", "computeCapability", "multiprocessors"}));
        MKI_ASSIGN_OR_RETURN(hardware.computeCapability, RequireCount(object, "computeCapability"));
        MKI_ASSIGN_OR_RETURN(hardware.multiprocessors, RequireCount(object, "multiprocessors"));
    }
    return hardware;
}

Result<MachineTuning> ReadMachine(const JsonCursor &object)
{
    MKI_RETURN_IF_ERROR(CheckKeys(object, {"hardware", "records"}));
    MachineTuning machine;
    MKI_ASSIGN_OR_RETURN(const JsonCursor hardware, object.Require("hardware"));
    MKI_ASSIGN_OR_RETURN(machine.hardware, ReadHardware(hardware));
    MKI_RETURN_IF_ERROR(ReadList(object, "records", machine.records, ReadRecord));
    return machine;
}

Result<Tuning> ParseTuning(std::string_view text, const std::string &name)
{
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::ParseTyped(text, name));
    const JsonCursor root(document);
    if (root.Get().GetIf<Json::Object>() == nullptr) {
        return root.Needs("an object");
    }
    MKI_RETURN_IF_ERROR(root.Require("formatVersion").GetStatus());
    MKI_RETURN_IF_ERROR(root.CheckFormatVersion(kTuningFormatVersion));
    MKI_RETURN_IF_ERROR(CheckKeys(root, {"formatVersion", "writtenBy", "machines"}));
    Tuning tuning;
    MKI_RETURN_IF_ERROR(ReadList(root, "machines", tuning, ReadMachine));
    return tuning;
}

Json InputToJson(const TensorDesc &desc)
{
    if (!desc.IsPresent()) {
        return {};
    }
    const auto extent = [](int64_t value) {
        return value >= 0 ? Json(value) : Json(value == CallPattern::kTokens ? kTokensWord : kAnyWord);
    };
    Json::Object members = {{"dtype", ToString(desc.dtype)}, {"dims", JsonArrayOf(desc.dims, extent)}};
    if (!desc.strides.empty()) {
        members.push_back({"strides", JsonArrayOf(desc.strides)});
    }
    if (desc.IsPacked()) {
        members.push_back({"packed", EnumeratorName(kPackings, desc.format)});
    }
    if (desc.groupSize != 0) {
        members.push_back({"groupSize", desc.groupSize});
    }
    return members;
}

Json RecordToJson(const TuningRecord &record)
{
    const CallPattern &calls = record.calls;
    const auto strides = [](const Dims &entry) { return JsonArrayOf(entry); };
    Json::Object members = {
        {"opName", calls.opName},
        {"specificParam", calls.param},
        {"inTensors", JsonArrayOf(calls.inTensors, InputToJson)},
        {"outStrides", calls.outStrides.empty() ? Json() : JsonArrayOf(calls.outStrides, strides)},
        {"tokens", calls.mostTokens == 0 ? Json() : Json::Array{calls.leastTokens, calls.mostTokens}},
        {"threads", calls.threads == 0 ? Json() : Json(calls.threads)},
        {"kernel", record.kernel},
        {"tile", record.tile.empty() ? Json() : JsonArrayOf(record.tile)},
        {"measured", record.measured}};
    std::erase_if(members, [](const JsonMember &member) { return member.value.IsNull(); });
    return members;
}

Json MachineToJson(const MachineTuning &machine)
{
    const Hardware &hardware = machine.hardware;
    Json::Object members = {{"device", ToString(hardware.device)}};
    if (hardware.device == DeviceKind::CPU) {
        members.push_back({"processor", hardware.processor});
        members.push_back({"instructionSet", hardware.instructionSet});
    } else {
        members.push_back({"computeCapability", hardware.computeCapability});
        members.push_back({"multiprocessors", hardware.multiprocessors});
    }
    return Json::Object{{"hardware", members}, {"records", JsonArrayOf(machine.records, RecordToJson)}};
}

} // namespace

Result<Tuning> ReadTuning(const std::filesystem::path &path)
{
    const Result<std::string> text = ReadFile(path, kMaxJsonBytes);
    Result<Tuning> tuning = text.Ok() ? ParseTuning(*text, path.string()) : text.GetStatus();
    return tuning.Ok() ? std::move(tuning) : tuning.GetStatus().At("unusable tuning file");
}

Status WriteTuning(const std::filesystem::path &path, const Tuning &tuning)
{
    const std::string text = ToString(Json(Json::Object{{"formatVersion", kTuningFormatVersion},
                                                        {"writtenBy", StrCat("mki ", Version())},
                                                        {"machines", JsonArrayOf(tuning, MachineToJson)}})) +
                             "\n";
    if (text.size() > kMaxJsonBytes) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, path.string(), ": it would be above the limit of ", kMaxJsonBytes,
                    " bytes");
    }
    return WriteFile(path, text);
}

} // namespace Mki
