#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "mki/enums.h"
#include "mki/utils/fp16/fp16_t.h"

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
};

/// `float32` and its like, with aliases such as `f32`. This makes `ToString(dtype)` work.
std::span<const Enumerator> MkiEnumerators(TensorDType);

inline constexpr std::array kDtypes = {
    TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16,  TENSOR_DTYPE_DOUBLE, TENSOR_DTYPE_INT8,
    TENSOR_DTYPE_UINT8, TENSOR_DTYPE_INT16,   TENSOR_DTYPE_INT32, TENSOR_DTYPE_INT64,  TENSOR_DTYPE_BOOL,
};

/// The C++ type of one element.
template <TensorDType Dtype>
using ElementOf =
    std::tuple_element_t<Dtype - 1,
                         std::tuple<float, fp16_t, bf16_t, double, int8_t, uint8_t, int16_t, int32_t, int64_t, bool>>;

/// The dtype whose elements are `T`.
template <class T, size_t I = 0> constexpr TensorDType DtypeOf()
{
    if constexpr (std::is_same_v<std::remove_const_t<T>, ElementOf<kDtypes[I]>>) {
        return kDtypes[I];
    } else {
        return DtypeOf<T, I + 1>();
    }
}

/// Bytes per element; 0 for what is no dtype.
constexpr int64_t ElementSize(TensorDType dtype)
{
    constexpr std::array<int8_t, kDtypes.size() + 1> kSizes = {0, 4, 2, 2, 8, 1, 1, 2, 4, 8, 1};
    return dtype < kSizes.size() ? kSizes[dtype] : 0;
}

/// The part of a kernel's name that gives its dtype, as `F16` in `MulF16Kernel`.
std::string_view KernelSuffix(TensorDType dtype);

/// A set of dtypes. It is a structural type, so that it can choose template instantiations.
struct DtypeSet {
    uint32_t bits = 0;

    constexpr DtypeSet() = default;
    constexpr DtypeSet(TensorDType dtype) : bits(1U << dtype) {}
    constexpr DtypeSet(std::initializer_list<DtypeSet> parts)
    {
        for (const DtypeSet part : parts) {
            bits |= part.bits;
        }
    }

    constexpr bool Contains(TensorDType dtype) const { return dtype < 32 && ((bits >> dtype) & 1U) != 0; }
};

inline constexpr DtypeSet kFloatDtypes = {TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16};
inline constexpr DtypeSet kRealDtypes = {kFloatDtypes, TENSOR_DTYPE_DOUBLE};
inline constexpr DtypeSet kIndexDtypes = {TENSOR_DTYPE_INT32, TENSOR_DTYPE_INT64};
inline constexpr DtypeSet kArithmeticDtypes = {kRealDtypes, kIndexDtypes};
inline constexpr DtypeSet kAllDtypes = {kArithmeticDtypes, TENSOR_DTYPE_INT8, TENSOR_DTYPE_UINT8, TENSOR_DTYPE_INT16,
                                        TENSOR_DTYPE_BOOL};

/// As `int32 or int64`.
std::string ToString(DtypeSet dtypes);

/// Calls `visit.operator()<T>()` with the element type of `dtype`, if `Set` holds it, and says whether it did.
template <DtypeSet Set = kAllDtypes, size_t I = 0, class Visit>
constexpr bool VisitDtype(TensorDType dtype, const Visit &visit)
{
    if constexpr (I == kDtypes.size()) {
        return false;
    } else {
        constexpr TensorDType kCandidate = kDtypes[I];
        if constexpr (Set.Contains(kCandidate)) {
            if (dtype == kCandidate) {
                visit.template operator()<ElementOf<kCandidate>>();
                return true;
            }
        }
        return VisitDtype<Set, I + 1>(dtype, visit);
    }
}

/// Calls `visit.operator()<T>()` with the unsigned integer of `bytes` bytes, for kernels that only move data.
template <class Visit> constexpr auto VisitWidth(int64_t bytes, const Visit &visit)
{
    switch (bytes) {
    case 1: return visit.template operator()<uint8_t>();
    case 2: return visit.template operator()<uint16_t>();
    case 4: return visit.template operator()<uint32_t>();
    default: return visit.template operator()<uint64_t>();
    }
}

} // namespace Mki
