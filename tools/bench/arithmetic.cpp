#include "tools/bench/arithmetic.h"

#include "asdops/params/linear.h"
#include "asdops/params/mat_mul.h"
#include "kernels/common/cpu/bf16_instructions.h"
#include "test_utils/attention_demand.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/arithmetic.cpp"
#include <hwy/foreach_target.h> // must come first

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace Mki::Tools::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void MultiplyAndAddOnTarget(int64_t count)
{
    // Enough independent sums to fill every unit for an instruction's whole latency.
    constexpr int kSums = HWY_ARCH_ARM_A64 ? 24 : 12;
    const hn::ScalableTag<float> d;
    const auto factor = hn::Set(d, 0.3F / static_cast<float>(1 + count % 2)); // unknown to the compiler
    hn::Vec<decltype(d)> sums[kSums];
#pragma GCC unroll 24
    for (int i = 0; i < kSums; ++i) {
        sums[i] = hn::Iota(d, i);
    }
    for (; count > 0; count -= kSums * static_cast<int64_t>(hn::Lanes(d))) {
#pragma GCC unroll 24
        for (auto &sum : sums) {
            sum = hn::MulAdd(sum, factor, factor);
        }
    }
#pragma GCC unroll 24
    for (int i = 1; i < kSums; ++i) {
        sums[0] = hn::Add(sums[0], sums[i]);
    }
    hwy::PreventElision(hn::ReduceSum(d, sums[0]));
}

} // namespace
} // namespace Mki::Tools::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace Mki::Tools {

HWY_EXPORT(MultiplyAndAddOnTarget);

void MultiplyAndAdd(int64_t count) { HWY_DYNAMIC_DISPATCH(MultiplyAndAddOnTarget)(count); }

int64_t CountMultiplyAdds(const LaunchParam &call, const TensorDesc &output)
{
    const auto *matMul = call.GetParam().GetIf<AsdOps::OpParam::MatMul>();
    const bool isLinear =
        call.GetParam().GetIf<AsdOps::OpParam::Linear>() != nullptr && !call.GetInDesc(1).IsQuantised();
    const auto attention = Test::CountAttention(call.GetParam(), call.GetInTensors(), output);
    if ((matMul == nullptr && !isLinear && !attention) || !call.GetTarget().IsCpu()) {
        return 0;
    }
    const TensorDesc &a = call.GetInDesc(0);
    if (a.dtype == TENSOR_DTYPE_BF16 && AsdOps::HasBf16Instructions()) {
        return 0;
    }
    if (attention) {
        return attention->multiplyAdds;
    }
    return output.Numel() * a.dims[a.Rank() - (!isLinear && matMul->transposeA ? 2 : 1)];
}

} // namespace Mki::Tools
#endif
