#include "bindings/python/own_arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <memory>

#include "bindings/python/helpers.h"
#include "bindings/python/values.h"
#include "mki/memory.h"

namespace Mki::Python {
namespace {

enum PackingField : uint8_t { DTYPE, FORMAT, GROUP_SIZE, LAYOUT, FIRST_EXTENT };

} // namespace

NewArray NewExportedArray(const TensorDesc &desc, const Device &device)
{
    auto memory = std::make_unique<Buffer>(Unwrap(Buffer::Allocate(std::max<size_t>(desc.ByteSize(), 1), device)));
    void *data = memory->Data();
    const nb::capsule owner(memory.release(), [](void *buffer) noexcept { delete static_cast<Buffer *>(buffer); });
    const DLTensor form = Bindings::ToDlTensor(desc, device);
    const SVector<size_t> shape(desc.dims.begin(), desc.dims.end());
    nb::ndarray<nb::array_api> array(data, shape.size(), shape.data(), owner, nullptr,
                                     {form.dtype.code, form.dtype.bits, form.dtype.lanes}, form.device.device_type,
                                     form.device.device_id);
    return {array.cast(), data};
}

NewArray NewPackedWeight(const TensorDesc &desc, const Device &device)
{
    const size_t bytes = desc.ByteSize();
    const NewArray memory =
        NewExportedArray({.dtype = TENSOR_DTYPE_UINT8, .dims = {static_cast<int64_t>(bytes)}}, device);
    nb::object weight = nb::cast(PackedWeight{{desc, memory.data, bytes}, device, memory.array});
    helpers.showToTorch(weight, memory.array, ToPacking(desc));
    return {std::move(weight), memory.data};
}

// JAX, for one, narrows 64 bits to 32 without a word.
nb::object Adopt(nb::handle exported, const TensorDesc &desc, nb::handle like, StreamHandle stream)
{
    nb::object adopted = helpers.adopt(exported, like);
    if (adopted.is(exported)) {
        return adopted;
    }
    const DLDataType ours = Bindings::ToDlTensor(desc, {}).dtype;
    const DLDataType theirs = ArrayKind::Of(adopted).View(adopted, stream).tensor.dtype;
    if (theirs.code != ours.code || theirs.bits != ours.bits) {
        Raise(PyExc_TypeError, "it is ", desc.dtype,
              ", which the library of the first array would convert; enable that dtype there, or pass out");
    }
    return adopted;
}

nb::tuple ToPacking(const TensorDesc &desc)
{
    Dims numbers = {desc.dtype, desc.format, desc.groupSize, static_cast<int64_t>(desc.layout)};
    std::ranges::copy(desc.dims, std::back_inserter(numbers));
    return ToTuple(numbers);
}

TensorDesc FromPacking(nb::handle packing)
{
    const Dims numbers = ToDims(packing, "packing");
    if (numbers.size() < FIRST_EXTENT) {
        Raise(PyExc_ValueError, "packing is ", numbers, ", which describes no packed weight");
    }
    TensorDesc desc = {.dtype = static_cast<TensorDType>(numbers[DTYPE]),
                       .format = static_cast<TensorFormat>(numbers[FORMAT]),
                       .dims = {numbers.begin() + FIRST_EXTENT, numbers.end()},
                       .groupSize = static_cast<int32_t>(numbers[GROUP_SIZE]),
                       .layout = static_cast<WeightLayout>(numbers[LAYOUT])};
    Check(desc.Validate().At("packing"));
    return desc;
}

PackedWeight PackedWeightIn(nb::handle bytes, nb::handle packing)
{
    const ArrayView view = ArrayKind::Of(bytes).View(bytes, {});
    Tensor memory;
    Check(Bindings::ReadTensor(view.tensor, memory));
    if (memory.desc.dtype != TENSOR_DTYPE_UINT8 || !memory.desc.IsContiguous()) {
        Raise(PyExc_ValueError, "a packed weight's bytes are ", memory.desc, ", and need to be uint8 with no gaps");
    }
    memory.desc = FromPacking(packing);
    return {memory, Unwrap(Bindings::ToDevice(view.tensor.device)), nb::borrow(bytes)};
}

} // namespace Mki::Python
