// The pointwise functions that only move data, by the width of an element.
#include "kernels/shared/pointwise/cuda/pointwise.cuh"

namespace AsdOps::Pointwise {
using namespace Mki;

Status CopyOnCuda(const KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands)
{
    const auto kernelOf = []<class T>() { return CudaKernelOf(Formula<Fn::Identity, T, T>()); };
    return VisitWidth(tiling.widths[0], kernelOf)(args, tiling, operands);
}

Status SelectOnCuda(const KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands)
{
    const auto kernelOf = []<class T>() { return CudaKernelOf(Formula<Fn::Where, T, uint8_t, T, T>()); };
    return VisitWidth(tiling.widths[0], kernelOf)(args, tiling, operands);
}

} // namespace AsdOps::Pointwise
