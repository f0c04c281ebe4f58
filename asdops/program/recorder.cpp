#include "asdops/program/recorder.h"

#include <algorithm>
#include <array>

#include "asdops/registry.h"
#include "asdops/tile_shape.h"
#include "mki/internal/overlap.h"

namespace Mki::Detail {
namespace {

std::vector<int64_t> KeyOf(const Form &form)
{
    const TensorDesc &base = form.base;
    std::vector<int64_t> key = {form.kind,
                                base.dtype,
                                base.format,
                                base.groupSize,
                                form.start.fixed,
                                form.start.perToken,
                                static_cast<int64_t>(form.parent),
                                std::ssize(form.dims)};
    for (const Extent &extent : form.dims) {
        key.insert(key.end(), {extent.fixed, extent.perToken});
    }
    const Dims &rest = form.kind == Form::WHOLE ? base.strides : form.axes;
    key.insert(key.end(), rest.begin(), rest.end());
    return key;
}

// Names a node after its function where the operation has several: `ELEWISE_MUL` says more than `ElewiseOperation`.
std::string_view FunctionOf(const OperationSpec &spec, const Any &param)
{
    for (const FieldInfo &field : spec.param->fields()) {
        if (field.name == spec.variantField && param.Holds(*spec.param)) {
            return EnumeratorName(field.enumerators, spec.variantOf(param));
        }
    }
    return spec.name.substr(0, spec.name.rfind("Operation"));
}

Status ApplyTile(LaunchParam &call, const Dims &own)
{
    const Dims &tile = own.empty() ? TileShape::Current().GetVecTile() : own;
    if (std::ranges::any_of(tile, [](int64_t extent) { return extent < 1; })) {
        return InvalidArgument("the tile is ", tile, ", needs extents of 1 or more");
    }
    if (!own.empty() || (call.GetOutTensorCount() != 0 && tile.size() == call.GetOutDesc(0).Rank())) {
        call.SetTile(tile);
    }
    return {};
}

} // namespace

Recorder::Recorder(std::string name, TokenRange tokens) : graph_{std::move(name), tokens}
{
    Attempt([&] {
        if (tokens.min < 0 || tokens.min > tokens.max) {
            return InvalidArgument("the token counts are ", tokens.min, " to ", tokens.max, ", need 0 <= min <= max");
        }
        return tokens.max <= kMaxProgramTokens
                   ? Status()
                   : Fail(ErrorCode::RESOURCE_EXHAUSTED, "the limit is ", kMaxProgramTokens, " tokens");
    });
}

void Recorder::Attempt(FunctionRef<Status()> step)
{
    if (status_.Ok()) {
        status_ = graph_.Locate(step());
    }
}

Result<size_t> Recorder::IdOf(const Value &value) const
{
    if (value.recorder_ != nullptr && value.recorder_ != this) {
        return InvalidArgument("it is a value of another program");
    }
    return value.id_;
}

Status Recorder::ClaimName(std::string_view name)
{
    if (name.empty() || !boundNames_.emplace(name).second) {
        return InvalidArgument(name.empty() ? "it needs a name" : "another input, state or output has that name");
    }
    return {};
}

Extent Recorder::Fit(int64_t largest, int64_t probed) const
{
    const int64_t perToken = largest - probed;
    // `Intern` refuses a slope that would overflow here.
    return {std::abs(perToken) <= kMaxExtentPerToken ? largest - perToken * graph_.tokens.max : 0, perToken};
}

Result<size_t> Recorder::Intern(Form form)
{
    const int64_t most = graph_.tokens.max;
    const auto settle = [&](Extent &extent) {
        MKI_RETURN_IF_ERROR(CheckExtent(extent));
        extent = graph_.tokens.min == most ? Extent(extent.At(most)) : extent;
        return Status();
    };
    MKI_RETURN_IF_ERROR(settle(form.start));
    for (Extent &extent : form.dims) {
        MKI_RETURN_IF_ERROR(settle(extent));
    }
    std::vector<int64_t> key = KeyOf(form);
    if (const auto known = formIds_.find(key); known != formIds_.end()) {
        return known->second;
    }
    const auto place = [&](int64_t count, const std::vector<Placement> &known) -> Result<Placement> {
        Result<Placement> placement = form.At(count, form.kind == Form::WHOLE ? Placement() : known[form.parent]);
        return placement.Ok() ? placement : graph_.AtCount(placement.GetStatus(), count);
    };
    MKI_ASSIGN_OR_RETURN(const Placement largest, place(most, graph_.largest));
    MKI_ASSIGN_OR_RETURN(const Placement probed, place(ProbeCount(), probed_));
    form.varies = form.start.perToken != 0 || (form.kind != Form::WHOLE && graph_.forms[form.parent].varies) ||
                  std::ranges::any_of(form.dims, [](const Extent &extent) { return extent.perToken != 0; });
    graph_.largest.push_back(largest);
    probed_.push_back(probed);
    graph_.forms.push_back(form);
    return formIds_[std::move(key)] = graph_.forms.size() - 1;
}

Result<size_t> Recorder::AddValue(std::string_view name, size_t storage, size_t form)
{
    if (graph_.values.size() == kMaxProgramValues) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "the limit is ", kMaxProgramValues, " tensors and views");
    }
    graph_.values.push_back({name.empty() ? StrCat("%", graph_.values.size()) : std::string(name), storage, form});
    return graph_.values.size() - 1;
}

