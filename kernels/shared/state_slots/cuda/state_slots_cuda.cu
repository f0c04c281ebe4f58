#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/launch.cuh"
#include "kernels/shared/state_slots/slot_check.h"

namespace AsdOps::StateSlots {
using namespace Mki;
namespace {

struct OneBlock {
    template <class Visit> __device__ void ForEach(int64_t count, const Visit &visit) const
    {
        for (int64_t i = threadIdx.x; i < count; i += blockDim.x) {
            visit(i);
        }
        __syncthreads();
    }
    __device__ int64_t Min(int64_t value) const
    {
        return BlockReduce(value, [](int64_t a, int64_t b) { return min(a, b); });
    }
};

__global__ void CheckSlotsKernel(const __grid_constant__ Slots slots, ErrorRecord *record)
{
    const auto report = [record](const DataError &error) { Report(record, error); };
    SlotCheck(slots, OneBlock(), report).Run();
}

} // namespace

Status PrepareSlotsOnCuda(const KernelArgs &args, const Slots &slots)
{
    MKI_RETURN_IF_ERROR(CopyState(args, slots, Copy::CopyViewOnCuda));
    return Launch(CheckSlotsKernel, slots.check, args, slots, args.run.stream->GetErrorRecord());
}

} // namespace AsdOps::StateSlots
