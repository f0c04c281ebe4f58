#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/shared/pointwise/cuda/pointwise.cuh"
#include "kernels/shared/pointwise/elewise_functions.h"

namespace AsdOps::ElewiseOp {
using namespace Mki;

Status ElewiseOnCuda(const KernelArgs &args)
{
    static constexpr auto kKernels = ElewiseTable<PointwiseKernel>([](auto formula) { return CudaKernelOf(formula); });
    const auto &tiling = args.Tiling<ElewiseTilingData>();
    // The divisors are checked first, because an in-place call overwrites them.
    MKI_RETURN_IF_ERROR(CheckValuesOnCuda(args, tiling.divisors, args.In(B), kDivisionByZero));
    const auto type = args.launch.GetParam<OpParam::Elewise>().elewiseType;
    return kKernels[type][args.launch.GetInDesc(A).dtype](args, tiling.pointwise, ElewiseOperands(args));
}

Status ElewiseScalarOnCuda(const KernelArgs &args)
{
    static constexpr auto kFirst =
        ElewiseScalarTable<PointwiseKernel, 0>([](auto formula) { return CudaKernelOf(formula); });
    static constexpr auto kSecond =
        ElewiseScalarTable<PointwiseKernel, 1>([](auto formula) { return CudaKernelOf(formula); });
    const auto type = args.launch.GetParam<OpParam::Elewise>().elewiseType;
    const TensorDType a = args.launch.GetInDesc(A).dtype;
    const PointwiseKernel kernel =
        a == TENSOR_DTYPE_FLOAT ? kFirst[type][args.launch.GetInDesc(B).dtype] : kSecond[type][a];
    return kernel(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args));
}

} // namespace AsdOps::ElewiseOp
