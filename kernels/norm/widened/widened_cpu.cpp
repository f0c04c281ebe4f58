#include "kernels/common/scratch.h"
#include "kernels/norm/norm/norm_kernels.h"
#include "kernels/norm/widened/tiling/widened_tiling.h"
#include "kernels/shared/gemm/cpu/float_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm/widened/widened_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::NormOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

// Calls `visit(column, run)` for the evenly spaced runs of a row, which is usually one.
template <class Visit> void ForEachRun(const NormOperand &operand, int64_t row, int64_t length, const Visit &visit)
{
    const FlatView &columns = operand.columns;
    const int64_t run = columns.dims.size() > 1 ? columns.dims.back() : length;
    const int64_t stride = columns.strides.empty() ? 1 : columns.strides.back();
    for (int64_t column = 0; column < length; column += run) {
        visit(column, Gemm::FloatMatrix{
                          operand.tensor, operand.rows.Offset(row) + columns.Offset(column), {0, stride}, 1, run});
    }
}

void NormaliseRows(const Mki::KernelArgs &args, const WidenedNormCall &call, int64_t begin, int64_t end, float *scratch)
{
    const hn::ScalableTag<float> d;
    const int64_t length = call.tiling.length;
    const auto read = [&](const NormOperand &operand, int64_t row, float *to) {
        ForEachRun(operand, row, length,
                   [&](int64_t column, const auto &run) { Gemm::WidenRows(run, to + column, 0); });
        return to;
    };
    const auto write = [&](const NormOperand &operand, int64_t row) {
        ForEachRun(operand, row, length,
                   [&](int64_t column, const auto &run) { Gemm::NarrowRows(scratch + column, 0, run); });
    };
    const auto combine = [&](const NormOperand &operand, int64_t row, const auto &function) HWY_ATTR {
        const float *other = read(operand, row, scratch + call.tiling.rowFloats);
        for (int64_t i = 0; i < length; i += kLaneCount<decltype(d)>) {
            hn::Store(function(hn::Load(d, scratch + i), hn::Load(d, other + i)), d, scratch + i);
        }
    };
    const auto gated = [](auto x, auto gate) HWY_ATTR { return Apply(On<Fn::SwiGlu>(), gate, x); };
    std::fill_n(scratch, 2 * call.tiling.rowFloats, 0.0F);
    const float *weight = call.weight.IsPresent() ? read(call.weight, 0, scratch + 2 * call.tiling.rowFloats) : nullptr;
    const float *bias = call.bias.IsPresent() ? read(call.bias, 0, scratch + 3 * call.tiling.rowFloats) : nullptr;
    for (int64_t row = begin; row < end; ++row) {
        read(call.x, row, scratch);
        if (call.residual.IsPresent()) {
            combine(call.residual, row, [](auto x, auto residual) HWY_ATTR { return hn::Add(x, residual); });
            write(call.sum, row);
            read(call.sum, row, scratch); // as it has been rounded
        }
        if (call.param.gateFirst) {
            combine(call.gate, row, gated);
        }
        NormaliseFloats(args, scratch, length, weight, bias);
        if (call.gate.IsPresent() && !call.param.gateFirst) {
            combine(call.gate, row, gated);
        }
        write(call.y, row);
    }
}

} // namespace
} // namespace AsdOps::NormOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::NormOp {

HWY_EXPORT(NormaliseRows);

Mki::Status WidenedNormOnCpu(const Mki::KernelArgs &args)
{
    const auto call = WidenedNormCall::Of(args);
    const WidenedNormTilingData &tiling = call.tiling;
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        float *scratch = ScratchPart<float>(args) +
                         begin / tiling.split.itemsPerTask * WidenedNormTilingData::kScratchRows * tiling.rowFloats;
        HWY_DYNAMIC_DISPATCH(NormaliseRows)(args, call, begin, end, scratch);
    });
    return {};
}

} // namespace AsdOps::NormOp
#endif
