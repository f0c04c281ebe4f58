#pragma once

// ggml's tensors as ours. Its axes run the other way: `ne[0]` is our last.

#include <ggml.h>

#include "mki/tensor.h"

namespace Mki::Ggml {

/// A view with `rank` axes. It fails for a quantised type, for a packed weight, and if a dropped axis is longer than 1.
Result<Tensor> ViewOf(const ggml_tensor *tensor, size_t rank = GGML_MAX_DIMS);
/// The same for a source that may be null, and is then absent.
Result<Tensor> OptionalViewOf(const ggml_tensor *tensor, size_t rank);

/// The tensor that owns the memory.
inline const ggml_tensor *RootOf(const ggml_tensor *tensor)
{
    return tensor->view_src != nullptr ? tensor->view_src : tensor;
}

/// Whether a kernel may write one while it reads the other: they are the same view, or lie apart.
bool AreSameOrApart(const ggml_tensor *a, const ggml_tensor *b);

} // namespace Mki::Ggml
