#include "asdops/program/bindings.h"

#include <algorithm>
#include <utility>

#include "mki/internal/overlap.h"

namespace Mki::Detail {
namespace {

std::string NameOf(const Graph &graph, size_t storage)
{
    return StrCat(graph.storages[storage].role, " \"", graph.storages[storage].name, "\"");
}

bool IsLaidOutLike(const TensorDesc &a, const TensorDesc &b)
{
    return a.dtype == b.dtype && a.format == b.format && a.groupSize == b.groupSize && a.layout == b.layout &&
           a.dims == b.dims && (a.Numel() == 0 || IsSameView({a}, {b}));
}

} // namespace

Result<Bindings> Bindings::For(const Graph &graph)
{
    Bindings bindings;
    for (size_t id = 0; id < graph.storages.size(); ++id) {
        const Graph::Storage &storage = graph.storages[id];
        if (storage.role == TensorRole::INTERMEDIATE) {
            continue;
        }
        const Form &form = graph.forms[storage.form];
        for (size_t axis = 0; axis < form.dims.size() && !bindings.counter_; ++axis) {
            if (form.dims[axis].perToken != 0) {
                bindings.counter_ = {bindings.bound_.size(), axis};
            }
        }
        bindings.byName_[storage.name] = bindings.bound_.size();
        bindings.bound_.push_back({id, storage.role != TensorRole::INPUT, form.varies});
    }
    if (!bindings.counter_ && std::ranges::any_of(graph.forms, &Form::varies)) {
        return InvalidArgument("it uses the token count, but no input, state or output has that in its dims");
    }
    bindings.passing_.reserve(bindings.bound_.size());
    return bindings;
}

Result<Bindings::Bound *> Bindings::Find(std::string_view name)
{
    const auto found = byName_.find(name);
    if (found == byName_.end()) {
        std::vector<std::string_view> names;
        names.reserve(byName_.size());
        for (const auto &entry : byName_) {
            names.emplace_back(entry.first);
        }
        return Fail(ErrorCode::NOT_FOUND, "no input, state or output is called \"", name, "\"",
                    DidYouMean(name, names));
    }
    return &bound_[found->second];
}

Status Bindings::Bind(std::string_view name, const Tensor &tensor)
{
    MKI_ASSIGN_OR_RETURN(Bound * bound, Find(name));
    const Status status = Use(*bound, name, tensor);
    bound->lasting = bound->tensor;
    return status;
}

// A tensor that comes again in the next run is not checked again.
Status Bindings::UseForOneRun(std::span<const Binding> given)
{
    ++run_;
    for (const auto &[name, tensor] : given) {
        MKI_ASSIGN_OR_RETURN(Bound * bound, Find(name));
        if (std::exchange(bound->givenInRun, run_) == 0) {
            passing_.push_back(bound);
        }
        MKI_RETURN_IF_ERROR(Use(*bound, name, tensor));
    }
    for (Bound *bound : passing_) {
        if (bound->givenInRun != run_) {
            bound->tensor = bound->lasting;
            bound->givenInRun = 0;
            isApplied_ = bound->isChecked = false;
        }
    }
    std::erase_if(passing_, [](const Bound *bound) { return bound->givenInRun == 0; });
    return {};
}

Status Bindings::Use(Bound &bound, std::string_view name, const Tensor &tensor)
{
    const bool hasSameDesc = tensor.desc == bound.tensor.desc;
    if (hasSameDesc && bound.isChecked && tensor.data == bound.tensor.data &&
        tensor.dataSize >= bound.tensor.dataSize) {
        return {};
    }
    isApplied_ = bound.isChecked = false;
    bound.tensor = {}; // so that no run uses the old memory after a refusal
    const Status valid = tensor.desc.Validate();
    const size_t bytes = valid.Ok() ? tensor.desc.ByteSize() : 0;
    const auto refuse = [&](const auto &...parts) { return InvalidArgument("\"", name, "\": ", parts...); };
    if (!valid.Ok()) {
        return refuse(valid.Message());
    }
    if (const size_t given = tensor.data != nullptr ? tensor.dataSize : 0; given < bytes) {
        return refuse("it has ", given, " bytes of data, but ", tensor.desc, " needs ", bytes);
    }
    if (const int64_t width = ElementSize(tensor.desc.dtype); reinterpret_cast<uintptr_t>(tensor.data) % width != 0) {
        return refuse("it is not aligned to its ", width, "-byte elements");
    }
    bound.tensor = {tensor.desc, tensor.data, bytes};
    return {};
}

Status Bindings::SetTokens(Schedule &schedule) const
{
    const Graph &graph = schedule.GetGraph();
    const Bound &bound = bound_[counter_->bound];
    const ProgramDims &declared = graph.forms[graph.storages[bound.storage].form].dims;
    const Dims &dims = bound.tensor.desc.dims;
    if (dims.size() != declared.size()) {
        return {}; // `Check` reports it
    }
    const Extent extent = declared[counter_->axis];
    const Status status = schedule.SetTokens((dims[counter_->axis] - extent.fixed) / extent.perToken);
    return status.Ok() ? status : status.At(StrCat(NameOf(graph, bound.storage), " has dims ", dims));
}

Status Bindings::CheckLayout(const Bound &bound, const Schedule &schedule)
{
    const Graph &graph = schedule.GetGraph();
    if (!bound.tensor.desc.IsPresent()) {
        return InvalidArgument(NameOf(graph, bound.storage), " is not bound: pass it to this Run, or Bind it");
    }
    if (const TensorDesc &wanted = schedule.DescOf(bound.storage); !IsLaidOutLike(bound.tensor.desc, wanted)) {
        const ProgramDims &declared = graph.forms[graph.storages[bound.storage].form].dims;
        return InvalidArgument(NameOf(graph, bound.storage), " is ", bound.tensor.desc, ", needs ", wanted,
                               bound.varies ? StrCat(", as its dims are ", declared) : "");
    }
    return {};
}

Status Bindings::CheckOverlaps(const Graph &graph) const
{
    const auto check = [&](size_t changed, size_t other) {
        return changed == other || !MayOverlap(bound_[changed].tensor, bound_[other].tensor)
                   ? Status()
                   : InvalidArgument(NameOf(graph, bound_[changed].storage), " overlaps ",
                                     NameOf(graph, bound_[other].storage));
    };
    const auto rangeIf = [this](bool isWanted, size_t i) {
        return isWanted ? ByteRange::Of(bound_[i].tensor.data, bound_[i].tensor.dataSize) : ByteRange();
    };
    // Inputs may share memory with each other, so those pairs are never looked at.
    for (const bool isWritten : {false, true}) {
        MKI_RETURN_IF_ERROR(ForEachMeeting(
            bound_.size(),
            [&](size_t i) { return rangeIf(!bound_[i].isChecked && bound_[i].isWritten == isWritten, i); },
            [&](size_t i) { return rangeIf(isWritten || bound_[i].isWritten, i); }, check));
    }
    return {};
}

Status Bindings::Apply(std::span<const Binding> given, Schedule &schedule, std::span<std::byte *> memory)
{
    MKI_RETURN_IF_ERROR(UseForOneRun(given));
    if (isApplied_) {
        return {};
    }
    const int64_t before = schedule.GetTokens();
    const Status counted = counter_ ? SetTokens(schedule) : Status();
    for (Bound &bound : bound_) {
        bound.isChecked = bound.isChecked && (!bound.varies || schedule.GetTokens() == before);
    }
    MKI_RETURN_IF_ERROR(counted);
    for (const Bound &bound : bound_) {
        MKI_RETURN_IF_ERROR(bound.isChecked ? Status() : CheckLayout(bound, schedule));
    }
    MKI_RETURN_IF_ERROR(CheckOverlaps(schedule.GetGraph()));
    for (Bound &bound : bound_) {
        memory[bound.storage] = static_cast<std::byte *>(bound.tensor.data);
        bound.isChecked = true;
    }
    isApplied_ = true;
    return {};
}

} // namespace Mki::Detail
