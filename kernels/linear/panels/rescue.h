#pragma once

// The kernels multiply by a quantised weight's codes before its scales, so a large x can overflow float32 on the way to
// a result that fits. On either device, a sum that is not finite is therefore computed again here.

#include <cmath>
#include <limits>

#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::LinearOp {
using namespace Quant;

/// Computes one element of y, without its bias, in float64. `x(term)` gives the row of x, and `scale(address)` reads a
/// scale.
template <class Held, class ReadX, class ReadScale>
MKI_HOST_DEVICE float RescueQuantisedSum(const Mki::PackedLayout &layout, const std::byte *weight, int64_t column,
                                         int64_t depth, const ReadX &x, const ReadScale &scale)
{
    constexpr int64_t kColumns = Mki::PackedLayout::kPanelColumns;
    const std::byte *panel = weight + column / kColumns * layout.panelBytes;
    double sum = 0;
    for (int64_t term = 0; term < depth && std::isfinite(sum); ++term) {
        const int shift = ShiftOfCode(static_cast<int>(term % kTermsPerLine<Held>)) % 8;
        const int code = static_cast<int>(panel[PlaceInPanel<Held>(column % kColumns, term)]) >> shift;
        const int64_t group = term / kTermsPerChunk<Held> / layout.chunksPerGroup;
        const double step = scale(panel + PlaceOfScale(layout, column % kColumns, group));
        sum += x(term) * step * ((code & ((1 << Held::kBits) - 1)) - Held::kZeroPoint);
    }
    // Only an input that is not finite can overflow float64, and an infinity in x counts as NaN.
    return std::isfinite(sum) ? static_cast<float>(sum) : std::numeric_limits<float>::quiet_NaN();
}

} // namespace AsdOps::LinearOp
