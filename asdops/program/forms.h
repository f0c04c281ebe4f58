#pragma once

// Internal: the layouts of a program's tensors, as functions of the token count.

#include <cstddef>
#include <cstdint>

#include "asdops/program.h"

namespace Mki::Detail {

inline constexpr int64_t kMaxFixedExtent = int64_t{1} << 60;
inline constexpr int64_t kMaxExtentPerToken = kMaxFixedExtent / kMaxProgramTokens;

/// Refuses an extent that could overflow at some token count.
Status CheckExtent(const Extent &extent);

/// A tensor within its storage, at one token count.
struct Placement {
    TensorDesc desc = {};
    size_t byteOffset = 0;
};

/// A form is a tensor's layout as a function of the token count. A whole tensor states its dims, such as [tokens, 192].
/// A view states how it derives from its parent's form, such as "narrow axis 1 to 64 elements from 128 on". Tensors
/// with the same layout share a form, so that the identical layers of a model share their plans.
struct Form {
    enum Kind : uint8_t { WHOLE, RESHAPE, NARROW, PERMUTE };

    Kind kind = WHOLE;
    TensorDesc base = {}; ///< For a whole tensor, this is its descriptor without the dims.
    ProgramDims dims = {};
    size_t parent = 0;   ///< For a view, this is the index of an earlier form.
    Dims axes = {};      ///< The narrowed axis or the permutation. No entry is negative.
    Extent start = {};   ///< The first index on the narrowed axis.
    bool varies = false; ///< Whether the layout depends on the token count.

    /// Evaluates the form at one token count. `ofParent` is the parent's result, and is ignored for a whole tensor.
    Result<Placement> At(int64_t tokens, const Placement &ofParent) const;
};

} // namespace Mki::Detail
