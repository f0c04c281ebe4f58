#pragma once

// Internal: whether views share memory. The answers are exact, so interleaved views such as q and k of one fused row do
// not overlap. The search has a fixed budget, and strides that exhaust it are assumed to overlap.

#include <cstdint>

#include "mki/export.h"
#include "mki/tensor.h"
#include "mki/utils/function_ref.h"

namespace Mki {

/// Whether both list the same bytes in the same order. Axes of extent 1 do not matter.
MKI_INTERNAL_API bool IsSameView(const Tensor &a, const Tensor &b);

/// Whether any byte belongs to both.
MKI_INTERNAL_API bool MayOverlap(const Tensor &a, const Tensor &b);

/// Whether two indices name the same element, as they do along a stride of 0.
MKI_INTERNAL_API bool MayOverlapItself(const TensorDesc &desc);

struct ByteRange {
    uintptr_t begin = 0;
    uintptr_t end = 0;

    static ByteRange Of(const void *data, size_t bytes)
    {
        return {reinterpret_cast<uintptr_t>(data), reinterpret_cast<uintptr_t>(data) + bytes};
    }
};

/// Calls `check(i, j)` for each i and j below `count` for which `first(i)` meets `second(j)`, until one fails. An
/// empty range meets nothing. It sorts instead of trying every pair, and allocates nothing.
MKI_INTERNAL_API Status ForEachMeeting(size_t count, FunctionRef<ByteRange(size_t)> first,
                                       FunctionRef<ByteRange(size_t)> second,
                                       FunctionRef<Status(size_t, size_t)> check);

} // namespace Mki
