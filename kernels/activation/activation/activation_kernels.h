#pragma once

#include "kernels/activation/activation/tiling/activation_tiling.h"

namespace AsdOps::ActivationOp {

inline Operands ActivationOperands(const Mki::KernelArgs &args)
{
    return {args.Out(0),
            {args.In(X), args.In(args.launch.HasInTensor(UP) ? UP : X) + args.Tiling<ActivationTilingData>().upBytes}};
}

Mki::Status ActivationOnCpu(const Mki::KernelArgs &args);
Mki::Status ActivationOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::ActivationOp
