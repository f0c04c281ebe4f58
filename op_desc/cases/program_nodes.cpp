#include "op_desc/cases/program_nodes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>

#include "asdops/program/forms.h"
#include "asdops/registry.h"

namespace Mki::Detail {
namespace {

using Keys = std::vector<std::string_view>;

// `[N*]tokens[+N|-N]`, with any spaces and in any letter case.
std::optional<Extent> ParseExtent(std::string text)
{
    constexpr std::string_view kWord = "tokens";
    std::erase(text, ' ');
    const auto parse = [](std::string_view digits, int64_t &number) {
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
        return error == std::errc() && end == digits.data() + digits.size();
    };
    const size_t word = text.find_first_of("tT");
    if (word == std::string::npos || !EqualsIgnoringCase(text.substr(word, kWord.size()), kWord)) {
        return std::nullopt;
    }
    const std::string_view before = std::string_view(text).substr(0, word);
    const std::string_view after = std::string_view(text).substr(word + kWord.size());
    Extent extent = kTokens;
    const bool hasFactor = before.ends_with('*') && parse(before.substr(0, word - 1), extent.perToken);
    const bool hasTerm = after.starts_with('+') ? parse(after.substr(1), extent.fixed)
                                                : after.starts_with('-') && parse(after, extent.fixed);
    return (before.empty() || hasFactor) && (after.empty() || hasTerm) ? std::optional(extent) : std::nullopt;
}

// The strings under `key`, in a node that may not have been checked yet.
std::vector<std::string> NamesIn(const JsonCursor &node, std::string_view key)
{
    std::vector<std::string> names;
    const std::optional<JsonCursor> list = node.Find(key);
    if (const auto *elements = list ? list->Get().GetIf<Json::Array>() : nullptr) {
        for (const Json &element : *elements) {
            if (const auto *name = element.GetIf<std::string>()) {
                names.push_back(*name);
            }
        }
    }
    return names;
}

Result<NodeOptions> ReadOptions(const JsonCursor &node)
{
    NodeOptions options;
    if (const auto name = node.Find("name")) {
        MKI_ASSIGN_OR_RETURN(options.name, name->ReadText());
    } else if (const std::vector<std::string> outputs = NamesIn(node, "outputs"); !outputs.empty()) {
        options.name = outputs[0];
    }
    if (const auto kernel = node.Find("kernel")) {
        MKI_ASSIGN_OR_RETURN(options.pin, kernel->ReadText());
    }
    if (const auto tile = node.Find("tile")) {
        MKI_ASSIGN_OR_RETURN(options.tile, tile->ReadIntegers());
    }
    if (const auto require = node.Find("require")) {
        MKI_ASSIGN_OR_RETURN(options.required, require->ReadPromises());
    }
    return options;
}

} // namespace

Result<Extent> NodeReader::ReadExtent(const JsonCursor &extent) const
{
    const auto *text = extent.Get().GetIf<std::string>();
    if (text == nullptr) {
        MKI_ASSIGN_OR_RETURN(const int64_t fixed, extent.ReadInteger());
        return Extent(fixed);
    }
    const std::optional<Extent> parsed = ParseExtent(*text);
    if (!parsed) {
        return extent.Needs(R"(an integer, or a text such as "tokens" or "2*tokens+1")");
    }
    MKI_RETURN_IF_ERROR(extent.Locate(CheckExtent(*parsed)));
    return hasTokens_ ? Result<Extent>(*parsed) : extent.Refuse(R"(the program needs the key "tokens")");
}

Result<ProgramDims> NodeReader::ReadDims(const JsonCursor &dims) const
{
    ProgramDims extents;
    MKI_RETURN_IF_ERROR(dims.ForEach([&](const JsonCursor &element) {
        MKI_ASSIGN_OR_RETURN(const Extent extent, ReadExtent(element));
        extents.push_back(extent);
        return Status();
    }));
    return extents;
}

Status NodeReader::Define(const JsonCursor &place, const std::string &name, const Value &value)
{
    if (name.empty()) {
        return place.Refuse("a tensor needs a name");
    }
    if (!values_.emplace(name, value.Named(name)).second) {
        return place.Refuse("there is a tensor called \"", name, R"(" already; a state is overwritten with "into")");
    }
    return {};
}

// Follows the makers of `name` back through the nodes that are still to come.
std::string NodeReader::ExplainMissing(const std::string &name) const
{
    std::map<std::string, size_t> makers;
    for (size_t number = current_; number < nodes_.size(); ++number) {
        for (const std::string &output : NamesIn(nodes_[number], "outputs")) {
            makers.emplace(output, number);
        }
    }
    if (!makers.contains(name)) {
        Keys known;
        for (const auto &entry : values_) {
            known.emplace_back(entry.first);
        }
        return StrCat("no tensor is called \"", name, "\"", DidYouMean(name, known));
    }
    std::vector<bool> isVisited(nodes_.size());
    for (std::deque<std::string> needed = {name}; !needed.empty(); needed.pop_front()) {
        const auto maker = makers.find(needed.front());
        if (maker != makers.end() && maker->second == current_) {
            return StrCat("there is a cycle: \"", name, "\"",
                          maker->first != name ? StrCat(" depends on \"", maker->first, "\", which") : "",
                          " is made by this node");
        }
        if (maker != makers.end() && !isVisited[maker->second]) {
            isVisited[maker->second] = true;
            std::ranges::move(NamesIn(nodes_[maker->second], "inputs"), std::back_inserter(needed));
        }
    }
    return StrCat("\"", name, "\" is made by nodes[", makers[name], "], which must come first");
}

Result<Value> NodeReader::Find(const JsonCursor &name) const
{
    MKI_ASSIGN_OR_RETURN(const std::string text, name.ReadText());
    const auto found = values_.find(text);
    return found != values_.end() ? Result<Value>(found->second) : name.Refuse(ExplainMissing(text));
}

Result<std::vector<Value>> NodeReader::FindAll(const JsonCursor &node, std::string_view key) const
{
    std::vector<Value> values;
    if (const auto list = node.Find(key)) {
        MKI_RETURN_IF_ERROR(list->ForEach([&](const JsonCursor &name) {
            MKI_ASSIGN_OR_RETURN(values.emplace_back(), name.Get().IsNull() ? Value() : Find(name));
            return Status();
        }));
    }
    return values;
}

Result<Values> NodeReader::ReadCall(const JsonCursor &node)
{
    MKI_RETURN_IF_ERROR(node.CheckKeys(Keys{"opName", "specificParam", "inputs", "outputs", "into", "name", "note",
                                            "kernel", "tile", "require", "view"}));
    MKI_ASSIGN_OR_RETURN(const JsonCursor opName, node.Require("opName"));
    MKI_ASSIGN_OR_RETURN(const std::string name, opName.ReadText());
    const Result<Operation *> operation = FindOperation(name);
    MKI_RETURN_IF_ERROR(opName.Locate(operation.GetStatus()));
    Any param(*(*operation)->GetSpec().param);
    if (const auto fields = node.Find("specificParam")) {
        MKI_RETURN_IF_ERROR(fields->ReadParam(param));
    }
    MKI_ASSIGN_OR_RETURN(NodeOptions options, ReadOptions(node));
    MKI_ASSIGN_OR_RETURN(const std::vector<Value> inputs, FindAll(node, "inputs"));
    MKI_ASSIGN_OR_RETURN(options.into, FindAll(node, "into"));
    if (options.into.empty()) {
        MKI_RETURN_IF_ERROR(node.Require("outputs").GetStatus());
    }
    return program_.Call(name, param, inputs, options);
}

Result<Values> NodeReader::ReadView(const JsonCursor &node, const JsonCursor &kind) const
{
    enum Kind : uint8_t { RESHAPE, NARROW, PERMUTE };
    static constexpr Enumerator kKinds[] = {{"reshape", RESHAPE}, {"narrow", NARROW}, {"permute", PERMUTE}};
    MKI_ASSIGN_OR_RETURN(const int64_t chosen, kind.ReadEnumerator(kKinds));
    Keys keys = std::array{Keys{"dims"}, Keys{"axis", "start", "length"}, Keys{"axes"}}[chosen];
    keys.insert(keys.end(), {"view", "inputs", "outputs", "note"});
    MKI_RETURN_IF_ERROR(node.CheckKeys(keys));
    std::vector<JsonCursor> given; // all but the note
    for (const std::string_view key : std::span(keys).first(keys.size() - 1)) {
        MKI_ASSIGN_OR_RETURN(const JsonCursor member, node.Require(key));
        given.push_back(member);
    }
    MKI_ASSIGN_OR_RETURN(const std::vector<Value> inputs, FindAll(node, "inputs"));
    if (inputs.size() != 1 || NamesIn(node, "inputs").empty()) {
        return node.Find("inputs")->Needs("the name of one tensor");
    }
    if (chosen == RESHAPE) {
        MKI_ASSIGN_OR_RETURN(const ProgramDims dims, ReadDims(given[0]));
        return Values({inputs[0].Reshape(dims)});
    }
    if (chosen == PERMUTE) {
        MKI_ASSIGN_OR_RETURN(const Dims axes, given[0].ReadIntegers());
        return Values({inputs[0].Permute(axes)});
    }
    MKI_ASSIGN_OR_RETURN(const int64_t axis, given[0].ReadInteger());
    MKI_ASSIGN_OR_RETURN(const Extent start, ReadExtent(given[1]));
    MKI_ASSIGN_OR_RETURN(const Extent length, ReadExtent(given[2]));
    return Values({inputs[0].Narrow(axis, start, length)});
}

Status NodeReader::ReadNode(const JsonCursor &node)
{
    const std::optional<JsonCursor> view = node.Find("view");
    MKI_ASSIGN_OR_RETURN(const Values results, view ? ReadView(node, *view) : ReadCall(node));
    if (const auto note = node.Find("note")) {
        MKI_RETURN_IF_ERROR(note->ReadText().GetStatus());
    }
    const std::optional<JsonCursor> outputs = node.Find("outputs");
    size_t count = 0;
    const auto define = [&](const JsonCursor &entry) {
        if (count++ == results.size() && program_.GetStatus().Ok()) {
            return entry.Refuse("the node has only ", results.size(), results.size() == 1 ? " output" : " outputs");
        }
        if (entry.Get().IsNull()) {
            return Status();
        }
        MKI_ASSIGN_OR_RETURN(const std::string name, entry.ReadText());
        return Define(entry, name, results[count - 1]);
    };
    return outputs ? outputs->ForEach(define) : Status();
}

Status NodeReader::ReadNodes(const JsonCursor &nodes)
{
    MKI_RETURN_IF_ERROR(nodes.ForEach([&](const JsonCursor &node) {
        nodes_.push_back(node);
        return Status();
    }));
    for (current_ = 0; current_ < nodes_.size(); ++current_) {
        MKI_RETURN_IF_ERROR(ReadNode(nodes_[current_]));
    }
    return {};
}

} // namespace Mki::Detail
