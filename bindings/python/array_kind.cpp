#include "bindings/python/array_kind.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "bindings/python/helpers.h"
#include "bindings/python/values.h"
#include "mki/memory.h"

namespace Mki::Python {
namespace {

using Bindings::DataOf, Bindings::ToDevice;

constexpr const char *kVersionedCapsule = "dltensor_versioned";

void CheckCall(int result)
{
    if (result != 0) {
        nb::raise_python_error();
    }
}

void Delete(void *pointer) noexcept
{
    if (auto *managed = static_cast<DLManagedTensorVersioned *>(pointer); managed->deleter != nullptr) {
        managed->deleter(managed);
    }
}

ArrayView ViewOfManaged(const DLManagedTensorVersioned &managed, nb::object keeper)
{
    if (managed.version.major != DLPACK_MAJOR_VERSION) {
        Raise(PyExc_BufferError, "it has DLPack ", managed.version.major, ", needs ", DLPACK_MAJOR_VERSION);
    }
    // What is written to a copy would be lost.
    const bool isWritable = (managed.flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
    return {managed.dl_tensor, isWritable, std::move(keeper)};
}

// The capsule is not marked as used, so that its own destructor releases the tensor.
ArrayView ViewOfCapsule(nb::object capsule, bool isLegacyWritable)
{
    if (PyCapsule_IsValid(capsule.ptr(), kVersionedCapsule) != 0) {
        const void *managed = PyCapsule_GetPointer(capsule.ptr(), kVersionedCapsule);
        return ViewOfManaged(*static_cast<const DLManagedTensorVersioned *>(managed), std::move(capsule));
    }
    if (PyCapsule_IsValid(capsule.ptr(), "dltensor") == 0) {
        Raise(PyExc_TypeError, "its __dlpack__ returned no DLPack capsule");
    }
    const void *managed = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
    return {static_cast<const DLManagedTensor *>(managed)->dl_tensor, isLegacyWritable, std::move(capsule)};
}

// Calls `array.__dlpack__(stream=stream, max_version=..., copy=False)`.
ArrayView ViewByProtocol(nb::handle array, Library library, nb::handle stream)
{
    // A capsule from before DLPack 1.0 cannot say that it is read-only. These two give one only if it is not.
    const bool isLegacyWritable = library == Library::NUMPY || library == Library::TORCH;
    const std::array arguments = {array.ptr(), stream.ptr(), helpers.dlpackVersion.ptr(), Py_False};
    PyObject *capsule =
        PyObject_VectorcallMethod(helpers.dlpackName.ptr(), arguments.data(), 1, helpers.dlpackKeywords.ptr());
    if (capsule != nullptr) {
        return ViewOfCapsule(nb::steal(capsule), isLegacyWritable);
    }
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
        nb::raise_python_error();
    }
    PyErr_Clear(); // before DLPack 1.0 there was only one keyword
    return ViewOfCapsule(array.attr(helpers.dlpackName)(nb::arg("stream") = stream), isLegacyWritable);
}

ArrayView ViewOfNumpy(nb::handle array)
{
    try {
        return ViewByProtocol(array, Library::NUMPY, nb::none());
    } catch (const nb::python_error &) {
        const nb::object dtype = array.attr("dtype");
        const auto *info = std::ranges::find(kDtypeInfos, nb::cast<std::string>(dtype.attr("name")), &DtypeInfo::name);
        if (info == kDtypeInfos.end() || !nb::cast<bool>(dtype.attr("isnative"))) {
            throw;
        }
        ArrayView view = ViewByProtocol(helpers.rawBits(array), Library::NUMPY, nb::none());
        view.tensor.dtype.code = info->dlpackCode;
        return view;
    }
}

// DLPack tells of none of these states, and each would give a wrong result in silence.
void CheckTorchTensor(nb::handle tensor)
{
    if (tensor.attr(helpers.requiresGradName).is(Py_True) && helpers.isTorchGradEnabled().is(Py_True)) {
        Raise(PyExc_ValueError, "it requires a gradient, which would be lost; use torch.no_grad() or detach()");
    }
    if (tensor.attr(helpers.isNegName)().is(Py_True)) {
        Raise(PyExc_ValueError, "its memory holds the negatives of its values; use resolve_neg()");
    }
    helpers.checkTorchModes(tensor);
}

// A tensor of `functionalize`, or one whose storage was freed, has its offset for an address.
void CheckTorchMemory(nb::handle tensor, const DLTensor &view)
{
    const auto offset = nb::cast<uintptr_t>(tensor.attr(helpers.storageOffsetName)());
    if (offset != 0 && reinterpret_cast<uintptr_t>(DataOf(view)) == offset * view.dtype.bits / 8 &&
        std::none_of(view.shape, view.shape + view.ndim, [](int64_t extent) { return extent == 0; })) {
        Raise(PyExc_ValueError, "it has no memory of its own");
    }
}

DLManagedTensorVersioned *NewHostTensor(const TensorDesc &desc)
{
    struct Owner {
        TensorDesc desc;
        Buffer memory;
        DLManagedTensorVersioned managed = {}; // NOLINT(bugprone-invalid-enum-default-initialization)
    };
    Buffer memory = Unwrap(Buffer::Allocate(desc.ByteSize()));
    auto *owner = new Owner{desc, std::move(memory)};
    owner->desc.strides = desc.Strides(); // DLPack 1.2 wants them written out
    owner->managed = {.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                      .manager_ctx = owner,
                      .deleter = [](DLManagedTensorVersioned *self) { delete static_cast<Owner *>(self->manager_ctx); },
                      .flags = 0,
                      .dl_tensor = Bindings::ToDlTensor(owner->desc, {})};
    owner->managed.dl_tensor.data = owner->memory.Data();
    return &owner->managed;
}

DLManagedTensorVersioned *NewTensorOf(const DLPackExchangeAPI &exchange, const TensorDesc &desc, const Device &device)
{
    DLTensor prototype = Bindings::ToDlTensor(desc, device);
    DLManagedTensorVersioned *managed = nullptr;
    std::string error;
    const auto setError = [](void *text, const char *, const char *message) {
        *static_cast<std::string *>(text) = message;
    };
    if (exchange.managed_tensor_allocator(&prototype, &managed, &error, setError) != 0) {
        Raise(PyExc_MemoryError, error);
    }
    return managed;
}

const DLPackExchangeAPI *FindExchange(nb::handle type)
{
    constexpr const char *kName = "dlpack_exchange_api";
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) {
        return nullptr;
    }
    const auto *table = static_cast<const DLPackExchangeAPI *>(PyCapsule_GetPointer(capsule.ptr(), kName));
    return table->header.version.major == DLPACK_MAJOR_VERSION ? table : nullptr;
}

} // namespace

