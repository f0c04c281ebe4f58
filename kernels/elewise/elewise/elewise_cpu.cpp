#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

namespace AsdOps::ElewiseOp {

Mki::Status ElewiseOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<ElewiseTilingData>();
    // The divisors are checked first, because an in-place call overwrites them.
    Mki::Status status = CheckValuesOnCpu(tiling.divisors, args.In(B), kDivisionByZero);
    const auto type = args.launch.GetParam<OpParam::Elewise>().elewiseType;
    RunPointwise(args, tiling.pointwise, ElewiseOperands(args), ElewiseLoop(type, args.launch.GetInDesc(A).dtype));
    return status;
}

Mki::Status ElewiseScalarOnCpu(const Mki::KernelArgs &args)
{
    const Mki::LaunchParam &launch = args.launch;
    RunPointwise(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args),
                 ElewiseScalarLoop(launch.GetParam<OpParam::Elewise>().elewiseType, launch.GetInDesc(A).dtype,
                                   launch.GetInDesc(B).dtype));
    return {};
}

} // namespace AsdOps::ElewiseOp
