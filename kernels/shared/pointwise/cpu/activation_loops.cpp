#include "kernels/shared/pointwise/activation_functions.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/pointwise/cpu/activation_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/activations-inl.h"
#include "kernels/shared/pointwise/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Pointwise::HWY_NAMESPACE {
namespace {

BlockFunction FindActivationLoop(OpParam::Activation::ActivationType type, Mki::TensorDType dtype)
{
    static constexpr auto kLoops = ActivationTable<BlockFunction>([](auto formula) { return LoopOf(formula); });
    return kLoops[type][dtype];
}

BlockFunction FindClampedLoop(Mki::TensorDType dtype)
{
    static constexpr auto kLoops = ClampedTable<BlockFunction>([](auto formula) { return LoopOf(formula); });
    return kLoops[dtype];
}

} // namespace
} // namespace AsdOps::Pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Pointwise {

HWY_EXPORT(FindActivationLoop);
HWY_EXPORT(FindClampedLoop);

BlockFunction ClampedSwiGluLoop(Mki::TensorDType dtype) { return HWY_DYNAMIC_DISPATCH(FindClampedLoop)(dtype); }

BlockFunction ActivationLoop(OpParam::Activation::ActivationType type, Mki::TensorDType dtype)
{
    return HWY_DYNAMIC_DISPATCH(FindActivationLoop)(type, dtype);
}

} // namespace AsdOps::Pointwise
#endif
