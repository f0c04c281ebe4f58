#include "bindings/python/arguments.h"

#include <algorithm>

#include "bindings/python/values.h"

namespace Mki::Python {
namespace {

using Bindings::Slot;

constexpr std::string_view kRanksField = "ranks";

bool HasField(const OperationSpec &spec, std::string_view name)
{
    const std::span<const FieldInfo> fields = spec.param->fields();
    return std::ranges::find(fields, name, &FieldInfo::name) != fields.end();
}

// `Scalar` would truncate 2.5 to an integer, and read 2 as true.
uint64_t ToElement(const FieldValue &number, TensorDType dtype)
{
    const auto *flag = std::get_if<bool>(&number);
    const auto *integer = std::get_if<int64_t>(&number);
    const auto *real = std::get_if<double>(&number);
    if (flag == nullptr && (integer == nullptr || dtype == TENSOR_DTYPE_BOOL) &&
        (real == nullptr || !kAnyFloatDtypes.Contains(dtype))) {
        Raise(PyExc_TypeError, Spell(number), " is no ", dtype, ", and dtypes are never promoted");
    }
    const Scalar scalar = real != nullptr ? Scalar(*real) : Scalar(flag != nullptr ? int64_t{*flag} : *integer);
    const Result<uint64_t> bits = scalar.ToBits(dtype);
    if (!bits.Ok()) {
        Raise(PyExc_OverflowError, bits.GetStatus().Message());
    }
    return *bits;
}

} // namespace

Arguments::Arguments(Bindings::Call &call, Use use, const nb::args &inputs, const nb::kwargs &keywords)
    : call_(call), use_(use)
{
    for (const nb::handle input : inputs) {
        inputs_.push_back(input);
    }
    Any param = call_.GetLaunch().GetParam();
    for (const auto [name, value] : keywords) {
        ReadKeyword(ToText(name, "a keyword"), value, param);
    }
    call_.GetLaunch().SetParam(param);
    ReadTensors();
}

Arguments::Arguments(Bindings::Call &call, const nb::tuple &inputs, const nb::dict &options,
                     std::span<const std::string_view> setFields)
    : call_(call), use_(Use::RUN)
{
    for (const nb::handle input : inputs) {
        inputs_.push_back(input);
    }
    for (const std::string_view name : setFields) {
        NoteField(name);
    }
    for (const auto [name, value] : options) {
        ReadOption(ToText(name, "a keyword"), value);
    }
    ReadTensors();
}

void Arguments::NoteField(std::string_view name)
{
    hasSeed_ = hasSeed_ || name == kSeedField;
    hasRanks_ = hasRanks_ || name == kRanksField;
}

void Arguments::ReadTensors()
{
    if (communicator_ && !hasRanks_ && use_ != Use::RUN_PLAN && HasField(call_.GetOperation().GetSpec(), kRanksField)) {
        Any param = call_.GetLaunch().GetParam();
        Check(param.SetField(kRanksField, communicator_->Size()));
        call_.GetLaunch().SetParam(param);
    }
    const bool hasOwnStream = stream_.has_value();
    for (size_t i = 0; i < inputs_.size(); ++i) {
        ReadTensor({false, i}, inputs_[i]);
    }
    if (call_.GetOperation().GetSpec().updatesInPlace) {
        UpdateInputsInPlace();
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
        ReadTensor({true, i}, outputs_[i]);
    }
    if (!numberInputs_.empty()) {
        ReadNumbers();
    }
    if (hasOwnStream && call_.GetDevice().IsCpu()) {
        Raise(PyExc_ValueError, call_.GetOperation().GetName(), ": stream is given, but the call is on cpu");
    }
}

bool Arguments::LacksSeed() const
{
    const OperationSpec &spec = call_.GetOperation().GetSpec();
    if (hasSeed_ || !HasField(spec, kSeedField)) {
        return false;
    }
    const auto rng = std::ranges::find(spec.inputs, "rng", &InputSpec::name);
    return !call_.GetLaunch().HasInTensor(rng - spec.inputs.begin());
}

void Arguments::UpdateInputsInPlace()
{
    for (const auto &[output, input] : call_.GetOperation().GetSpec().inPlace) {
        if (input >= inputs_.size() || !inputs_[input].is_valid() || inputs_[input].is_none()) {
            continue;
        }
        outputs_.resize(std::max(outputs_.size(), output + 1));
        if (!outputs_[output].is_valid()) {
            outputs_[output] = nb::borrow(inputs_[input]);
        }
    }
}

void Arguments::ReadKeyword(std::string_view name, nb::handle value, Any &param)
{
    const std::string_view operation = call_.GetOperation().GetName();
    if (ReadOption(name, value) || ReadNamedInput(name, value)) {
        return;
    }
    if (use_ == Use::RUN_PLAN) {
        Raise(PyExc_TypeError, operation, ": a plan takes inputs, out, stream and communicator, and no \"", name, "\"");
    }
    NoteField(name);
    Check(param.SetField(name, ToFieldValue(value, name)).At(operation), ErrorCode::NOT_FOUND);
}

bool Arguments::ReadOption(std::string_view name, nb::handle value)
{
    const std::string_view operation = call_.GetOperation().GetName();
    if (!IsOption(name, use_)) {
        return false;
    }
    if (value.is_none()) {
        return true;
    }
    if (name == "out") {
        ReadOut(value);
    } else if (name == "stream") {
        stream_ = ToStream(value);
    } else if (name == "communicator") {
        communicator_ = ToCommunicator(value);
    } else if (name == "target") {
        target_ = ToText(value, name);
    } else if (name == "kernel") {
        Check(call_.Pin(ToText(value, name)));
    } else if (name == "threads") {
        Check(call_.SetThreads(ToFieldValue(value, name)).At(operation));
    } else if (name == "tile") {
        call_.GetLaunch().SetTile(ToDims(value, name));
    } else {
        const bool isOne = nb::isinstance<nb::str>(value) || !nb::isinstance<nb::iterable>(value);
        for (const nb::handle promise : isOne ? nb::make_tuple(value) : nb::tuple(value)) {
            Check(call_.Require(ToText(promise, name)).At(operation));
        }
    }
    return true;
}

bool Arguments::ReadNamedInput(std::string_view name, nb::handle value)
{
    const OperationSpec &spec = call_.GetOperation().GetSpec();
    const auto found = std::ranges::find(spec.inputs, name, &InputSpec::name);
    if (found == spec.inputs.end() || HasField(spec, name)) {
        return false;
    }
    const auto index = static_cast<size_t>(found - spec.inputs.begin());
    inputs_.resize(std::max(inputs_.size(), index + 1));
    if (inputs_[index].is_valid()) {
        Raise(PyExc_TypeError, call_.NameOf({false, index}), " is given twice");
    }
    inputs_[index] = value;
    return true;
}

void Arguments::ReadOut(nb::handle value)
{
    if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr())) {
        outputs_.push_back(nb::borrow(value));
        return;
    }
    for (const nb::handle output : value) {
        outputs_.push_back(output.is_none() ? nb::object() : nb::borrow(output));
    }
    if (outputs_.empty()) {
        Raise(PyExc_ValueError, call_.GetOperation().GetName(), ": out is empty");
    }
}

