#include "kernels/linear_attention/strips/tiling/strips_tiling.h"
#include "kernels/shared/gemm/cpu/float_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear_attention/strips/strips_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linear_attention/strips/chunked-inl.h"
#include "kernels/linear_attention/strips/recurrent-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE {
namespace {

void RunStrip(const RecurrentCall &call, int64_t item, StripScratch &scratch)
{
    Strip strip = {call.Item(item), call, scratch};
    const TokenSpan span = call.slots.spans[strip.sequence];
    if (call.tiling.minChunkedTokens != 0 && span.end - span.first >= call.tiling.minChunkedTokens) {
        ChunkedStrip(strip).Run(span);
    } else if (span.first < span.end) {
        RunTokenByToken(strip, span);
    }
}

} // namespace
} // namespace AsdOps::LinearAttentionOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::LinearAttentionOp {

HWY_EXPORT(RunStrip);

Mki::Status LinearAttentionOnCpu(const Mki::KernelArgs &args)
{
    const auto call = RecurrentCall::Of(args);
    const LinearAttentionTilingData &tiling = call.tiling;
    Mki::Status status = PrepareSlotsOnCpu(args, call.slots);
    for (int64_t token = 0; token < call.slots.tokens; ++token) {
        if (call.slots.sequenceOf[token] < 0) {
            Gemm::ZeroRows(
                {call.y, call.y.Offset(token), {call.y.strides[1], call.y.strides[2]}, tiling.heads, tiling.valueSize});
        }
    }
    ForEachItem(args, tiling.tasks, tiling.Items(), [&](int64_t task, int64_t item) {
        HWY_DYNAMIC_DISPATCH(RunStrip)(call, item, ScratchPart<StripScratch>(args, tiling.tasksAt)[task]);
    });
    return status;
}

} // namespace AsdOps::LinearAttentionOp
#endif