Result<size_t> Recorder::AddStorage(std::string_view name, TensorRole role, const Form &form)
{
    MKI_ASSIGN_OR_RETURN(const size_t formId, Intern(form));
    MKI_ASSIGN_OR_RETURN(const size_t value, AddValue(name, graph_.storages.size(), formId));
    graph_.storages.push_back({graph_.values[value].name, role, formId});
    return value;
}

Value Recorder::Declare(std::string_view name, TensorRole role, const TensorDesc &base, const ProgramDims &dims)
{
    Value declared;
    const auto declare = [&] {
        MKI_RETURN_IF_ERROR(ClaimName(name));
        Form form = {.base = base, .dims = dims};
        form.base.dims.clear();
        form.base.layout = {}; // the target decides it
        MKI_ASSIGN_OR_RETURN(const size_t id, AddStorage(name, role, form));
        declared = {this, id};
        return Status();
    };
    Attempt([&] { return declare().At(StrCat(role, " \"", name, "\"")); });
    return declared;
}

void Recorder::Output(std::string_view name, const Value &value)
{
    const auto check = [&] {
        MKI_RETURN_IF_ERROR(ClaimName(name));
        MKI_RETURN_IF_ERROR(IdOf(value).GetStatus());
        return value.IsPresent() ? Status() : InvalidArgument("the value is absent");
    };
    Attempt([&] { return check().At(StrCat("output \"", name, "\"")); });
    if (!status_.Ok()) {
        return;
    }
    Value whole = value;
    if (!graph_.IsWholeIntermediate(value.id_)) {
        const Operation *copy = AutoGen::GetOpByName("Copy");
        whole = Call("Copy", copy != nullptr ? Any(*copy->GetSpec().param) : Any(), {value}, {std::string(name)})[0];
    }
    if (whole.IsPresent()) {
        Graph::Slot &slot = graph_.values[whole.id_];
        slot.name = name;
        graph_.storages[slot.storage] = {slot.name, TensorRole::OUTPUT, slot.form};
    }
}

void Recorder::Rename(const Value &value, std::string_view name)
{
    Graph::Slot &slot = graph_.values[value.id_];
    Graph::Storage &storage = graph_.storages[slot.storage];
    if (slot.name != storage.name || slot.form != storage.form) {
        slot.name = name;
    } else if (storage.role == TensorRole::INTERMEDIATE) {
        slot.name = storage.name = name;
    }
}

Value Recorder::View(const Value &of, Form::Kind kind, FunctionRef<Status(Form &)> shape)
{
    Value view;
    const Graph::Slot source = graph_.values[of.id_];
    const auto add = [&] {
        if (LargestOf(of).IsPacked()) {
            return InvalidArgument("a packed tensor has no views");
        }
        Form form = {.kind = kind, .dims = FormOf(of).dims, .parent = source.form};
        MKI_RETURN_IF_ERROR(shape(form));
        MKI_ASSIGN_OR_RETURN(const size_t formId, Intern(form));
        MKI_ASSIGN_OR_RETURN(const size_t id, AddValue("", source.storage, formId));
        view = {this, id};
        return Status();
    };
    constexpr std::array kNames = {"", "Reshape", "Narrow", "Permute"};
    Attempt([&] { return add().At(StrCat(kNames[kind], " of ", source.name)); });
    return view;
}

// An output may overlap another operand only by being the same view as an input on which the operation works in place.
Status Recorder::CheckAliases(Graph::Node &node, size_t output, size_t into) const
{
    const auto viewOf = [this](size_t value) {
        const Placement &placement = graph_.largest[graph_.values[value].form];
        // NOLINTNEXTLINE(performance-no-int-to-ptr): only compared
        return Tensor{placement.desc, reinterpret_cast<void *>(placement.byteOffset)};
    };
    for (size_t operand = 0; operand < node.values.size(); ++operand) {
        const size_t other = node.values[operand];
        if (other == kNoValue || graph_.values[other].storage != graph_.values[into].storage ||
            !MayOverlap(viewOf(into), viewOf(other))) {
            continue;
        }
        if (operand >= node.call.GetInTensorCount() || !IsSameView(viewOf(into), viewOf(other)) ||
            !node.operation->AllowsInPlace(output, operand)) {
            return InvalidArgument(graph_.values[into].name, " overlaps ", graph_.values[other].name,
                                   ", on which the operation does not work in place");
        }
        node.call.SetRequired({node.call.GetRequired(), Promise::IN_PLACE});
    }
    return {};
}

