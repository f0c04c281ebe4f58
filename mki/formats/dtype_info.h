#pragma once

// All that is known of each dtype. File readers and bindings take their names and codes from this one table.

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "mki/utils/fp16/fp16_t.h"
#include "mki/utils/fp16/fp8_t.h"

namespace Mki {

enum TensorDType : uint8_t {
    TENSOR_DTYPE_UNDEFINED,
    TENSOR_DTYPE_FLOAT,
    TENSOR_DTYPE_FLOAT16,
    TENSOR_DTYPE_BF16,
    TENSOR_DTYPE_DOUBLE,
    TENSOR_DTYPE_INT8,
    TENSOR_DTYPE_UINT8,
    TENSOR_DTYPE_INT16,
    TENSOR_DTYPE_INT32,
    TENSOR_DTYPE_INT64,
    TENSOR_DTYPE_BOOL,
    TENSOR_DTYPE_FLOAT8_E4M3,
    TENSOR_DTYPE_FLOAT8_E5M2,
};

/// The C++ type of an element of each dtype, from `TENSOR_DTYPE_FLOAT` on.
using ElementTypes =
    std::tuple<float, fp16_t, bf16_t, double, int8_t, uint8_t, int16_t, int32_t, int64_t, bool, fp8_e4m3_t, fp8_e5m2_t>;

struct DtypeInfo {
    TensorDType dtype = TENSOR_DTYPE_UNDEFINED;
    std::string_view name; ///< As PyTorch, NumPy and ml_dtypes spell it.
    int8_t bytes = 0;
    std::string_view kernelSuffix = {};
    std::string_view safetensorsName = {};
    std::array<std::string_view, 2> npyCodes =
        {};                                       ///< The one that NumPy writes, then its letter. Empty if it has none.
    uint8_t dlpackCode = 0;                       ///< A `DLDataTypeCode`.
    int8_t torchCode = -1;                        ///< A `c10::ScalarType`.
    std::array<std::string_view, 3> aliases = {}; ///< Other names that people may type.
    bool isStorageOnly = false;                   ///< Operations move and cast it, but do no arithmetic in it.
};

/// In the order of `TensorDType`.
// clang-format off
inline constexpr auto kDtypeInfos = std::to_array<DtypeInfo>({
    {TENSOR_DTYPE_UNDEFINED,   "undefined"},
    {TENSOR_DTYPE_FLOAT,       "float32",       4, "F32",    "F32",     {"f4", "f"}, 2,  6,  {"f32", "fp32", "float"}},
    {TENSOR_DTYPE_FLOAT16,     "float16",       2, "F16",    "F16",     {"f2", "e"}, 2,  5,  {"f16", "fp16", "half"}},
    // NumPy has no code for the bfloat16 of ml_dtypes, and saves it as two raw bytes.
    {TENSOR_DTYPE_BF16,        "bfloat16",      2, "BF16",   "BF16",    {"V2"},      4,  15, {"bf16"}},
    {TENSOR_DTYPE_DOUBLE,      "float64",       8, "F64",    "F64",     {"f8", "d"}, 2,  7,  {"f64", "fp64", "double"}},
    {TENSOR_DTYPE_INT8,        "int8",          1, "I8",     "I8",      {"i1", "b"}, 0,  1,  {"i8"}},
    {TENSOR_DTYPE_UINT8,       "uint8",         1, "U8",     "U8",      {"u1", "B"}, 1,  0,  {"u8"}},
    {TENSOR_DTYPE_INT16,       "int16",         2, "I16",    "I16",     {"i2", "h"}, 0,  2,  {"i16"}},
    {TENSOR_DTYPE_INT32,       "int32",         4, "I32",    "I32",     {"i4", "i"}, 0,  3,  {"i32"}},
    {TENSOR_DTYPE_INT64,       "int64",         8, "I64",    "I64",     {"i8", "q"}, 0,  4,  {"i64", "long"}},
    {TENSOR_DTYPE_BOOL,        "bool",          1, "Bool",   "BOOL",    {"b1", "?"}, 6,  11},
    // A .npy file does not say which kind of 8-bit float it holds.
    {TENSOR_DTYPE_FLOAT8_E4M3, "float8_e4m3fn", 1, "F8E4M3", "F8_E4M3", {},          10, 24, {"e4m3"}, true},
    {TENSOR_DTYPE_FLOAT8_E5M2, "float8_e5m2",   1, "F8E5M2", "F8_E5M2", {},          12, 23, {"e5m2"}, true},
});
// clang-format on
static_assert(kDtypeInfos.size() == std::tuple_size_v<ElementTypes> + 1);

/// A value that is not a dtype gets the entry of `TENSOR_DTYPE_UNDEFINED`.
constexpr const DtypeInfo &InfoOf(TensorDType dtype) { return kDtypeInfos[dtype < kDtypeInfos.size() ? dtype : 0]; }

} // namespace Mki
