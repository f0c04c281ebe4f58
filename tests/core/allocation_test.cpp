// Launches allocate nothing, and take little of the stack.
#include "tests/core/allocation_counter.h"
#include "tests/core/row_cases.h"

namespace Mki {
namespace {

constexpr int64_t kMaxStackBytes = 32 << 10;

TEST(Allocations, AreCountedInsideTheLibrary)
{
    EXPECT_EQ(AllocationsOf([] { return Buffer::Allocate(1).GetStatus(); }), 1);
    EXPECT_GT(AllocationsOf([] { return Context().Synchronize(); }), 0);
}

// Paints the stack below this frame, and finds how far down the launch has spoilt the paint.
[[gnu::noinline]] int64_t StackBytesOf(const Test::ResidentCall &call)
{
    constexpr int64_t kWords = 16384;
    constexpr int64_t kOwnWords = 64; // this frame's
    constexpr uint64_t kPaint = 0x5A17C0DE5A17C0DE;
    volatile uint64_t *const lowest = static_cast<uint64_t *>(__builtin_frame_address(0)) - kOwnWords - kWords;
    for (int64_t i = kWords - 1; i >= 0; --i) {
        lowest[i] = kPaint;
    }
    (void)call.Launch();
    int64_t untouched = 0;
    while (untouched < kWords && lowest[untouched] == kPaint) {
        ++untouched;
    }
    return (kWords - untouched) * 8;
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
    EXPECT_LT(StackBytesOf(call), kMaxStackBytes);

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

// Each has a buffer on the stack while it calls something that has another.
TEST(Stack, StaysWithinItsLimitWhereBuffersNest)
{
    const Result<std::vector<Case>> cases = ParseCases(R"([
        {"opName": "Linear", "inTensors": [{"dtype": "float32", "dims": [71, 256], "strides": [1, 71]},
                                           {"dtype": "float32", "dims": [40, 256]}]},
        {"opName": "Elewise", "specificParam": {"elewiseType": "where"},
         "inTensors": [{"dtype": "bool", "dims": [135, 3], "fill": true}, {"dtype": "float32", "dims": [135, 3]},
                       {"dtype": "float32", "dims": [3]}]}])");
    ASSERT_TRUE(Succeeds(cases.GetStatus()));
    for (const Case &described : *cases) {
        const Result<Mki::Test::LoadedCase> loaded = Mki::Test::LoadCase(described, Target::Cpu(1));
        ASSERT_TRUE(Succeeds(loaded.GetStatus()));
        const auto call = Mki::Test::ResidentCall::Prepare(*loaded->operation, loaded->call, loaded->layout);
        ASSERT_TRUE(Succeeds(call.GetStatus()));
        ASSERT_TRUE(Succeeds(call->Launch()));
        EXPECT_LT(StackBytesOf(*call), kMaxStackBytes) << described.Label();
    }
}

} // namespace
} // namespace Mki
