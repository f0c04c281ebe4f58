#include "kernels/adjust_logits/adjust/adjust_call.h"
#include "kernels/common/cuda/any_float.cuh"
#include "kernels/common/cuda/launch.cuh"

namespace AsdOps::AdjustLogitsOp {
using namespace Mki;
namespace {

// The block shares the ids from `begin` to `end`, and then waits for all its threads.
template <class Visit>
__device__ void ShareIds(const TensorView &ids, int64_t row, int64_t begin, int64_t end, const Visit &visit)
{
    for (int64_t at = min(begin, end) + threadIdx.x; at < end; at += blockDim.x) {
        if (const int64_t id = ids.Index(row, at); id >= 0) {
            visit(id, at);
        }
    }
    __syncthreads();
}

// One thread adds all the biases of a token, in their order.
__device__ void AddBiasesOnGpu(const AdjustCall &call, int64_t row, int32_t *counters)
{
    const auto forEachBias = [&](const auto &visit) { ShareIds(call.biasIds, row, 0, call.biases, visit); };
    forEachBias([&](int64_t id, int64_t) { counters[id] = 0; });
    forEachBias([&](int64_t id, int64_t) { atomicAdd(counters + id, 1); });
    forEachBias([&](int64_t id, int64_t own) {
        const int64_t offset = call.logits.Offset(row, id);
        const int32_t count = atomicExch(counters + id, 0);
        for (int64_t at = count == 1 ? own : 0, added = 0; added < count; ++at) {
            if (call.biasIds.Index(row, at) == id) {
                StoreFloat(call.logits, offset, LoadFloat(call.logits, offset) + call.biasValues.At<float>(row, at));
                ++added;
            }
        }
    });
}

// A token's counter is 1 more than its generated occurrences, until one thread takes it.
__device__ void PenaliseOnGpu(const AdjustCall &call, int64_t row, int32_t *counters)
{
    const Penalties own = call.PenaltiesOf(row);
    ShareIds(call.tokens, row, 0, own.length, [&](int64_t id, int64_t) { counters[id] = 1; });
    ShareIds(call.tokens, row, own.promptLength, own.length, [&](int64_t id, int64_t) { atomicAdd(counters + id, 1); });
    ShareIds(call.tokens, row, 0, own.length, [&](int64_t id, int64_t) {
        if (const int32_t counter = atomicExch(counters + id, 0); counter != 0) {
            const int64_t offset = call.logits.Offset(row, id);
            StoreFloat(call.logits, offset, own.Apply(LoadFloat(call.logits, offset), counter - 1));
        }
    });
}

__global__ void __launch_bounds__(1024)
    AdjustLogitsKernel(const __grid_constant__ AdjustCall call, int32_t *scratch, ErrorRecord *record)
{
    int32_t *counters = scratch + (call.history + call.biases != 0 ? blockIdx.x * call.vocabulary : 0);
    for (int64_t row = blockIdx.x; row < call.rows; row += gridDim.x) {
        DataError error = call.FindError(row, threadIdx.x, blockDim.x);
        if (__syncthreads_or(call.AllowsAny(row, threadIdx.x, blockDim.x)) == 0 && error.kind == nullptr) {
            error = {&call.errors->bitmask, {row}};
        }
        if (error.kind != nullptr) {
            Report(record, error);
        }
        const bool isGood = __syncthreads_or(error.kind != nullptr) == 0;
        if (isGood) {
            AddBiasesOnGpu(call, row, counters);
            PenaliseOnGpu(call, row, counters);
        }
        const int64_t masked = !isGood || call.bitmask.IsPresent() ? call.vocabulary : 0;
#pragma unroll 4
        for (int64_t token = threadIdx.x; token < masked; token += blockDim.x) {
            if (!isGood || (call.bitmask.At<uint32_t>(row, token / kWordBits) >> token % kWordBits & 1) == 0) {
                StoreFloat(call.logits, call.logits.Offset(row, token), kForbidden);
            }
        }
    }
}

} // namespace

Status AdjustOnCuda(const KernelArgs &args)
{
    const auto call = AdjustCall::Of(args);
    return Launch(AdjustLogitsKernel, call.launch, args, call, args.Scratch<int32_t>(),
                  args.run.stream->GetErrorRecord());
}

} // namespace AsdOps::AdjustLogitsOp
