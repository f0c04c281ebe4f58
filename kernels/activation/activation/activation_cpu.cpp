#include "kernels/activation/activation/activation_kernels.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

namespace AsdOps::ActivationOp {

Mki::Status ActivationOnCpu(const Mki::KernelArgs &args)
{
    const auto type = args.launch.GetParam<OpParam::Activation>().activationType;
    RunPointwise(args, args.Tiling<ActivationTilingData>().pointwise, ActivationOperands(args),
                 ActivationLoop(type, args.launch.GetInDesc(X).dtype));
    return {};
}

} // namespace AsdOps::ActivationOp
