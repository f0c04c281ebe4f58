#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "asdops/params/reduce.h"

namespace AsdOps::ReduceOp {

/// Each device has one functor for each of these.
enum class ReducerKind : uint8_t { SUM, MAX, ARGMAX };
MKI_ENUM(ReducerKind, SUM, MAX, ARGMAX);

struct ReduceFunction {
    OpParam::Reduce::ReduceType type;
    std::string_view name; ///< The start of its kernels' names.
    ReducerKind reducer;
    bool averages = false;
    bool mirrors = false; ///< A minimum is the maximum of the mirrored numbers.
};

inline constexpr std::array<ReduceFunction, 6> kReduceFunctions = {{
    {.type = OpParam::Reduce::REDUCE_SUM, .name = "Sum", .reducer = ReducerKind::SUM},
    {.type = OpParam::Reduce::REDUCE_MEAN, .name = "Mean", .reducer = ReducerKind::SUM, .averages = true},
    {.type = OpParam::Reduce::REDUCE_MAX, .name = "Amax", .reducer = ReducerKind::MAX},
    {.type = OpParam::Reduce::REDUCE_MIN, .name = "Amin", .reducer = ReducerKind::MAX, .mirrors = true},
    {.type = OpParam::Reduce::REDUCE_ARGMAX, .name = "Argmax", .reducer = ReducerKind::ARGMAX},
    {.type = OpParam::Reduce::REDUCE_ARGMIN, .name = "Argmin", .reducer = ReducerKind::ARGMAX, .mirrors = true},
}};

/// Returns null if `type` names no function.
inline const ReduceFunction *FindReduceFunction(OpParam::Reduce::ReduceType type)
{
    const auto *found = std::ranges::find(kReduceFunctions, type, &ReduceFunction::type);
    return found != kReduceFunctions.end() ? found : nullptr;
}

} // namespace AsdOps::ReduceOp
