#include "kernels/shared/gemm/operands.h"

namespace AsdOps::Gemm {
using namespace Mki;

ProductOperands ProductOperands::Of(const KernelArgs &args, const MatrixProduct &product)
{
    const LaunchParam &launch = args.launch;
    return {.left = args.In(product.isTransposed ? kRightInput : kLeftInput),
            .right = args.In(product.isTransposed ? kLeftInput : kRightInput),
            .bias = args.In(kBiasInput),
            .out = args.Out(0),
            .factorDtype = launch.GetInDesc(kLeftInput).dtype,
            .biasDtype = launch.HasInTensor(kBiasInput) ? launch.GetInDesc(kBiasInput).dtype : TENSOR_DTYPE_UNDEFINED,
            .outDtype = launch.GetOutDesc(0).dtype};
}

} // namespace AsdOps::Gemm
