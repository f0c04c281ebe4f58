#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "mki/enums.h"
#include "mki/export.h"
#include "mki/formats/dtype_info.h"
#include "mki/utils/enum_set.h"

namespace Mki {

/// `float32` and its like, with aliases such as `f32`. This makes `ToString(dtype)` work.
MKI_API std::span<const Enumerator> MkiEnumerators(TensorDType);

inline constexpr auto kDtypes = [] {
    std::array<TensorDType, kDtypeInfos.size() - 1> dtypes = {};
    for (size_t i = 0; i < dtypes.size(); ++i) {
        dtypes[i] = kDtypeInfos[i + 1].dtype;
    }
    return dtypes;
}();

/// The C++ type of one element.
template <TensorDType Dtype> using ElementOf = std::tuple_element_t<Dtype - 1, ElementTypes>;

/// The dtype whose elements are `T`.
template <class T, size_t I = 0> constexpr TensorDType DtypeOf()
{
    if constexpr (std::is_same_v<std::remove_const_t<T>, ElementOf<kDtypes[I]>>) {
        return kDtypes[I];
    } else {
        return DtypeOf<T, I + 1>();
    }
}

/// Returns the bytes of one element, or 0 for a value that is not a dtype.
constexpr int64_t ElementSize(TensorDType dtype) { return InfoOf(dtype).bytes; }

/// The part of a kernel's name that gives its dtype, as `F16` in `MulF16Kernel`.
constexpr std::string_view KernelSuffix(TensorDType dtype) { return InfoOf(dtype).kernelSuffix; }

using DtypeSet = EnumSet<TensorDType>;

inline constexpr DtypeSet kFloatDtypes = {TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16};
inline constexpr DtypeSet kRealDtypes = {kFloatDtypes, TENSOR_DTYPE_DOUBLE};
inline constexpr DtypeSet kAnyFloatDtypes = {kRealDtypes, TENSOR_DTYPE_FLOAT8_E4M3, TENSOR_DTYPE_FLOAT8_E5M2};
inline constexpr DtypeSet kIndexDtypes = {TENSOR_DTYPE_INT32, TENSOR_DTYPE_INT64};
inline constexpr DtypeSet kArithmeticDtypes = {kRealDtypes, kIndexDtypes};

namespace Detail {
constexpr DtypeSet DtypesWhere(bool isStorageOnly)
{
    DtypeSet dtypes;
    for (const TensorDType dtype : kDtypes) {
        dtypes = InfoOf(dtype).isStorageOnly == isStorageOnly ? DtypeSet{dtypes, dtype} : dtypes;
    }
    return dtypes;
}
} // namespace Detail

inline constexpr DtypeSet kStorageOnlyDtypes = Detail::DtypesWhere(true);
inline constexpr DtypeSet kComputeDtypes = Detail::DtypesWhere(false);
inline constexpr DtypeSet kAllDtypes = {kComputeDtypes, kStorageOnlyDtypes};

/// As `int32 or int64`.
MKI_API std::string ToString(DtypeSet dtypes);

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
