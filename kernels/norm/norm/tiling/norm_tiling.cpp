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
    // A row needs one reduction for its moments. A rescue adds the largest element, the rescaled moments, and the
    // moments after each shift.
    call.reductions = 3 + (param.normType == OpParam::Norm::LAYER_NORM ? kMaxShifts : 0);
    return call;
}

} // namespace AsdOps::NormOp
