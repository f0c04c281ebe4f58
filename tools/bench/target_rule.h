#pragma once

#include <cstdint>
#include <optional>

namespace Mki::Tools {

enum class TargetVerdict : uint8_t { NOT_JUDGED, MET, MET_AT_LIMIT, MISSED };

/// Targets are set on one machine, and another may leave less room between LibTorch and the hardware. So a case also
/// meets its target if it is no slower than LibTorch and near the limit.
constexpr TargetVerdict JudgeTarget(std::optional<double> minSpeedup, std::optional<double> speedup,
                                    std::optional<double> limitShare)
{
    constexpr double kNearTheLimit = 0.8;
    if (!minSpeedup || !speedup) {
        return TargetVerdict::NOT_JUDGED;
    }
    if (*speedup >= *minSpeedup) {
        return TargetVerdict::MET;
    }
    return *speedup >= 1 && limitShare >= kNearTheLimit ? TargetVerdict::MET_AT_LIMIT : TargetVerdict::MISSED;
}

} // namespace Mki::Tools
