#include "kernels/common/cuda/pointwise.cuh"
#include "kernels/common/pointwise/elewise_functions.h"
#include "kernels/elewise/elewise/elewise_kernels.h"

namespace AsdOps {
using namespace Mki;

Status ElewiseOnCuda(const KernelArgs &args)
{
    static constexpr auto kKernels = ElewiseTable<PointwiseKernel>([](auto formula) { return CudaKernelOf(formula); });
    const auto &tiling = args.Tiling<ElewiseTilingData>();
    // First, because in place the quotients replace the divisors.
    MKI_RETURN_IF_ERROR(CheckValuesOnCuda(args, tiling.divisors, args.In(1), kDivisionByZero));
    const auto type = args.launch.GetParam<OpParam::Elewise>().elewiseType;
    return kKernels[type][args.launch.GetInDesc(0).dtype](args, tiling.pointwise, ElewiseOperands(args));
}

} // namespace AsdOps
