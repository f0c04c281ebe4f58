#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/elewise/elewise_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elewise/elewise/cast_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

BlockFunction CastLoop(Mki::TensorDType from, Mki::TensorDType to)
{
    static constexpr auto kLoops = CastTable<BlockFunction>([](auto formula) { return LoopOf(formula); });
    return kLoops[from][to];
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

HWY_EXPORT(CastLoop);

Mki::Status CastOnCpu(const Mki::KernelArgs &args)
{
    RunPointwise(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args),
                 HWY_DYNAMIC_DISPATCH(CastLoop)(args.launch.GetInDesc(0).dtype, args.launch.GetOutDesc(0).dtype));
    return {};
}

} // namespace AsdOps
#endif