ArrayKind ArrayKind::Of(nb::handle value)
{
    // The GIL guards it. Each key is kept alive, or a new type could take its address.
    static std::unordered_map<PyObject *, ArrayKind> known;
    constexpr size_t kMaxKnown = 256; // a program may make types without end

    const nb::handle type = value.type();
    if (const auto found = known.find(type.ptr()); found != known.end()) {
        return found->second;
    }
    ArrayKind kind;
    kind.library_ = static_cast<Library>(nb::cast<uint8_t>(helpers.libraryOf(type)));
    kind.exchange_ = FindExchange(type);
    if (known.size() < kMaxKnown && known.emplace(type.ptr(), kind).second) {
        type.inc_ref();
    }
    return kind;
}

Device ArrayKind::DeviceOf(nb::handle array) const
{
    if (library_ == Library::NUMPY) {
        return {};
    }
    if (exchange_ != nullptr) {
        return Unwrap(ToDevice(ViewByExchange(array).tensor.device));
    }
    const Dims pair = ToDims(array.attr("__dlpack_device__")(), "__dlpack_device__()");
    if (pair.size() != 2) {
        Raise(PyExc_TypeError, "__dlpack_device__() is ", pair, ", needs two integers");
    }
    return Unwrap(ToDevice({static_cast<DLDeviceType>(pair[0]), static_cast<int32_t>(pair[1])}));
}

