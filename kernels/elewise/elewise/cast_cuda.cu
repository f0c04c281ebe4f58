#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/shared/pointwise/cuda/pointwise.cuh"
#include "kernels/shared/pointwise/elewise_functions.h"

namespace AsdOps::ElewiseOp {
using namespace Mki;

Status CastOnCuda(const KernelArgs &args)
{
    static constexpr auto kKernels = CastTable<PointwiseKernel>([](auto formula) { return CudaKernelOf(formula); });
    const PointwiseKernel cast = kKernels[args.launch.GetInDesc(A).dtype][args.launch.GetOutDesc(0).dtype];
    return cast(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args));
}

} // namespace AsdOps::ElewiseOp
