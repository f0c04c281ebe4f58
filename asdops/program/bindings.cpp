#include "asdops/program/bindings.h"

#include <algorithm>

#include "mki/overlap.h"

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

bool RangesMeet(const Tensor &a, const Tensor &b)
{
    const auto gap = reinterpret_cast<uintptr_t>(a.data) - reinterpret_cast<uintptr_t>(b.data);
    return gap < b.dataSize || -gap < a.dataSize;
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
    return bindings;
}

Status Bindings::Bind(std::string_view name, const Tensor &tensor)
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
    Bound &bound = bound_[found->second];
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

Status Bindings::Check(const Bound &bound, const Schedule &schedule) const
{
    const Graph &graph = schedule.GetGraph();
    if (!bound.tensor.desc.IsPresent()) {
        return InvalidArgument(NameOf(graph, bound.storage), " is not bound");
    }
    if (const TensorDesc &wanted = schedule.DescOf(bound.storage); !IsLaidOutLike(bound.tensor.desc, wanted)) {
        const ProgramDims &declared = graph.forms[graph.storages[bound.storage].form].dims;
        return InvalidArgument(NameOf(graph, bound.storage), " is ", bound.tensor.desc, ", needs ", wanted,
                               bound.varies ? StrCat(", as its dims are ", declared) : "");
    }
    for (const Bound &other : bound_) {
        if ((bound.isWritten || other.isWritten) && &other != &bound && RangesMeet(bound.tensor, other.tensor) &&
            MayOverlap(bound.tensor, other.tensor)) {
            return InvalidArgument(NameOf(graph, bound.storage), " overlaps ", NameOf(graph, other.storage));
        }
    }
    return {};
}

Status Bindings::Apply(Schedule &schedule, std::span<std::byte *> memory)
{
    if (isApplied_) {
        return {};
    }
    const int64_t before = schedule.GetTokens();
    const Status counted = counter_ ? SetTokens(schedule) : Status();
    for (Bound &bound : bound_) {
        bound.isChecked = bound.isChecked && (!bound.varies || schedule.GetTokens() == before);
    }
    MKI_RETURN_IF_ERROR(counted);
    for (Bound &bound : bound_) {
        if (!bound.isChecked) {
            MKI_RETURN_IF_ERROR(Check(bound, schedule));
            memory[bound.storage] = static_cast<std::byte *>(bound.tensor.data);
            bound.isChecked = true;
        }
    }
    isApplied_ = true;
    return {};
}

} // namespace Mki::Detail
