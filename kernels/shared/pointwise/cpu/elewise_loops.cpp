#include "kernels/shared/pointwise/cpu/pointwise_loops.h"
#include "kernels/shared/pointwise/elewise_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/pointwise/cpu/elewise_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/pointwise/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Pointwise::HWY_NAMESPACE {
namespace {

BlockFunction FindElewiseLoop(OpParam::Elewise::ElewiseType type, Mki::TensorDType dtype)
{
    static constexpr auto kLoops = ElewiseTable<BlockFunction>([](auto formula) { return LoopOf(formula); });
    return kLoops[type][dtype];
}

BlockFunction FindScalarLoop(OpParam::Elewise::ElewiseType type, Mki::TensorDType a, Mki::TensorDType b)
{
    static constexpr auto kFirst = ElewiseScalarTable<BlockFunction, 0>([](auto formula) { return LoopOf(formula); });
    static constexpr auto kSecond = ElewiseScalarTable<BlockFunction, 1>([](auto formula) { return LoopOf(formula); });
    return a == Mki::TENSOR_DTYPE_FLOAT ? kFirst[type][b] : kSecond[type][a];
}

} // namespace
} // namespace AsdOps::Pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Pointwise {

HWY_EXPORT(FindElewiseLoop);
HWY_EXPORT(FindScalarLoop);

BlockFunction ElewiseScalarLoop(OpParam::Elewise::ElewiseType type, Mki::TensorDType a, Mki::TensorDType b)
{
    return HWY_DYNAMIC_DISPATCH(FindScalarLoop)(type, a, b);
}

BlockFunction ElewiseLoop(OpParam::Elewise::ElewiseType type, Mki::TensorDType dtype)
{
    return HWY_DYNAMIC_DISPATCH(FindElewiseLoop)(type, dtype);
}

} // namespace AsdOps::Pointwise
#endif