void Arguments::ReadTensor(Slot slot, nb::handle value)
{
    Tensor &tensor = call_.TensorAt(slot);
    if (!value.is_valid() || value.is_none()) {
        return;
    }
    if (value.type().is(nb::type<PackedWeight>())) {
        const auto &weight = nb::cast<const PackedWeight &>(value);
        Check(call_.Set(slot, weight.tensor, weight.device));
        return;
    }
    if (use_ == Use::PLAN && value.type().is(nb::type<TensorDesc>())) {
        tensor.desc = nb::cast<const TensorDesc &>(value);
        return;
    }
    ArrayKind kind;
    ArrayView view;
    try {
        kind = ArrayKind::Of(value);
        if (kind.GetLibrary() == Library::NUMBER) {
            if (slot.isOutput) {
                Raise(PyExc_TypeError, "out has a number, needs an array");
            }
            numberInputs_.push_back(slot.index);
            return;
        }
        view = kind.View(value, stream_);
    } catch (nb::python_error &error) {
        RaiseAt(error, call_.NameOf(slot));
    }
    if (slot.isOutput && !view.isWritable) {
        Raise(PyExc_ValueError, call_.NameOf(slot),
              ": out is read-only, or its library gives a DLPack capsule too old to say");
    }
    Check(call_.Set(slot, view.tensor), ErrorCode::UNSUPPORTED);
    keepers_.push_back(std::move(view.keeper));
    if (!firstArray_.is_valid()) {
        firstArray_ = value;
        firstKind_ = kind;
        stream_ = stream_ ? *stream_ : kind.CurrentStream(call_.GetDevice());
    }
}

