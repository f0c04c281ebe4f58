#pragma once

// The kernels multiply by a quantised weight's codes before its scales, so a large x can overflow float32 on the way to
// a result that fits. On either device, a sum that is not finite is therefore computed again here.

#include <cmath>
#include <limits>

#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::PanelGemm {
using namespace Quant;

/// Computes one element of y, without its bias, in float64. `x(term)` gives the row of x.
template <class ReadX> MKI_HOST_DEVICE float RescueQuantisedSum(const PackedRow &weights, int64_t depth, const ReadX &x)
{
    double sum = 0;
    for (int64_t first = 0; first < depth && std::isfinite(sum); first += Piece::kTerms) {
        const Piece piece = weights.ReadPiece(first);
        MKI_UNROLL
        for (int i = 0; i < Piece::kTerms; ++i) {
            sum += first + i < depth ? x(first + i) * (double{piece.values[i]} * piece.scale - piece.offset) : 0;
        }
    }
    // Only an input that is not finite can overflow float64, and an infinity in x counts as NaN.
    return std::isfinite(sum) ? static_cast<float>(sum) : std::numeric_limits<float>::quiet_NaN();
}

} // namespace AsdOps::PanelGemm
