#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

namespace AsdOps::ElewiseOp {

Mki::Status CastOnCpu(const Mki::KernelArgs &args)
{
    RunPointwise(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args),
                 CastLoop(args.launch.GetInDesc(A).dtype, args.launch.GetOutDesc(0).dtype));
    return {};
}

} // namespace AsdOps::ElewiseOp
