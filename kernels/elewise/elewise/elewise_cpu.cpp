#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

namespace AsdOps {

Mki::Status ElewiseOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<ElewiseTilingData>();
    // First, because in place the quotients replace the divisors.
    Mki::Status status = CheckValuesOnCpu(tiling.divisors, args.In(1), kDivisionByZero);
    const auto type = args.launch.GetParam<OpParam::Elewise>().elewiseType;
    RunPointwise(args, tiling.pointwise, ElewiseOperands(args), ElewiseLoop(type, args.launch.GetInDesc(0).dtype));
    return status;
}

Mki::Status ElewiseScalarOnCpu(const Mki::KernelArgs &args)
{
    const Mki::LaunchParam &launch = args.launch;
    RunPointwise(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args),
                 ElewiseScalarLoop(launch.GetParam<OpParam::Elewise>().elewiseType, launch.GetInDesc(0).dtype,
                                   launch.GetInDesc(1).dtype));
    return {};
}

} // namespace AsdOps
