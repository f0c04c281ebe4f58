#pragma once

// The cases of `mki bench --sweep`, which looks for shapes at which an operation is slower than LibTorch.

#include <cstdint>
#include <string>
#include <vector>

#include "op_desc/case.h"

namespace Mki::Tools {

/// The target of every case. It leaves room for the noise between two calls that both end in `memcpy`.
inline constexpr double kMinSweepSpeedup = 0.9;

struct SweepRequest {
    static constexpr int64_t kMaxEffort = 100;

    std::vector<std::string> operations = {}; ///< Empty for all.
    std::vector<std::string> sizes = {};      ///< Any of `tiny`, `small`, `medium`, `large` and `huge`. Empty for all.
    int64_t seed = 0;
    int64_t effort = 1; ///< Multiplies the number of cases.
};

/// A case depends on the seed alone, and not on the machine or on which other cases are asked for.
Result<std::vector<Case>> DrawSweep(const SweepRequest &request);

} // namespace Mki::Tools
