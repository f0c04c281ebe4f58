#pragma once

// Internal. It includes nothing of ours, because `intercept.cpp` is compiled where our headers are not installed.

#include <c10/core/ScalarType.h>

#include <array>

namespace Mki::Torch::Detail {

/// ATen's name for each `TensorDType`, which is the index.
inline constexpr std::array kAtenDtypes = {c10::ScalarType::Undefined,
                                           c10::kFloat,
                                           c10::kHalf,
                                           c10::kBFloat16,
                                           c10::kDouble,
                                           c10::kChar,
                                           c10::kByte,
                                           c10::kShort,
                                           c10::kInt,
                                           c10::kLong,
                                           c10::kBool};

} // namespace Mki::Torch::Detail
