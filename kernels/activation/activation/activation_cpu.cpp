#include "kernels/activation/activation/activation_kernels.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

namespace AsdOps::ActivationOp {

Mki::Status ActivationOnCpu(const Mki::KernelArgs &args)
{
    const auto &param = args.launch.GetParam<OpParam::Activation>();
    const Mki::TensorDType dtype = args.launch.GetInDesc(X).dtype;
    RunPointwise(args, args.Tiling<ActivationTilingData>().pointwise, ActivationOperands(args),
                 IsClamped(param) ? ClampedSwiGluLoop(dtype) : ActivationLoop(param.activationType, dtype));
    return {};
}

} // namespace AsdOps::ActivationOp
