#pragma once

// How a quantised format turns its bits into numbers. Kernels read this description at run time, so most new formats
// need no new kernel.

#include <cstdint>

#include "mki/utils/host_device.h"

namespace Mki {

enum class CodeKind : uint8_t {
    INTEGER,   ///< The code is the value.
    IQ4_TABLE, ///< It picks one of the 16 unevenly spaced values of IQ4_NL.
    FP4_TABLE, ///< It is a float4 E2M1. The table has twice its value, which is an integer.
    FLOAT8,    ///< It is a float8 E4M3.
};

enum class ScaleKind : uint8_t {
    BF16,
    F16,
    F32,
    E8M0, ///< 2 to the power of a byte less 128, which also undoes the doubling of `FP4_TABLE`.
};

enum class OffsetKind : uint8_t {
    NONE,
    ZERO_POINT,     ///< Each group has a byte, which takes the place of the fixed zero point.
    MINIMUM,        ///< Each group has a float16, which is added.
    SCALED_MINIMUM, ///< Each group has a float16, and each 32 weights an int8. Their product is subtracted.
};

/// A weight is `scale × subScale × (value − zeroPoint)`, plus or less its minimum. Values are unsigned, as dot-product
/// instructions want them.
struct Encoding {
    int8_t codeBits = 0; ///< 4, 5, 6 or 8; 0 if the format is not quantised.
    CodeKind codes = CodeKind::INTEGER;
    uint8_t zeroPoint = 0;
    ScaleKind scale = ScaleKind::F16;
    OffsetKind offset = OffsetKind::NONE;
    int8_t subScales = 0; ///< The int8 factors of a group of 256: one for each 32 or 16 weights. Otherwise 0.

    // What a group holds of one row, apart from its codes, is a record of these fields. All are in bytes.
    MKI_HOST_DEVICE constexpr int ScaleBytes() const
    {
        return scale == ScaleKind::F32 ? 4 : scale == ScaleKind::E8M0 ? 1 : 2;
    }
    MKI_HOST_DEVICE constexpr int OffsetBytes() const
    {
        return offset == OffsetKind::NONE ? 0 : offset == OffsetKind::ZERO_POINT ? 1 : 2;
    }
    MKI_HOST_DEVICE constexpr int OffsetAt() const { return ScaleBytes(); }
    MKI_HOST_DEVICE constexpr int SubScalesAt() const { return OffsetAt() + OffsetBytes(); }
    MKI_HOST_DEVICE constexpr int SubMinimumsAt() const { return SubScalesAt() + subScales; }
    MKI_HOST_DEVICE constexpr int RecordBytes() const
    {
        return SubMinimumsAt() + (offset == OffsetKind::SCALED_MINIMUM ? subScales : 0);
    }

    MKI_HOST_DEVICE constexpr bool HasTable() const
    {
        return codes == CodeKind::IQ4_TABLE || codes == CodeKind::FP4_TABLE;
    }
    MKI_HOST_DEVICE constexpr bool HasMinimum() const
    {
        return offset == OffsetKind::MINIMUM || offset == OffsetKind::SCALED_MINIMUM;
    }
};

} // namespace Mki
