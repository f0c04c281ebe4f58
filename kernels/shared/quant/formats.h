#pragma once

// The traits of every quantised format, and the one place that picks among them.

#include <tuple>

#include "kernels/shared/quant/formats/int4.h"
#include "kernels/shared/quant/formats/int8.h"

namespace AsdOps::Quant {

using QuantisedFormats = std::tuple<Int8, Int4>;

template <class T>
concept IsQuantised = requires { T::kFormat; };

/// Calls `visit.operator()<Traits>()` for a quantised format, and says whether it was one.
template <size_t I = 0, class Visit> constexpr bool VisitQuantised(Mki::TensorFormat format, const Visit &visit)
{
    if constexpr (I == std::tuple_size_v<QuantisedFormats>) {
        return false;
    } else {
        using Traits = std::tuple_element_t<I, QuantisedFormats>;
        if (format == Traits::kFormat) {
            visit.template operator()<Traits>();
            return true;
        }
        return VisitQuantised<I + 1>(format, visit);
    }
}

} // namespace AsdOps::Quant
