#include "kernels/shared/gemm/operands.h"

namespace AsdOps::Gemm {
using namespace Mki;

double BytesOfWork(const LaunchParam &launch, const MatrixProduct &product)
{
    constexpr double kMultiplyAddsPerByte = 2; // what a core does in the time that it takes to move one
    constexpr double kBytesPerProduct = 512;   // stands for setting it up
    const auto count = [](int64_t rows, int64_t columns) { return static_cast<double>(rows * columns); };
    const double elements = count(product.rows, product.depth) + count(product.depth, product.columns) +
                            count(product.rows, product.columns);
    const auto width = static_cast<double>(ElementSize(launch.GetInDesc(kLeftInput).dtype));
    return static_cast<double>(product.batch.Count()) * (elements * width + kBytesPerProduct) +
           product.MultiplyAdds() / kMultiplyAddsPerByte;
}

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
