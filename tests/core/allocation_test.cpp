// Launches allocate nothing.
#include "tests/core/allocation_counter.h"
#include "tests/core/row_cases.h"

namespace Mki {
namespace {

TEST(Allocations, AreCountedInsideTheLibrary)
{
    EXPECT_EQ(AllocationsOf([] { return Buffer::Allocate(1).GetStatus(); }), 1);
    EXPECT_GT(AllocationsOf([] { return Context().Synchronize(); }), 0);
}

bool ExpectNoAllocation(const Test::ResidentCall &call)
{
    if (!call.GetKernel().GetRow().family->promises.Include(Promise::NO_ALLOCATION)) {
        return true;
    }
    const LaunchParam &launch = call.GetLaunch();
    const int32_t workers = launch.GetTarget().workers;
    ParallelFor(nullptr, workers, workers, [](int64_t) {}); // OpenMP allocates when its team changes size
    const std::optional<int64_t> ofFirstLaunch = AllocationsOf([&] { return call.Launch(); });
    if (!ofFirstLaunch) {
        return false;
    }
    EXPECT_EQ(*ofFirstLaunch, 0);

    const std::string_view name = call.GetKernel().GetOperation().GetName();
    Context context({.target = launch.GetTarget(), .required = launch.GetRequired()});
    EXPECT_TRUE(Succeeds(context.Pin(name, launch.GetPin())));
    const auto byName = [&] {
        return context.Run(name, launch.GetParam(), launch.GetInTensors(), launch.GetOutTensors());
    };
    // In place, a launch may leave data that the next one refuses.
    const std::optional<int64_t> ofMiss = AllocationsOf(byName);
    const std::optional<int64_t> ofHit = AllocationsOf(byName);
    EXPECT_GT(ofMiss.value_or(1), 0);
    EXPECT_EQ(ofHit.value_or(0), 0);
    return ofMiss && ofHit;
}

TEST(Allocations, AreNoneInAPlannedLaunchNorInACachedCallByName)
{
    ForEachRowCase(Target::Cpu(), kEveryCall, ExpectNoAllocation);
}

} // namespace
} // namespace Mki
