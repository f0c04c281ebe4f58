#include "kernels/shared/pointwise/cpu/pointwise_loops.h"
#include "kernels/shared/pointwise/elewise_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/pointwise/cpu/cast_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/pointwise/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Pointwise::HWY_NAMESPACE {
namespace {

BlockFunction FindCastLoop(Mki::TensorDType from, Mki::TensorDType to)
{
    static constexpr auto kLoops = CastTable<BlockFunction>([](auto formula) { return LoopOf(formula); });
    return kLoops[from][to];
}

} // namespace
} // namespace AsdOps::Pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Pointwise {

HWY_EXPORT(FindCastLoop);

BlockFunction CastLoop(Mki::TensorDType from, Mki::TensorDType to)
{
    return HWY_DYNAMIC_DISPATCH(FindCastLoop)(from, to);
}

} // namespace AsdOps::Pointwise
#endif
