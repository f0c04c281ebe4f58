#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

namespace AsdOps {

Mki::Status CastOnCpu(const Mki::KernelArgs &args)
{
    RunPointwise(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args),
                 CastLoop(args.launch.GetInDesc(0).dtype, args.launch.GetOutDesc(0).dtype));
    return {};
}

} // namespace AsdOps
