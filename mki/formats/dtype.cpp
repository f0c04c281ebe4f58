#include "mki/dtype.h"

#include <vector>

#include "mki/utils/text.h"

namespace Mki {

std::span<const Enumerator> MkiEnumerators(TensorDType)
{
    static constexpr Enumerator kNames[] = {
        {"float32", TENSOR_DTYPE_FLOAT},       {"float16", TENSOR_DTYPE_FLOAT16},
        {"bfloat16", TENSOR_DTYPE_BF16},       {"float64", TENSOR_DTYPE_DOUBLE},
        {"int8", TENSOR_DTYPE_INT8},           {"uint8", TENSOR_DTYPE_UINT8},
        {"int16", TENSOR_DTYPE_INT16},         {"int32", TENSOR_DTYPE_INT32},
        {"int64", TENSOR_DTYPE_INT64},         {"bool", TENSOR_DTYPE_BOOL},
        {"undefined", TENSOR_DTYPE_UNDEFINED}, {"f32", TENSOR_DTYPE_FLOAT, true},
        {"fp32", TENSOR_DTYPE_FLOAT, true},    {"float", TENSOR_DTYPE_FLOAT, true},
        {"f16", TENSOR_DTYPE_FLOAT16, true},   {"fp16", TENSOR_DTYPE_FLOAT16, true},
        {"half", TENSOR_DTYPE_FLOAT16, true},  {"bf16", TENSOR_DTYPE_BF16, true},
        {"f64", TENSOR_DTYPE_DOUBLE, true},    {"fp64", TENSOR_DTYPE_DOUBLE, true},
        {"double", TENSOR_DTYPE_DOUBLE, true}, {"i8", TENSOR_DTYPE_INT8, true},
        {"u8", TENSOR_DTYPE_UINT8, true},      {"i16", TENSOR_DTYPE_INT16, true},
        {"i32", TENSOR_DTYPE_INT32, true},     {"i64", TENSOR_DTYPE_INT64, true},
        {"long", TENSOR_DTYPE_INT64, true},
    };
    return kNames;
}

std::string_view KernelSuffix(TensorDType dtype)
{
    static constexpr std::array<std::string_view, kDtypes.size() + 1> kSuffixes = {
        "", "F32", "F16", "BF16", "F64", "I8", "U8", "I16", "I32", "I64", "Bool"};
    return dtype < kSuffixes.size() ? kSuffixes[dtype] : "";
}

std::string ToString(DtypeSet dtypes)
{
    std::vector<TensorDType> members;
    for (const TensorDType dtype : kDtypes) {
        if (dtypes.Contains(dtype)) {
            members.push_back(dtype);
        }
    }
    std::string text;
    for (size_t i = 0; i < members.size(); ++i) {
        const char *separator = i + 1 == members.size() ? " or " : ", ";
        text += StrCat(i == 0 ? "" : separator, members[i]);
    }
    return text;
}

} // namespace Mki
