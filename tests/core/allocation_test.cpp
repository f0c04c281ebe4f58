// Launches allocate nothing. The counter replaces malloc and its relatives, so it sees every library and thread.
#include <atomic>
#include <cerrno>

#include "tests/core/row_cases.h"

namespace {
std::atomic<int64_t> allocations = 0;
} // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): glibc's
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) noexcept { return ++allocations, __libc_calloc(count, bytes); }
void *realloc(void *memory, size_t bytes) noexcept { return ++allocations, __libc_realloc(memory, bytes); }
void *memalign(size_t alignment, size_t bytes) noexcept { return ++allocations, __libc_memalign(alignment, bytes); }
void *aligned_alloc(size_t alignment, size_t bytes) noexcept { return memalign(alignment, bytes); }
int posix_memalign(void **memory, size_t alignment, size_t bytes) noexcept
{
    *memory = memalign(alignment, bytes);
    return *memory != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace Mki {
namespace {

// None if the work fails, since a message takes memory.
std::optional<int64_t> AllocationsOf(FunctionRef<Status()> work)
{
    const int64_t before = allocations;
    return work().Ok() ? std::optional(allocations - before) : std::nullopt;
}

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