StreamHandle ArrayKind::CurrentStream(const Device &device) const
{
    StreamHandle stream = nullptr;
    if (exchange_ != nullptr && !device.IsCpu()) {
        CheckCall(exchange_->current_work_stream(kDLCUDA, device.ordinal, &stream));
    }
    return stream;
}

// The table's functions order no streams.
bool ArrayKind::CanExchange(const Device &device, StreamHandle stream) const
{
    return exchange_ != nullptr && (device.IsCpu() || CurrentStream(device) == stream);
}

ArrayView ArrayKind::View(nb::handle array, std::optional<StreamHandle> stream) const
{
    if (library_ == Library::NUMPY) {
        return ViewOfNumpy(array);
    }
    if (library_ != Library::TORCH) {
        return ViewOfOther(array, stream);
    }
    CheckTorchTensor(array);
    ArrayView view = ViewOfOther(array, stream);
    CheckTorchMemory(array, view.tensor);
    return view;
}

ArrayView ArrayKind::ViewOfOther(nb::handle array, std::optional<StreamHandle> stream) const
{
    if (exchange_ != nullptr) {
        ArrayView view = ViewByExchange(array);
        if (!stream || CanExchange(Unwrap(ToDevice(view.tensor.device)), *stream)) {
            return view;
        }
    }
    // The protocol calls the default stream 1.
    const nb::int_ number(std::max<uintptr_t>(reinterpret_cast<uintptr_t>(stream.value_or(nullptr)), 1));
    // PyTorch's `__dlpack__` refuses every tensor that requires a gradient, as each `nn.Parameter` does.
    const nb::object exported = library_ == Library::TORCH ? array.attr("detach")() : nb::borrow(array);
    return ViewByProtocol(exported, library_, DeviceOf(array).IsCpu() ? nb::handle(Py_None) : nb::handle(number));
}

ArrayView ArrayKind::ViewByExchange(nb::handle array) const
{
    // This shortcut cannot say that an array is read-only, which PyTorch's never are.
    if (library_ == Library::TORCH && exchange_->dltensor_from_py_object_no_sync != nullptr) {
        ArrayView view;
        CheckCall(exchange_->dltensor_from_py_object_no_sync(array.ptr(), &view.tensor));
        return view;
    }
    DLManagedTensorVersioned *managed = nullptr;
    CheckCall(exchange_->managed_tensor_from_py_object_no_sync(array.ptr(), &managed));
    return ViewOfManaged(*managed, nb::capsule(managed, Delete));
}

NewArray ArrayKind::Allocate(const TensorDesc &desc, const Device &device, StreamHandle stream) const
{
    if (library_ == Library::NUMPY && device.IsCpu()) {
        nb::object array = helpers.newNumpyArray(ToTuple(desc.dims), ToString(desc.dtype).c_str());
        void *data = DataOf(ViewOfNumpy(array).tensor);
        return {std::move(array), data};
    }
    return CanExchange(device, stream) ? AllocateByExchange(desc, device) : NewArray();
}

NewArray ArrayKind::AllocateByExchange(const TensorDesc &desc, const Device &device) const
{
    // On a GPU, the library's allocator knows its streams and graphs. On the CPU it would only take longer.
    DLManagedTensorVersioned *managed = device.IsCpu() ? NewHostTensor(desc) : NewTensorOf(*exchange_, desc, device);
    // A library is told no strides, and may choose its own.
    if (Tensor made;
        !device.IsCpu() && !(Bindings::ReadTensor(managed->dl_tensor, made).Ok() && made.desc.IsContiguous())) {
        Delete(managed);
        return {};
    }
    void *data = DataOf(managed->dl_tensor);
    void *array = nullptr;
    CheckCall(exchange_->managed_tensor_to_py_object_no_sync(managed, &array));
    return {nb::steal(static_cast<PyObject *>(array)), data};
}

} // namespace Mki::Python
