#include "kernels/activation/activation/activation_kernels.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "kernels/shared/pointwise/cuda/pointwise.cuh"

namespace AsdOps::ActivationOp {
using namespace Mki;

Status ActivationOnCuda(const KernelArgs &args)
{
    static constexpr auto kKernels =
        ActivationTable<PointwiseKernel>([](auto formula) { return CudaKernelOf(formula); });
    const auto type = args.launch.GetParam<OpParam::Activation>().activationType;
    return kKernels[type][args.launch.GetInDesc(X).dtype](args, args.Tiling<ActivationTilingData>().pointwise,
                                                          ActivationOperands(args));
}

} // namespace AsdOps::ActivationOp
