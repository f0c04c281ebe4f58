#include "op_desc/recording/captured_call.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "op_desc/files.h"
#include "op_desc/recording/portable_weight.h"
#include "op_desc/tensor_file.h"

namespace Mki::Detail {
namespace {

constexpr int64_t kMaxInlineIntegers = 256;

bool IsValid(const TensorDesc &desc) { return desc.IsPresent() && desc.Validate().Ok(); }

// Kernels take other paths for an address that is not a multiple of 16.
int64_t MisalignmentOf(const Tensor &tensor)
{
    const auto address = reinterpret_cast<uintptr_t>(tensor.data);
    return address % 16 == 0 ? 0 : static_cast<int64_t>(address % Buffer::kAlignment) / ElementSize(tensor.desc.dtype);
}

uint64_t StorageBytes(const TensorSpec &spec)
{
    return spec.offset * ElementSize(spec.desc.dtype) + spec.desc.ByteSize();
}

Tensor PageOf(Tensor cache, int64_t page)
{
    cache.desc.strides = cache.desc.Strides();
    cache.desc.dims[0] = 1;
    const int64_t skipped = page * cache.desc.strides[0] * ElementSize(cache.desc.dtype);
    return {cache.desc, static_cast<std::byte *>(cache.data) + skipped, cache.dataSize - skipped};
}

std::string NameOf(const Operation &operation, const LaunchParam &launch)
{
    constexpr size_t kMaxNamed = 3;
    const OperationSpec &spec = operation.GetSpec();
    std::string name(spec.name);
    for (const NamedValue &field : launch.GetParam().Values()) {
        if (const auto *text = std::get_if<std::string>(&field.value); text && field.name == spec.variantField) {
            name += " " + *text;
        }
    }
    for (size_t i = 0; i < std::min(launch.GetInTensorCount(), kMaxNamed); ++i) {
        name += launch.HasInTensor(i) ? StrCat(" ", launch.GetInDesc(i).dtype, launch.GetInDesc(i).dims) : "";
    }
    return name;
}

// The next power of two towards zero. The exact ends of a range would be two of the elements.
double Coarse(double value) { return value == 0 ? 0 : std::copysign(std::ldexp(1.0, std::ilogb(value)), value); }
int64_t Coarse(int64_t value)
{
    const auto magnitude = static_cast<int64_t>(std::bit_floor<uint64_t>(std::abs(std::max(value, -INT64_MAX))));
    return value < 0 ? -magnitude : magnitude;
}

Json::Object &MembersOf(Json &object) { return std::get<Json::Object>(object.value); }

} // namespace

std::vector<std::pair<size_t, size_t>> InPlacePairs(const LaunchParam &launch)
{
    std::vector<std::pair<size_t, size_t>> pairs;
    const std::span<const Tensor> inputs = launch.GetInTensors();
    for (size_t i = 0; i < launch.GetOutTensorCount(); ++i) {
        const Tensor &output = launch.GetOutTensor(i);
        const auto input = std::ranges::find_if(inputs, [&output](const Tensor &each) {
            return each.data == output.data && each.data != nullptr && each.desc.dims == output.desc.dims;
        });
        if (input != inputs.end()) {
            pairs.emplace_back(i, input - inputs.begin());
        }
    }
    return pairs;
}

bool IsOverwritten(const LaunchParam &launch, const Tensor &input)
{
    return std::ranges::count(launch.GetOutTensors(), input.data, &Tensor::data) != 0;
}

CapturedCall::CapturedCall(const Operation &operation, const LaunchParam &launch, const RunInfo &run, Capture capture)
    : launch_(launch), reader_(launch, run)
{
    described_.name = NameOf(operation, launch);
    described_.opName = operation.GetName();
    described_.param = launch.GetParam().Holds(*operation.GetSpec().param) ? launch.GetParam() : Any();
    described_.kernel = launch.GetPin();
    described_.tile = launch.GetTile();
    described_.require = launch.GetRequired();
    described_.inPlace = InPlacePairs(launch);
    if (launch.GetTarget().IsCpu() && launch.GetTarget().Validate().Ok()) {
        described_.threads = launch.GetTarget().workers;
    }
    SelectPages(operation);
    for (size_t i = 0; i < launch.GetInTensorCount(); ++i) {
        const std::vector<InputSpec> &inputs = operation.GetSpec().inputs;
        AddInput(i, capture != Capture::INDICES || (!inputs.empty() && inputs[std::min(i, inputs.size() - 1)].isIndex));
    }
    for (size_t i = 0; i < launch.GetOutTensorCount(); ++i) {
        AddOutput(i, capture);
    }
    if (std::ranges::all_of(described_.outStrides, &Dims::empty)) {
        described_.outStrides.clear();
    }
}

void CapturedCall::SelectPages(const Operation &operation)
{
    const PagedCache *paged = operation.GetSpec().pagedCache;
    if (paged == nullptr || !operation.Validate(launch_).Ok()) {
        return;
    }
    Result<PageSelection> selection = paged->select(launch_, [this](size_t input) { return IntegersOf(input); });
    if (selection.Ok()) {
        paged_ = paged;
        selection_ = std::move(*selection);
    }
}

TensorSpec CapturedCall::SpecOf(const Tensor &live, bool isPaged) const
{
    if (live.desc.IsPacked()) {
        return PortableSpecOf(live.desc);
    }
    TensorSpec spec = {.desc = live.desc, .offset = MisalignmentOf(live)};
    Dims &strides = spec.desc.strides;
    if (live.desc.IsContiguous() || (isPaged && strides[0] != std::ranges::max(strides))) {
        strides.clear();
    }
    if (isPaged) { // the unused entries of a page table say 0
        spec.desc.dims[0] = std::min(std::max<int64_t>(std::ssize(selection_.pages), 1), live.desc.dims[0]);
    }
    return spec;
}

// Random numbers in about the range of the first elements, since a logarithm or a probability cannot take just any.
TensorSource CapturedCall::StandInFor(const Tensor &live, bool isPaged) const
{
    const bool isFloat = kAnyFloatDtypes.Contains(live.desc.dtype);
    RandomSource usual = isFloat ? RandomSource() : RandomSource{0, 1};
    if (isPaged || live.desc.IsPacked() || live.desc.dtype == TENSOR_DTYPE_BOOL) {
        return usual;
    }
    Tensor first = live;
    first.desc.strides = live.desc.Strides();
    int64_t room = 1 << 16;
    for (size_t axis = live.desc.Rank(); axis-- > 0;) {
        first.desc.dims[axis] = std::min(first.desc.dims[axis], room);
        room /= first.desc.dims[axis];
    }
    if (isFloat) {
        const Result<Survey> survey = reader_.SurveyFloats(first);
        return survey.Ok() && survey->low <= survey->high ? RandomSource{Coarse(survey->low), Coarse(survey->high)}
                                                          : usual;
    }
    const Result<std::vector<int64_t>> values = reader_.ReadIntegers(first);
    if (!values.Ok()) {
        return usual;
    }
    const auto [low, high] = std::ranges::minmax(*values);
    const bool skipsZero = low < 0 && high > 0 && std::ranges::count(*values, 0) == 0; // as divisors do
    return RandomSource{skipsZero ? 1 : Coarse(low), Coarse(high)};
}

Result<std::vector<int64_t>> CapturedCall::IntegersOf(size_t input) const
{
    if (paged_ != nullptr && input == paged_->addresses) {
        return selection_.addresses;
    }
    return reader_.ReadIntegers(launch_.GetInTensor(input));
}

void CapturedCall::AddInput(size_t index, bool keepsElements)
{
    const Tensor &live = launch_.GetInTensor(index);
    TensorSpec &spec = described_.inTensors.emplace_back(TensorSpec{.desc = live.desc});
    if (!IsValid(live.desc)) {
        if (live.desc.IsPresent()) {
            MarkIncomplete(StrCat("input ", index, " had an invalid descriptor"));
        }
        return;
    }
    const bool isPaged = paged_ != nullptr && std::ranges::count(paged_->caches, index) != 0;
    const bool isFloat = kAnyFloatDtypes.Contains(live.desc.dtype);
    spec = paged_ != nullptr && index == paged_->addresses
               ? TensorSpec{{.dtype = live.desc.dtype, .dims = live.desc.dims}}
               : SpecOf(live, isPaged);
    if (live.Numel() == 0) {
        return;
    }
    if (!keepsElements) {
        spec.source = spec.imported ? TensorSource() : StandInFor(live, isPaged);
        described_.note = "Weights and activations are random. MKI_RECORD_DATA=1 records them.";
    } else if (!isFloat && spec.desc.strides.empty() && live.Numel() <= kMaxInlineIntegers) {
        spec.offset = 0;
        if (const Result<std::vector<int64_t>> values = IntegersOf(index); values.Ok()) {
            spec.source = DataSource{{values->begin(), values->end()}};
        } else {
            MarkIncomplete(StrCat("input ", index, " could not be read: ", values.GetStatus().Message()));
        }
    } else {
        parts_.push_back({&live, index, StrCat("in", index), spec, isPaged});
    }
}

void CapturedCall::AddOutput(size_t index, Capture capture)
{
    const Tensor &live = launch_.GetOutTensor(index);
    Dims &strides = described_.outStrides.emplace_back();
    if (!IsValid(live.desc) || live.desc.IsPacked()) {
        return;
    }
    const bool isPaged = paged_ != nullptr && paged_->areOutputs;
    const TensorSpec spec = SpecOf(live, isPaged);
    if (std::ranges::count(described_.inPlace, index, &std::pair<size_t, size_t>::first) == 0) {
        strides = spec.desc.strides;
        described_.outOffset = std::max(described_.outOffset, spec.offset);
    }
    if (capture == Capture::INPUTS_AND_OUTPUTS) {
        parts_.push_back(
            {&live, {}, StrCat("out", index), {{.dtype = spec.desc.dtype, .dims = spec.desc.dims}}, isPaged});
    }
}

uint64_t CapturedCall::DataBytes() const
{
    uint64_t bytes = 0;
    for (const Part &part : parts_) {
        bytes += part.isLeftOut ? 0 : std::min(StorageBytes(part.spec), UINT64_MAX - bytes);
    }
    return bytes;
}

void CapturedCall::LeaveOutData(std::string_view reason)
{
    for (Part &part : parts_) {
        part.isLeftOut = true;
        part.copy.reset();
    }
    MarkIncomplete(reason);
}

void CapturedCall::MarkIncomplete(std::string_view reason)
{
    described_.incomplete = IsComplete() ? reason : described_.incomplete;
}

Status CapturedCall::Fill(const Part &part, const Tensor &copy) const
{
    const Tensor &live = *part.live;
    if (live.desc.IsPacked()) {
        return CopyPortably(reader_, live, copy);
    }
    if (paged_ != nullptr && part.input == paged_->addresses) {
        VisitDtype<kIndexDtypes>(
            copy.desc.dtype, [&]<class T>() { std::ranges::copy(selection_.addresses, static_cast<T *>(copy.data)); });
        return {};
    }
    if (!part.isPaged) {
        return reader_.Copy(live, copy);
    }
    for (int64_t page = 0; page < std::ssize(selection_.pages) && live.Numel() != 0; ++page) {
        MKI_RETURN_IF_ERROR(reader_.Copy(PageOf(live, selection_.pages[page]), PageOf(copy, page)));
    }
    return {};
}

void CapturedCall::Take(Part &part)
{
    if (part.isLeftOut || part.copy) {
        return;
    }
    const auto copy = [&]() -> Status {
        MKI_RETURN_IF_ERROR(reader_.Check(*part.live));
        // The gaps of a view belong to something else, so they are saved as zeros.
        MKI_ASSIGN_OR_RETURN(OwnedTensor zeros, Materialize({part.spec.desc, FillSource(), part.spec.offset}));
        MKI_RETURN_IF_ERROR(Fill(part, zeros.tensor));
        part.copy = std::move(zeros);
        return {};
    };
    const Status status = copy();
    part.isLeftOut = !status.Ok();
    if (part.isLeftOut && part.input) {
        MarkIncomplete(StrCat("input ", *part.input, " could not be read: ", status.Message()));
    }
}

void CapturedCall::TakeOverwrittenInputs()
{
    for (Part &part : parts_) {
        if (part.input && IsOverwritten(launch_, *part.live)) {
            Take(part);
        }
    }
}

void CapturedCall::TakeInputs()
{
    for (Part &part : parts_) {
        if (part.input) {
            Take(part);
        }
    }
}

void CapturedCall::TakeOutputs()
{
    for (Part &part : parts_) {
        if (!part.input) {
            Take(part);
        }
    }
}

Status CapturedCall::Save(const std::filesystem::path &folder, const std::string &stem, Json::Object seen)
{
    // Its name is this writer's alone, so a case never refers to the tensors of a rival for the same stem.
    const std::string fileName = StrCat(stem, ".", UniqueName(), ".safetensors");
    Json json = ToJson(described_);
    Json::Object &members = MembersOf(json);
    auto &inputs = std::get<Json::Array>(std::ranges::find(members, "inTensors", &JsonMember::key)->value.value);
    Json::Array outputs;
    std::vector<NamedTensor> tensors;
    for (const Part &part : parts_) {
        if (!part.copy) {
            continue;
        }
        const TensorDesc flat = {
            .dtype = part.spec.desc.dtype,
            .dims = {static_cast<int64_t>(StorageBytes(part.spec)) / ElementSize(part.spec.desc.dtype)}};
        const Buffer &storage = part.copy->storage;
        tensors.push_back(
            {part.key, part.spec.IsView() ? Tensor{flat, storage.Data(), storage.Size()} : part.copy->tensor});
        // `ToJson` would make the path absolute, and the folder must be free to move.
        Json::Object &source = MembersOf(part.input ? inputs[*part.input] : outputs.emplace_back(Json::Object()));
        source.push_back({"file", fileName});
        source.push_back({"key", part.key});
    }
    if (!outputs.empty()) {
        seen.push_back({"outTensors", std::move(outputs)});
    }
    members.push_back({"recorded", std::move(seen)});
    if (!tensors.empty()) {
        MKI_RETURN_IF_ERROR(WriteSafetensors(folder / fileName, tensors, Readers::OWNER));
    }
    return WriteFile(folder / (stem + ".json"), ToString(json) + "\n", Readers::OWNER);
}

} // namespace Mki::Detail
