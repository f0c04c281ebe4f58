#pragma once

// A launch first reads each distinct row of its mask once, to find which keys it keeps. A causal or padding mask then
// costs about as much as the rule that it stands for.

#include <algorithm>
#include <cstdint>

#include "kernels/shared/attention/problem.h"

namespace AsdOps::Attention {

/// The keys that one row sees.
struct RowKeys {
    static constexpr int64_t kSegments = 64;

    KeyRange range;
    /// The keys are cut into equal segments. A clear bit says that the mask hides all of one.
    uint64_t segments;
    bool needsMask; ///< Whether the mask hides a key within the range, or adds to a score.

    /// A segment has this many keys, as a power of two, and at least a block of 64.
    MKI_HOST_DEVICE static int SegmentShift(int64_t keys)
    {
        int shift = 6;
        while (keys > kSegments << shift) {
            ++shift;
        }
        return shift;
    }
};

/// Gathers the `RowKeys` of a mask's row from its parts, in any order.
struct MaskScan {
    KeyRange range = {0, 0};
    uint64_t segments = 0;
    int64_t neutral = 0; ///< The keys that are kept with their scores unchanged.

    MKI_HOST_DEVICE MaskScan With(const MaskScan &other) const
    {
        return {range.Hull(other.range), segments | other.segments, neutral + other.neutral};
    }
    MKI_HOST_DEVICE RowKeys Result() const { return {range, segments, neutral != range.end - range.begin}; }
};

} // namespace AsdOps::Attention