Result<size_t> Recorder::AddResult(Graph::Node &node, size_t output, const TensorDesc &probed, const Value &into)
{
    TensorDesc &desc = node.call.GetOutTensor(output).desc;
    if (probed.Rank() != desc.Rank()) {
        return InvalidArgument("its rank changes with the token count");
    }
    Form form = {.base = {desc.dtype, desc.format, {}, {}, desc.groupSize}};
    for (size_t axis = 0; axis < desc.Rank(); ++axis) {
        form.dims.push_back(Fit(desc.dims[axis], probed.dims[axis]));
    }
    MKI_ASSIGN_OR_RETURN(const size_t id, IdOf(into));
    if (id == kNoValue) {
        return AddStorage("", TensorRole::INTERMEDIATE, form);
    }
    const std::string &name = graph_.values[id].name;
    if (graph_.StorageOf(id).role != TensorRole::STATE) {
        return InvalidArgument("it cannot go into ", name, ", which is no state");
    }
    if (LargestOf(into).dtype != desc.dtype || FormOf(into).dims != form.dims) {
        return InvalidArgument("it is ", desc.dtype, form.dims, ", but ", name, " is ", LargestOf(into).dtype,
                               FormOf(into).dims);
    }
    desc = LargestOf(into);
    MKI_RETURN_IF_ERROR(CheckAliases(node, output, id));
    return id;
}

Status Recorder::FillNode(Graph::Node &node, const std::vector<Value> &inputs, const NodeOptions &options)
{
    LaunchParam &call = node.call;
    LaunchParam probe = call;
    // Absent inputs at the end are left off, as in a call by name.
    const auto end = std::ranges::find_if(inputs.rbegin(), inputs.rend(), &Value::IsPresent).base();
    for (const Value &input : std::span(inputs.begin(), end)) {
        const Result<size_t> id = IdOf(input);
        MKI_RETURN_IF_ERROR(id.GetStatus().At(StrCat("input ", node.values.size())));
        node.values.push_back(*id);
        call.AddInTensor({LargestOf(input)});
        probe.AddInTensor({input.IsPresent() ? probed_[graph_.values[*id].form].desc : TensorDesc()});
    }
    MKI_RETURN_IF_ERROR(node.operation->InferShape(call));
    MKI_RETURN_IF_ERROR(graph_.AtCount(node.operation->InferShape(probe), ProbeCount()));
    const size_t outputs = call.GetOutTensorCount();
    if (probe.GetOutTensorCount() != outputs) {
        return InvalidArgument("the number of its outputs changes with the token count");
    }
    if (options.into.size() > outputs) {
        return InvalidArgument("\"into\" has ", options.into.size(), " entries, but there are ", outputs, " outputs");
    }
    for (size_t i = 0; i < outputs; ++i) {
        const Result<size_t> id =
            AddResult(node, i, probe.GetOutDesc(i), i < options.into.size() ? options.into[i] : Value());
        MKI_RETURN_IF_ERROR(id.GetStatus().At(StrCat("output ", i)));
        node.values.push_back(*id);
    }
    MKI_RETURN_IF_ERROR(ApplyTile(call, options.tile));
    return node.operation->Validate(call);
}

std::string Recorder::DescribeInputs(const std::vector<Value> &inputs) const
{
    std::string text;
    for (const Value &input : inputs) {
        if (input.IsPresent() && input.recorder_ == this) {
            text += StrCat(text.empty() ? " of " : ", ", graph_.values[input.id_].name, FormOf(input).dims);
        }
    }
    return text;
}

Values Recorder::Call(std::string_view opName, const Any &param, const std::vector<Value> &inputs,
                      const NodeOptions &options)
{
    std::vector<Value> results;
    Attempt([&] {
        if (graph_.nodes.size() == kMaxProgramNodes) {
            return Fail(ErrorCode::RESOURCE_EXHAUSTED, "the limit is ", kMaxProgramNodes, " nodes");
        }
        Graph::Node node = {
            StrCat("node ", graph_.nodes.size(), options.name.empty() ? "" : StrCat(" \"", options.name, "\""))};
        const Result<Operation *> operation = FindOperation(opName);
        MKI_RETURN_IF_ERROR(operation.GetStatus().At(node.name));
        node.operation = *operation;
        node.name += StrCat(" (", FunctionOf(node.operation->GetSpec(), param), ")");
        node.call.SetParam(param);
        node.call.SetPin(options.pin);
        node.call.SetRequired(options.required);
        if (const Status status = FillNode(node, inputs, options); !status.Ok()) {
            return status.At(node.name + DescribeInputs(inputs));
        }
        for (const size_t id : node.Outputs()) {
            results.push_back({this, id});
        }
        graph_.nodes.push_back(std::move(node));
        return Status();
    });
    return Values(std::move(results));
}

} // namespace Mki::Detail
