#pragma once

#include "asdops/params/softmax.h"
#include "kernels/softmax/softmax/tiling/softmax_tiling.h"

namespace AsdOps::SoftmaxOp {

inline RowOperands SoftmaxOperands(const Mki::KernelArgs &args)
{
    RowOperands operands;
    operands.Set(ROW_Y, args.Out(0));
    operands.Set(ROW_X, args.In(X));
    return operands;
}

Mki::Status SoftmaxOnCpu(const Mki::KernelArgs &args);
Mki::Status SoftmaxOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::SoftmaxOp
