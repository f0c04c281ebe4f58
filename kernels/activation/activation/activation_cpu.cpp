#include "kernels/activation/activation/activation_kernels.h"
#include "kernels/activation/activation_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation/activation/activation_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/activations-inl.h"
#include "kernels/common/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

BlockFunction ActivationLoop(OpParam::Activation::ActivationType type, Mki::TensorDType dtype)
{
    static constexpr auto kLoops = ActivationTable<BlockFunction>([](auto formula) { return LoopOf(formula); });
    return kLoops[type][dtype];
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

HWY_EXPORT(ActivationLoop);

Mki::Status ActivationOnCpu(const Mki::KernelArgs &args)
{
    const auto type = args.launch.GetParam<OpParam::Activation>().activationType;
    RunPointwise(args, args.Tiling<ActivationTilingData>().pointwise, ActivationOperands(args),
                 HWY_DYNAMIC_DISPATCH(ActivationLoop)(type, args.launch.GetInDesc(0).dtype));
    return {};
}

} // namespace AsdOps
#endif
