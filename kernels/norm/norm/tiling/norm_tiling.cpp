#include "kernels/norm/norm/tiling/norm_tiling.h"

#include "asdops/params/norm.h"

namespace AsdOps::NormOp {

RowCall DescribeNorm(const Mki::LaunchParam &launch)
{
    const auto &param = launch.GetParam<OpParam::Norm>();
    RowCall call = RowCall::Along(launch, param.beginAxis, true);
    for (size_t input = 0; input < kNormInputs.size(); ++input) {
        call.descs[kNormInputs[input]] = launch.HasInTensor(input) ? &launch.GetInDesc(input) : nullptr;
    }
    if (call.descs[ROW_RESIDUAL] != nullptr) {
        call.descs[ROW_SUM] = &launch.GetOutDesc(1);
    }
    call.cost = 2;
    // The moments, the largest element, the moments in its unit, and those about each new centre.
    call.reductions = 3 + (param.normType == OpParam::Norm::LAYER_NORM ? kCentreMoves : 0);
    return call;
}

} // namespace AsdOps::NormOp