bool Arguments::TakesFloat32Numbers() const
{
    LaunchParam trial = call_.GetLaunch();
    trial.GetOutTensors().clear();
    for (const size_t index : numberInputs_) {
        trial.GetInTensor(index).desc = {.dtype = TENSOR_DTYPE_FLOAT};
    }
    return call_.GetOperation().InferShape(trial).Ok();
}

// A number is a tensor of rank 0 with the dtype of the last input that is an array. Where that would round it to 16
// bits and the operation allows, it is a float32.
void Arguments::ReadNumbers()
{
    TensorDType dtype = TENSOR_DTYPE_UNDEFINED;
    for (const Tensor &input : call_.GetLaunch().GetInTensors()) {
        dtype = input.desc.IsPresent() ? input.desc.dtype : dtype;
    }
    if ((dtype == TENSOR_DTYPE_FLOAT16 || dtype == TENSOR_DTYPE_BF16) && TakesFloat32Numbers()) {
        dtype = TENSOR_DTYPE_FLOAT;
    }
    numberBits_.reserve(numberInputs_.size());
    for (const size_t index : numberInputs_) {
        const Slot slot = {false, index};
        try {
            if (dtype == TENSOR_DTYPE_UNDEFINED) {
                Raise(PyExc_TypeError, "a number takes its dtype from an array among the inputs, and there is none");
            }
            numberBits_.push_back(ToElement(ToFieldValue(inputs_[index], "the number"), dtype));
        } catch (nb::python_error &error) {
            RaiseAt(error, call_.NameOf(slot));
        }
        Check(call_.Set(slot, {{.dtype = dtype}, &numberBits_.back(), sizeof(uint64_t)}, Device()));
    }
}

bool IsOption(std::string_view name, Use use)
{
    const bool isWish = name == "kernel" || name == "require" || name == "threads" || name == "tile";
    return name == "out" || name == "communicator" || name == (use == Use::PLAN ? "target" : "stream") ||
           (isWish && use != Use::RUN_PLAN);
}

std::optional<Communicator> ToCommunicator(nb::handle value)
{
    if (value.is_none()) {
        return std::nullopt;
    }
    // MPICH's handles have 32 bits, and mpi4py gives them without a sign. Open MPI's are pointers.
    int64_t handle = 0;
    if (PyBool_Check(value.ptr()) || !nb::try_cast(nb::getattr(value, "handle", value), handle, false) ||
        handle < INT32_MIN || handle > UINT32_MAX) {
        Raise(PyExc_TypeError, "communicator is ", nb::repr(value).c_str(),
              ", needs one of mpi4py 4 over MPICH, or its MPI_Comm as an int");
    }
    return Unwrap(Communicator::WrapMpi(static_cast<int>(handle)));
}

std::optional<StreamHandle> ToStream(nb::handle value)
{
    uintptr_t address = 0;
    if (value.is_none()) {
        return std::nullopt;
    }
    if (PyBool_Check(value.ptr()) || !nb::try_cast(value, address, false)) {
        Raise(PyExc_TypeError, "stream is ", nb::repr(value).c_str(), ", needs a cudaStream_t as an int");
    }
    return reinterpret_cast<StreamHandle>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace Mki::Python
