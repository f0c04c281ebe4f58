#pragma once

// All that is known of each weight format. docs/extend/adding-a-weight-format.md says how to add one.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/formats/encoding.h"
#include "mki/status.h"
#include "mki/utils/enum_set.h"

namespace Mki {

/// How elements lie in memory. PackWeight and ImportWeight make the packed formats, in a layout that is not for
/// storing.
enum TensorFormat : uint8_t {
    TENSOR_FORMAT_ND,
    TENSOR_FORMAT_PACKED,      ///< The same numbers, rearranged.
    TENSOR_FORMAT_PACKED_INT8, ///< Quantised by PackWeight. The dtype is still that of the original.
    TENSOR_FORMAT_PACKED_INT4,
    // The rest come from ImportWeight, and have the dtype float32. First are the types of GGUF files.
    TENSOR_FORMAT_Q8_0,
    TENSOR_FORMAT_Q4_0,
    TENSOR_FORMAT_Q4_1,
    TENSOR_FORMAT_Q5_0,
    TENSOR_FORMAT_Q5_1,
    TENSOR_FORMAT_Q4_K,
    TENSOR_FORMAT_Q5_K,
    TENSOR_FORMAT_Q6_K,
    TENSOR_FORMAT_IQ4_NL,
    TENSOR_FORMAT_IQ4_XS,
    TENSOR_FORMAT_MXFP4,
    // Integers, with the dtype of their scales, and with or without a zero point for each group.
    TENSOR_FORMAT_INT8_F32,
    TENSOR_FORMAT_INT8_F16,
    TENSOR_FORMAT_INT8_BF16,
    TENSOR_FORMAT_INT8_F32_ZEROS,
    TENSOR_FORMAT_INT8_F16_ZEROS,
    TENSOR_FORMAT_INT8_BF16_ZEROS,
    TENSOR_FORMAT_INT4_F32,
    TENSOR_FORMAT_INT4_F16,
    TENSOR_FORMAT_INT4_BF16,
    TENSOR_FORMAT_INT4_F32_ZEROS,
    TENSOR_FORMAT_INT4_F16_ZEROS,
    TENSOR_FORMAT_INT4_BF16_ZEROS,
    TENSOR_FORMAT_FP8,
};

/// A format's block in a GGUF file. One block is one group.
struct GgufBlock {
    int8_t type = -1; ///< Its number there; −1 if GGUF lacks the format.
    int16_t weights = 0;
    int16_t bytes = 0;
};

struct FormatInfo {
    TensorFormat format = TENSOR_FORMAT_ND;
    std::string_view name;              ///< In messages, case files and tuning files.
    std::string_view kernelSuffix = {}; ///< Formats with the same suffix share their kernels.
    Encoding encoding = {};
    GgufBlock gguf = {};

