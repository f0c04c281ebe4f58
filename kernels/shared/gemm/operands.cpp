#include "kernels/shared/gemm/operands.h"

namespace AsdOps {
using namespace Mki;

ProductOperands ProductOperands::Of(const KernelArgs &args, const MatrixProduct &product)
{
    const LaunchParam &launch = args.launch;
    return {.left = args.In(product.isTransposed ? 1 : 0),
            .right = args.In(product.isTransposed ? 0 : 1),
            .bias = args.In(kBiasInput),
            .out = args.Out(0),
            .factorDtype = launch.GetInDesc(0).dtype,
            .biasDtype = launch.HasInTensor(kBiasInput) ? launch.GetInDesc(kBiasInput).dtype : TENSOR_DTYPE_UNDEFINED,
            .outDtype = launch.GetOutDesc(0).dtype};
}

Verdict CheckFloatFactors(const LaunchParam &launch)
{
    return launch.GetInDesc(1).IsQuantised() ? Verdict::Refuse("weight is quantised, needs floats") : Verdict::Accept();
}

} // namespace AsdOps
