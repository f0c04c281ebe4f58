#include "op_desc/case.h"
#include "op_desc/param_json.h"

namespace Mki {
namespace {

struct SourceWriter {
    TensorDType dtype;
    Json::Object &members;

    Json Element(const Scalar &value) const
    {
        const auto *integer = std::get_if<int64_t>(&value.Value());
        if (dtype == TENSOR_DTYPE_BOOL && integer != nullptr && (*integer == 0 || *integer == 1)) {
            return *integer == 1;
        }
        return std::visit([](auto number) { return Json(number); }, value.Value());
    }

    void operator()(std::monostate /*none*/) const {}

    void operator()(const DataSource &data) const
    {
        members.push_back({"data", JsonArrayOf(data.values, [this](const Scalar &value) { return Element(value); })});
    }

    void operator()(const FillSource &fill) const
    {
        members.push_back({"fill", Element(fill.value)});
        Add(fill.set);
    }

    void Add(const Exceptions &set) const
    {
        if (!set.empty()) {
            const auto pair = [this](const auto &entry) { return Json::Array{entry.first, Element(entry.second)}; };
            members.push_back({"set", JsonArrayOf(set, pair)});
        }
    }

    void operator()(const RandomSource &random) const
    {
        members.push_back({"random", Json::Array{Element(random.low), Element(random.high)}});
        Add(random.set);
    }

    // An absolute path means the same file wherever the text is saved.
    void operator()(const FileSource &file) const
    {
        std::error_code error;
        const std::filesystem::path absolute = std::filesystem::absolute(file.path, error);
        members.push_back({"file", (error ? file.path : absolute).string()});
        if (!file.key.empty()) {
            members.push_back({"key", file.key});
        }
    }
};

Json TensorToJson(const TensorSpec &spec)
{
    if (!spec.desc.IsPresent()) {
        return {};
    }
    Json json = ToJson(spec.imported.value_or(spec.desc));
    auto &members = std::get<Json::Object>(json.value);
    if (spec.offset != 0) {
        members.push_back({"offset", spec.offset});
    }
    if (spec.pack) {
        members.push_back({"pack", ToString(spec.pack->format)});
        members.push_back({"groupSize", spec.pack->groupSize});
    }
    std::visit(SourceWriter{spec.desc.dtype, members}, spec.source);
    return json;
}

Json BatchAxesToJson(const BatchAxes &axes)
{
    const auto axis = [](const std::optional<size_t> &entry) { return entry ? Json(*entry) : Json(); };
    return Json::Object{{"inputs", JsonArrayOf(axes.inputs, axis)}, {"output", axes.output}};
}

} // namespace

Json ToJson(const Case &described)
{
    Json::Object members;
    const auto add = [&members](const char *key, bool isGiven, Json value) {
        if (isGiven) {
            members.push_back({key, std::move(value)});
        }
    };
    const auto addOptional = [&add](const char *key, auto value) { add(key, value.has_value(), value.value_or(0)); };
    const auto pair = [](const auto &entry) { return Json::Array{entry.first, entry.second}; };
    const auto strides = [](const Dims &entry) { return JsonArrayOf(entry); };

    add("name", !described.name.empty(), described.name);
    add("note", !described.note.empty(), described.note);
    add("incomplete", !described.incomplete.empty(), described.incomplete);
    add("opName", true, described.opName);
    add("specificParam", described.param.Type() != nullptr, ToJson(described.param));
    add("inTensors", true, JsonArrayOf(described.inTensors, TensorToJson));
    add("outTensors", !described.outTensors.empty(), JsonArrayOf(described.outTensors, TensorToJson));
    add("expectError", described.expectError.has_value(), ToString(described.expectError.value_or(ErrorCode::OK)));
    addOptional("atol", described.atol);
    addOptional("rtol", described.rtol);
    add("seed", described.seed != 0, described.seed);
    add("kernel", !described.kernel.empty(), described.kernel);
    add("tile", !described.tile.empty(), JsonArrayOf(described.tile));
    add("require", described.require != Promises(), ToJson(described.require));
    add("inPlace", !described.inPlace.empty(), JsonArrayOf(described.inPlace, pair));
    add("outStrides", !described.outStrides.empty(), JsonArrayOf(described.outStrides, strides));
    add("outOffset", described.outOffset != 0, described.outOffset);
    add("batchAxes", !described.batchAxes.inputs.empty(), BatchAxesToJson(described.batchAxes));
    addOptional("threads", described.threads);
    addOptional("cacheBytes", described.cacheBytes);
    addOptional("minSpeedup", described.minSpeedup);
    add("recorded", !described.recorded.IsNull(), described.recorded);
    return members;
}

} // namespace Mki
