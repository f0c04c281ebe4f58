#pragma once

// All that is known of each weight format. docs/extend/adding-a-weight-format.md says how to add one.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/utils/enum_set.h"

namespace Mki {

/// How elements lie in memory. PackWeight makes the packed formats for Linear. Their layout may change with any
/// version, so a packed weight must not be saved to a file.
enum TensorFormat : uint8_t {
    TENSOR_FORMAT_ND,
    TENSOR_FORMAT_PACKED,      ///< The same numbers, rearranged.
    TENSOR_FORMAT_PACKED_INT8, ///< Quantised. The dtype is still that of the original.
    TENSOR_FORMAT_PACKED_INT4,
};

struct FormatInfo {
    TensorFormat format = TENSOR_FORMAT_ND;
    std::string_view name; ///< In messages and tuning files.
    std::string_view kernelSuffix = {};
    int8_t codeBits = 0;   ///< The bits of one weight, or 0 if the format is not quantised.
    int8_t scaleBytes = 0; ///< The bytes that each group stores beside its codes.
};

/// In the order of `TensorFormat`.
inline constexpr auto kFormatInfos = std::to_array<FormatInfo>({
    {TENSOR_FORMAT_ND, "plain"},
    {TENSOR_FORMAT_PACKED, "native"},
    {TENSOR_FORMAT_PACKED_INT8, "int8", "Int8", 8, 2},
    {TENSOR_FORMAT_PACKED_INT4, "int4", "Int4", 4, 2},
});

/// A value that is not a format gets the entry of `TENSOR_FORMAT_ND`.
constexpr const FormatInfo &InfoOf(TensorFormat format)
{
    return kFormatInfos[format < kFormatInfos.size() ? format : 0];
}

using FormatSet = EnumSet<TensorFormat>;

inline constexpr FormatSet kUnquantisedFormats = {TENSOR_FORMAT_ND, TENSOR_FORMAT_PACKED};

/// As `plain or native`.
MKI_API std::string ToString(FormatSet formats);

} // namespace Mki
