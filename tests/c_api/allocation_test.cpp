#include "tests/c_api/handles.h"
#include "tests/core/allocation_counter.h"

namespace Mki {
namespace {

TEST(CApi, RunsAPlanAgainWithoutAllocating)
{
    float x[2] = {1, 2};
    float y[16] = {};
    int64_t part[] = {2};
    int64_t whole[] = {16};
    const DlTensors inputs(8, DlView(x, part)); // more than a call holds inline
    const DLTensor output = DlView(y, whole);
    const PlanHandle plan = NewPlan(NewCall("Concat"), inputs);
    const ContextHandle context = NewContext();
    const auto run = [&] {
        const MkiStatus status = MkiRun(context.get(), plan.get(), inputs.data(), inputs.size(), &output, 1);
        return status == MKI_OK ? Status() : InvalidArgument(MkiGetLastError());
    };
    EXPECT_GT(AllocationsOf(run), 0);
    EXPECT_EQ(AllocationsOf(run), 0);
    EXPECT_EQ(y[15], 2);
}

} // namespace
} // namespace Mki
