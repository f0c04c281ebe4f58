#include "kernels/activation/activation/activation_kernels.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "kernels/shared/pointwise/cuda/pointwise.cuh"

namespace AsdOps::ActivationOp {
using namespace Mki;

Status ActivationOnCuda(const KernelArgs &args)
{
    static constexpr auto kKernels =
        ActivationTable<PointwiseKernel>([](auto formula) { return CudaKernelOf(formula); });
    static constexpr auto kClamped = ClampedTable<PointwiseKernel>([](auto formula) { return CudaKernelOf(formula); });
    const auto &param = args.launch.GetParam<OpParam::Activation>();
    const PointwiseKernel kernel =
        (IsClamped(param) ? kClamped : kKernels[param.activationType])[args.launch.GetInDesc(X).dtype];
    return kernel(args, args.Tiling<ActivationTilingData>().pointwise, ActivationOperands(args));
}

} // namespace AsdOps::ActivationOp
