#pragma once

// Naming the kernel templates that a pointwise operation needs, once for both devices.

#include <array>
#include <bit>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "kernels/common/functions.h"
#include "mki/fields.h"

namespace AsdOps::Pointwise {

/// A function with the element types of its output and inputs. Each one is a kernel.
template <class F, class Out, class... In> struct Formula {};

/// `F` on inputs that are all `T`.
template <class F, class T> constexpr auto FormulaOf()
{
    using Out = std::conditional_t<F::kGivesBool, bool, T>;
    if constexpr (F::kArity == 1) {
        return Formula<F, Out, T>();
    } else {
        static_assert(F::kArity == 2);
        return Formula<F, Out, T, T>();
    }
}

/// The members of a function that has any.
struct FunctionSettings {
    float first = 0;
    float second = 0;
    float third = 0;

    template <class F> MKI_HOST_DEVICE static F Make(const FunctionSettings *settings)
    {
        if constexpr (std::is_empty_v<F>) {
            return {};
        } else {
            return std::bit_cast<F>(*settings);
        }
    }
};
MKI_FIELDS(FunctionSettings, first, second, third);

/// A table that a dtype indexes.
template <class Entry> using ByDtype = std::array<Entry, Mki::kDtypes.size() + 1>;

/// The table of `make.operator()<T>()` for the element types of `Set`.
template <class Entry, Mki::DtypeSet Set, class Make> constexpr ByDtype<Entry> TableByDtype(const Make &make)
{
    ByDtype<Entry> table = {};
    for (const Mki::TensorDType dtype : Set) {
        Mki::VisitDtype<Set>(dtype, [&]<class T>() { table[dtype] = make.template operator()<T>(); });
    }
    return table;
}

} // namespace AsdOps::Pointwise