    constexpr bool IsImported() const { return format > TENSOR_FORMAT_PACKED_INT4; }
    constexpr bool IsGguf() const { return gguf.type >= 0; }
};

/// In the order of `TensorFormat`.
inline constexpr auto kFormatInfos = [] {
    using enum CodeKind;
    using enum ScaleKind;
    using enum OffsetKind;
    // clang-format off
    return std::to_array<FormatInfo>({
    {TENSOR_FORMAT_ND,              "plain"},
    {TENSOR_FORMAT_PACKED,          "native"},
    {TENSOR_FORMAT_PACKED_INT8,     "int8",            "Int8",   {8, INTEGER,   128, BF16}},
    {TENSOR_FORMAT_PACKED_INT4,     "int4",            "Int4",   {4, INTEGER,   8,   BF16}},
    {TENSOR_FORMAT_Q8_0,            "Q8_0",            "Code8",  {8, INTEGER,   128, F16}, {8, 32, 34}},
    {TENSOR_FORMAT_Q4_0,            "Q4_0",            "Code4",  {4, INTEGER,   8,   F16}, {2, 32, 18}},
    {TENSOR_FORMAT_Q4_1,            "Q4_1",            "Code4",  {4, INTEGER,   0,   F16, MINIMUM}, {3, 32, 20}},
    {TENSOR_FORMAT_Q5_0,            "Q5_0",            "Code5",  {5, INTEGER,   16,  F16}, {6, 32, 22}},
    {TENSOR_FORMAT_Q5_1,            "Q5_1",            "Code5",  {5, INTEGER,   0,   F16, MINIMUM}, {7, 32, 24}},
    {TENSOR_FORMAT_Q4_K,            "Q4_K",            "Code4",  {4, INTEGER,   0,   F16, SCALED_MINIMUM, 8}, {12, 256, 144}},
    {TENSOR_FORMAT_Q5_K,            "Q5_K",            "Code5",  {5, INTEGER,   0,   F16, SCALED_MINIMUM, 8}, {13, 256, 176}},
    {TENSOR_FORMAT_Q6_K,            "Q6_K",            "Code6",  {6, INTEGER,   32,  F16, NONE, 16}, {14, 256, 210}},
    {TENSOR_FORMAT_IQ4_NL,          "IQ4_NL",          "Table4", {4, IQ4_TABLE, 128, F16}, {20, 32, 18}},
    {TENSOR_FORMAT_IQ4_XS,          "IQ4_XS",          "Table4", {4, IQ4_TABLE, 128, F16, NONE, 8}, {23, 256, 136}},
    {TENSOR_FORMAT_MXFP4,           "MXFP4",           "Table4", {4, FP4_TABLE, 128, E8M0}, {39, 32, 17}},
    {TENSOR_FORMAT_INT8_F32,        "INT8_F32",        "Code8",  {8, INTEGER,   128, F32}},
    {TENSOR_FORMAT_INT8_F16,        "INT8_F16",        "Code8",  {8, INTEGER,   128, F16}},
    {TENSOR_FORMAT_INT8_BF16,       "INT8_BF16",       "Code8",  {8, INTEGER,   128, BF16}},
    {TENSOR_FORMAT_INT8_F32_ZEROS,  "INT8_F32_ZEROS",  "Code8",  {8, INTEGER,   128, F32, ZERO_POINT}},
    {TENSOR_FORMAT_INT8_F16_ZEROS,  "INT8_F16_ZEROS",  "Code8",  {8, INTEGER,   128, F16, ZERO_POINT}},
    {TENSOR_FORMAT_INT8_BF16_ZEROS, "INT8_BF16_ZEROS", "Code8",  {8, INTEGER,   128, BF16, ZERO_POINT}},
    {TENSOR_FORMAT_INT4_F32,        "INT4_F32",        "Code4",  {4, INTEGER,   8,   F32}},
    {TENSOR_FORMAT_INT4_F16,        "INT4_F16",        "Code4",  {4, INTEGER,   8,   F16}},
    {TENSOR_FORMAT_INT4_BF16,       "INT4_BF16",       "Code4",  {4, INTEGER,   8,   BF16}},
    {TENSOR_FORMAT_INT4_F32_ZEROS,  "INT4_F32_ZEROS",  "Code4",  {4, INTEGER,   8,   F32, ZERO_POINT}},
    {TENSOR_FORMAT_INT4_F16_ZEROS,  "INT4_F16_ZEROS",  "Code4",  {4, INTEGER,   8,   F16, ZERO_POINT}},
    {TENSOR_FORMAT_INT4_BF16_ZEROS, "INT4_BF16_ZEROS", "Code4",  {4, INTEGER,   8,   BF16, ZERO_POINT}},
    {TENSOR_FORMAT_FP8,             "FP8",             "Fp8",    {8, FLOAT8,    0,   F32}},
    });
    // clang-format on
}();

/// A value that is not a format gets the entry of `TENSOR_FORMAT_ND`.
constexpr const FormatInfo &InfoOf(TensorFormat format)
{
    return kFormatInfos[format < kFormatInfos.size() ? format : 0];
}

using FormatSet = EnumSet<TensorFormat>;

inline constexpr FormatSet kUnquantisedFormats = {TENSOR_FORMAT_ND, TENSOR_FORMAT_PACKED};

/// The formats whose `FormatInfo` satisfies `holds`.
template <class Predicate> constexpr FormatSet FormatsWhere(const Predicate &holds)
{
    FormatSet formats;
    for (const FormatInfo &info : kFormatInfos) {
        formats = holds(info) ? FormatSet{formats, info.format} : formats;
    }
    return formats;
}

/// The member of `among` with that name, in any letter case.
MKI_API Result<TensorFormat> FindFormat(std::string_view name, FormatSet among);

/// As `plain or native`.
MKI_API std::string ToString(FormatSet formats);

} // namespace Mki
