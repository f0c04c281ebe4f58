#pragma once

// The traits of the formats that PackWeight quantises to, and the one place that picks among them.

#include <tuple>

#include "kernels/shared/quant/formats/int4.h"
#include "kernels/shared/quant/formats/int8.h"

namespace AsdOps::Quant {

using QuantisedFormats = std::tuple<Int8, Int4>;

template <class T>
concept IsQuantised = requires { T::kFormat; };

/// Calls `visit.operator()<Traits>()` with the member of the tuple `List` that is for `format`, and says whether one
/// was.
template <class List, size_t I = 0, class Visit> constexpr bool VisitAmong(Mki::TensorFormat format, const Visit &visit)
{
    if constexpr (I == std::tuple_size_v<List>) {
        return false;
    } else {
        using Traits = std::tuple_element_t<I, List>;
        if (format == Traits::kFormat) {
            visit.template operator()<Traits>();
            return true;
        }
        return VisitAmong<List, I + 1>(format, visit);
    }
}

} // namespace AsdOps::Quant
