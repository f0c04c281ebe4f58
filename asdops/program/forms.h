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

/// Tensors with one layout share a form, so that equal layers of a model share their plans.
struct Form {
    enum Kind : uint8_t { WHOLE, RESHAPE, NARROW, PERMUTE };

    Kind kind = WHOLE;
    TensorDesc base = {}; ///< Of a whole tensor: all but the dims.
    ProgramDims dims = {};
    size_t parent = 0;   ///< Of a view: an earlier form.
    Dims axes = {};      ///< Not negative: the one that is narrowed, or the permutation.
    Extent start = {};   ///< On the narrowed axis.
    bool varies = false; ///< Between token counts.

    /// `ofParent` is ignored for a whole tensor.
    Result<Placement> At(int64_t tokens, const Placement &ofParent) const;
};

} // namespace Mki::Detail
