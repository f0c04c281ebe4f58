#include "kernels/shared/state_slots/state_slots.h"

#include "kernels/common/first_error.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/state_slots/slot_check.h"

namespace AsdOps::StateSlots {
using namespace Mki;
namespace {

enum AfterState : uint8_t { QUERY_STARTS = 1, READ_SLOTS, WRITE_SLOTS };

struct OneThread {
    template <class Visit> void ForEach(int64_t count, const Visit &visit) const
    {
        for (int64_t i = 0; i < count; ++i) {
            visit(i);
        }
    }
    int64_t Min(int64_t value) const { return value; }
};

} // namespace

Status CheckSlotInputs(const LaunchParam &launch, size_t stateInput)
{
    const Dims &starts = launch.GetInDesc(stateInput + QUERY_STARTS).dims;
    if (starts.size() != 1 || starts[0] == 0) {
        return InvalidArgument("queryStarts has dims ", starts, ", needs [B + 1]");
    }
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, stateInput + QUERY_STARTS, "queryStarts", kIndexDtypes));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, stateInput + READ_SLOTS, "readSlots", kIndexDtypes, {starts[0] - 1},
                                     "one for each sequence"));
    return ExpectTensor(launch, stateInput + WRITE_SLOTS, "writeSlots", kIndexDtypes, {launch.GetInDesc(0).dims[0]},
                        "one for each token");
}

SlotTiling SlotTiling::Of(const LaunchParam &launch, size_t stateInput, ScratchLayout &scratch)
{
    constexpr int64_t kMaxThreads = 256;
    SlotTiling tiling = {.stateInput = static_cast<int64_t>(stateInput),
                         .tokens = launch.GetInDesc(0).dims[0],
                         .sequences = launch.GetInDesc(stateInput + READ_SLOTS).dims[0],
                         .slots = launch.GetInDesc(stateInput).dims[0]};
    tiling.spansAt = scratch.Add(tiling.sequences, sizeof(TokenSpan));
    tiling.sequenceOfAt = scratch.Add(tiling.tokens, sizeof(int64_t));
    tiling.writersAt = scratch.Add(tiling.slots, sizeof(int64_t));
    if (!launch.GetTarget().IsCpu()) {
        tiling.check = {
            1, static_cast<int32_t>(RoundUp(std::clamp<int64_t>(tiling.tokens, 1, kMaxThreads), kWarpThreads))};
    }
    return tiling;
}

Slots Slots::Of(const KernelArgs &args, const SlotTiling &tiling, const SlotErrors &errors)
{
    const auto after = [&](AfterState input) { return TensorView::In(args.launch, tiling.stateInput + input); };
    return {tiling,
            TensorView::Out(args.launch, 1),
            after(QUERY_STARTS),
            after(READ_SLOTS),
            after(WRITE_SLOTS),
            ScratchPart<TokenSpan>(args, tiling.spansAt),
            ScratchPart<int64_t>(args, tiling.sequenceOfAt),
            ScratchPart<int64_t>(args, tiling.writersAt),
            &errors};
}

Status PrepareSlotsOnCpu(const KernelArgs &args, const Slots &slots)
{
    FirstError error;
    SlotCheck(slots, OneThread(), error).Run();
    MKI_RETURN_IF_ERROR(CopyState(args, slots, Copy::CopyViewOnCpu));
    return error.ToStatus();
}

} // namespace AsdOps::StateSlots
