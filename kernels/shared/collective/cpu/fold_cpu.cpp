#include <algorithm>

#include "kernels/shared/collective/collective.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/collective/cpu/fold_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Collective::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

template <class T, class Function> void Fold(std::byte *to, const std::byte *terms, int64_t rows, int64_t count)
{
    using D = hn::ScalableTag<ComputeOf<T>>;
    for (int64_t first = 0; first < count; first += kLaneCount<D>) {
        const int64_t lanes = std::min(kLaneCount<D>, count - first);
        const T *column = reinterpret_cast<const T *>(terms) + first;
        auto total = LoadLanes(D(), column, lanes, 1);
        for (int64_t row = 1; row < rows; ++row) {
            total = Apply(On<Function>(), total, LoadLanes(D(), column + row * count, lanes, 1));
        }
        StoreLanes(total, reinterpret_cast<T *>(to) + first, lanes, 1);
    }
}

FoldFunction FoldOf(Mki::TensorDType dtype, ReduceType type)
{
    FoldFunction fold = nullptr;
    Mki::VisitDtype<Mki::kArithmeticDtypes>(dtype, [&]<class T>() {
        switch (type) {
        case ReduceType::REDUCE_SUM: fold = Fold<T, Fn::Add>; break;
        case ReduceType::REDUCE_MAX: fold = Fold<T, Fn::Max>; break;
        case ReduceType::REDUCE_MIN: fold = Fold<T, Fn::Min>; break;
        }
    });
    return fold;
}

} // namespace
} // namespace AsdOps::Collective::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Collective {

HWY_EXPORT(FoldOf);

FoldFunction FindFold(Mki::TensorDType dtype, ReduceType type) { return HWY_DYNAMIC_DISPATCH(FoldOf)(dtype, type); }

} // namespace AsdOps::Collective
#endif
