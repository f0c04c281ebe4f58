#pragma once

// Between DLPack's tensors and ours.

#include <dlpack/dlpack.h>

#include "mki/target.h"
#include "mki/tensor.h"

namespace Mki::Bindings {

Result<Device> ToDevice(DLDevice device);
DLDevice ToDlDevice(const Device &device);

/// The first element, or null.
void *DataOf(const DLTensor &tensor);

/// Makes an absent `view` one of the same memory. A dtype that we lack is UNSUPPORTED. Strides that make no difference
/// are dropped, so that one plan serves every library's spelling of a layout.
Status ReadTensor(const DLTensor &tensor, Tensor &view);

/// A tensor with no data, whose shape and strides point into `desc`. DLPack has no packed formats, so a packed
/// descriptor gets an opaque dtype that only `ReadTensor` reads.
DLTensor ToDlTensor(const TensorDesc &desc, const Device &device);

} // namespace Mki::Bindings
