#pragma once

#include "kernels/elewise/elewise/tiling/elewise_tiling.h"

namespace AsdOps::ElewiseOp {

inline constexpr Mki::DataErrorKind kDivisionByZero = {Mki::ErrorCode::INVALID_ARGUMENT,
                                                       "ElewiseOperation: integer division by zero, at b[{0}]"};

inline Operands ElewiseOperands(const Mki::KernelArgs &args)
{
    return {args.Out(0), {args.In(A), args.In(B), args.In(C)}};
}

/// Every function of `ForEachElewiseFunction`.
Mki::Status ElewiseOnCpu(const Mki::KernelArgs &args);
Mki::Status ElewiseOnCuda(const Mki::KernelArgs &args);

/// These run the functions of two inputs on 16-bit floats and a float32 scalar.
Mki::Status ElewiseScalarOnCpu(const Mki::KernelArgs &args);
Mki::Status ElewiseScalarOnCuda(const Mki::KernelArgs &args);

Mki::Status CastOnCpu(const Mki::KernelArgs &args);
Mki::Status CastOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::ElewiseOp
