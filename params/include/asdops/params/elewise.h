#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// Applies one function to each element. Inputs broadcast against each other and share one dtype. The output may be
/// the same view as an input.
///
/// | `elewiseType`, after `ELEWISE_` | Inputs → output | Dtypes |
/// |---|---|---|
/// | `ADD` `SUB` `MUL` `DIV` `POW` `MAX` `MIN` | a, b → y | floats, float64, int32, int64 |
/// | `LESS` `GREATER` | a, b → bool | the same |
/// | `EQUAL` `AND` `OR` | a, b → bool | the same, and bool |
/// | `NOT` | x → bool | the same, and bool |
/// | `NEG` `ABS` | x → y | floats, float64, int32, int64 |
/// | `EXP` `LOG` `SQRT` `RSQRT` `RECIPROCAL` `SIN` `COS` `TANH` `ERF` | x → y | floats, float64 |
/// | `CAST` | x → `outDtype` | all |
/// | `WHERE` | bool condition, a, b → y | all |
///
/// - In a function of two inputs, either may be a float32 of rank 0 beside float16 or bfloat16. The function is
///   then that of float32, as in PyTorch, and its result is rounded to the 16 bits.
/// - Integers wrap. Integer `DIV` truncates, and division by zero is `INVALID_ARGUMENT`. An integer to a negative
///   power is 0, unless it is 1 or −1.
/// - `MAX` and `MIN` pass NaN on. `AND`, `OR` and `NOT` read anything but zero as true.
/// - `CAST` to a float rounds once, to nearest even. From a float to an integer it truncates and saturates, and NaN
///   gives 0. Between integers it wraps.
///
/// float8 takes only `WHERE` and `CAST`, to and from float32, float16 and bfloat16. E4M3 saturates at ±448.
struct Elewise {
    enum ElewiseType : uint8_t {
        ELEWISE_UNDEFINED,
        ELEWISE_ADD,
        ELEWISE_SUB,
        ELEWISE_MUL,
        ELEWISE_DIV,
        ELEWISE_POW,
        ELEWISE_MAX,
        ELEWISE_MIN,
        ELEWISE_EQUAL,
        ELEWISE_LESS,
        ELEWISE_GREATER,
        ELEWISE_AND,
        ELEWISE_OR,
        ELEWISE_NEG,
        ELEWISE_ABS,
        ELEWISE_EXP,
        ELEWISE_LOG,
        ELEWISE_SQRT,
        ELEWISE_RSQRT,
        ELEWISE_RECIPROCAL,
        ELEWISE_SIN,
        ELEWISE_COS,
        ELEWISE_TANH,
        ELEWISE_ERF,
        ELEWISE_NOT,
        ELEWISE_CAST,
        ELEWISE_WHERE,
    };

    ElewiseType elewiseType = ELEWISE_UNDEFINED;             ///< The function. It must be set.
    Mki::TensorDType outDtype = Mki::TENSOR_DTYPE_UNDEFINED; ///< The result of `CAST`. Other functions need none.
};
MKI_ENUM(Elewise::ElewiseType, ELEWISE_UNDEFINED, ELEWISE_ADD, ELEWISE_SUB, ELEWISE_MUL, ELEWISE_DIV, ELEWISE_POW,
         ELEWISE_MAX, ELEWISE_MIN, ELEWISE_EQUAL, ELEWISE_LESS, ELEWISE_GREATER, ELEWISE_AND, ELEWISE_OR, ELEWISE_NEG,
         ELEWISE_ABS, ELEWISE_EXP, ELEWISE_LOG, ELEWISE_SQRT, ELEWISE_RSQRT, ELEWISE_RECIPROCAL, ELEWISE_SIN,
         ELEWISE_COS, ELEWISE_TANH, ELEWISE_ERF, ELEWISE_NOT, ELEWISE_CAST, ELEWISE_WHERE);
MKI_FIELDS(Elewise, elewiseType, outDtype);

} // namespace AsdOps::OpParam
