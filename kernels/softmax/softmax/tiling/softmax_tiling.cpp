#include "kernels/softmax/softmax/tiling/softmax_tiling.h"

#include "asdops/params/softmax.h"

namespace AsdOps::SoftmaxOp {

RowCall DescribeSoftmax(const Mki::LaunchParam &launch)
{
    const auto &param = launch.GetParam<OpParam::Softmax>();
    RowCall call = RowCall::Along(launch, param.axis, false);
    call.cost = 4;
    call.reductions = 2;
    call.keepsFloats = !param.log;
    return call;
}

} // namespace AsdOps::SoftmaxOp
