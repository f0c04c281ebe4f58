#pragma once

#include "kernels/common/value_check.h"
#include "kernels/shared/pointwise/pointwise.h"

namespace AsdOps::ElewiseOp {
using namespace Pointwise;

enum Input : uint8_t { A, B, C };

struct ElewiseTilingData {
    PointwiseTiling pointwise = {};
    ValueCheck divisors = {}; ///< This checks the divisors of an integer division. Otherwise it has no elements.
};
MKI_FIELDS(ElewiseTilingData, pointwise, divisors);

/// `PointwiseFamilies` plans calls with this.
struct ElewisePlanner {
    using Tiling = ElewiseTilingData;

    static PointwiseCall Describe(const Mki::LaunchParam &launch);
    static Mki::Status Tile(const Mki::LaunchParam &launch, PointwiseFamily family, Tiling &tiling);
};

} // namespace AsdOps::ElewiseOp
