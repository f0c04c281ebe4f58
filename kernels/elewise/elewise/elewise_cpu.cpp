#include "kernels/common/cpu/pointwise_loops.h"
#include "kernels/elewise/elewise/elewise_kernels.h"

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

} // namespace AsdOps
