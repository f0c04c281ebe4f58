#pragma once

// The types that kernels compute in.

#include <bit>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "mki/dtype.h"
#include "mki/status.h"

namespace AsdOps {

inline constexpr Mki::DtypeSet k16BitFloatDtypes = {Mki::TENSOR_DTYPE_FLOAT16, Mki::TENSOR_DTYPE_BF16};

/// What an element is widened to when it is loaded: float for the narrower floats, and 0 or 1 for bool.
template <class T>
using ComputeOf = std::conditional_t<Mki::Is16BitFloat<T> || Mki::Is8BitFloat<T>, float,
                                     std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>;

/// The unsigned integer as wide as `T`, for code that only moves it.
template <class T>
using BitsOf = std::tuple_element_t<std::bit_width(sizeof(T)) - 1, std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;

/// Returns `run.operator()<T>()` for the element type of `dtype`, which the kernel entry's signature has limited to
/// `Set`.
template <Mki::DtypeSet Set, class Run> Mki::Status WithElementType(Mki::TensorDType dtype, const Run &run)
{
    Mki::Status status;
    if (!Mki::VisitDtype<Set>(dtype, [&]<class T>() { status = run.template operator()<T>(); })) {
        return Mki::Fail(Mki::ErrorCode::UNSUPPORTED, "the kernel was not compiled for ", dtype);
    }
    return status;
}

} // namespace AsdOps
