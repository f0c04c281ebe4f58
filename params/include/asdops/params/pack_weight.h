#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `weight [N, K] → packed [N, K]`. Rearranges a weight for Linear, and quantises it on request. With a
/// leading axis, `[E, N, K]`, it packs the matrix of each expert, and `Tensor::Select(0, e)` is then one of those.
///
/// weight is a float. The descriptor of packed keeps its dtype and dims, and records the format, the group size and
/// the layout; `ByteSize` gives its storage, which must be aligned to 16 bytes. Only Linear reads it. The layout
/// depends on the target and may change with any version, and Linear refuses another one. So infer the output for the
/// device that will use it, pack there when loading a model, and do not store the result.
///
/// A quantised row is cut into groups, each with one bfloat16 scale. With m the largest magnitude in its group, a
/// weight is off by at most m / 253 in `PACK_INT8` and m / 7.7 in `PACK_INT4`, or by 2⁻¹²⁶ if that is more. A group
/// that holds an infinity or a NaN becomes all NaN.
struct PackWeight {
    enum Format : uint8_t {
        PACK_NATIVE, ///< The same numbers.
        PACK_INT8,   ///< 8.5 bits a weight, in groups of 32.
        PACK_INT4,   ///< 4.5 bits a weight, in groups of 32.
    };

    Format format = PACK_NATIVE; ///< How a weight is held.
    int32_t groupSize = 32;      ///< The weights that share a scale: a multiple of 32. `PACK_NATIVE` has no use for it.
};
MKI_ENUM(PackWeight::Format, PACK_NATIVE, PACK_INT8, PACK_INT4);
MKI_FIELDS(PackWeight, format, groupSize);

} // namespace AsdOps::OpParam
