#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/elewise/elewise_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elewise/elewise/elewise_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

BlockFunction ElewiseLoop(OpParam::Elewise::ElewiseType type, Mki::TensorDType dtype)
{
    static constexpr auto kLoops = ElewiseTable<BlockFunction>([](auto formula) { return LoopOf(formula); });
    return kLoops[type][dtype];
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

HWY_EXPORT(ElewiseLoop);

Mki::Status ElewiseOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<ElewiseTilingData>();
    // First, because in place the quotients replace the divisors.
    Mki::Status status = CheckValuesOnCpu(tiling.divisors, args.In(1), kDivisionByZero);
    const auto type = args.launch.GetParam<OpParam::Elewise>().elewiseType;
    RunPointwise(args, tiling.pointwise, ElewiseOperands(args),
                 HWY_DYNAMIC_DISPATCH(ElewiseLoop)(type, args.launch.GetInDesc(0).dtype));
    return status;
}

} // namespace AsdOps
#endif
