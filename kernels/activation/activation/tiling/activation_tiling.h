#pragma once

#include "kernels/shared/pointwise/pointwise.h"

namespace AsdOps::ActivationOp {
using namespace Pointwise;

enum Input : uint8_t { X, UP };

struct ActivationTilingData {
    PointwiseTiling pointwise = {};
    int64_t upBytes = 0; ///< From a gate to the element that it multiplies, where x holds both.
};
MKI_FIELDS(ActivationTilingData, pointwise, upBytes);

/// `PointwiseFamilies` plans calls with this. A gated function has two inputs, which may be views of the halves of x.
struct ActivationPlanner {
    using Tiling = ActivationTilingData;

    static PointwiseCall Describe(const Mki::LaunchParam &launch);
    static Mki::Status Tile(const Mki::LaunchParam &launch, PointwiseFamily family, Tiling &tiling);
};

} // namespace AsdOps::ActivationOp
