#pragma once

#include "mki/export.h"
#include "mki/tensor.h"

namespace Mki {

/// Copies each element between two host views that have the same dims and element size. It is plain on purpose: tests
/// check the kernels' own copies with it.
MKI_API void CopyElements(const Tensor &to, const Tensor &from);

} // namespace Mki
