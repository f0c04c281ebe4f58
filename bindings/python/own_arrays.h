#pragma once

// Results whose memory is ours, because no library can allocate them.

#include "bindings/python/array_kind.h"

namespace Mki::Python {

/// The output of PackWeight or ImportWeight.
struct PackedWeight {
    Tensor tensor;
    Device device;
    nb::object owner; ///< An array of its bytes.
};

/// An array that any library can adopt through DLPack.
NewArray NewExportedArray(const TensorDesc &desc, const Device &device);
NewArray NewPackedWeight(const TensorDesc &desc, const Device &device);
/// `exported` as an array of the library of `like`. It raises if that library would change its dtype.
nb::object Adopt(nb::handle exported, const TensorDesc &desc, nb::handle like, StreamHandle stream);

/// A packed descriptor as integers, and back, so that PyTorch's graphs can hold one.
nb::tuple ToPacking(const TensorDesc &desc);
TensorDesc FromPacking(nb::handle packing);
/// The weight whose bytes that array holds.
PackedWeight PackedWeightIn(nb::handle bytes, nb::handle packing);

} // namespace Mki::Python
