#include "mki/host_memory.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "op_desc/files.h"

namespace Mki {
namespace {

namespace Fs = std::filesystem;

// A machine with 1,024,000 bytes available and 102,400 of swap, whose process is in the group /outer/inner.
class HostMemory : public testing::Test {
protected:
    HostMemory() { Write("proc/meminfo", "MemFree:      1 kB\nMemAvailable:   1000 kB\nSwapFree:   100 kB\n"); }
    ~HostMemory() override { Fs::remove_all(root_); }

    void Write(const char *name, std::string_view text) const { EXPECT_TRUE(WriteFile(root_ / name, text).Ok()); }

    const Fs::path root_ = Fs::path(testing::TempDir()) / StrCat("mki-host-memory-", getpid());
};

TEST_F(HostMemory, IsTheMachinesWithItsSwap) { EXPECT_EQ(AvailableHostBytes(root_), 1'126'400); }

TEST_F(HostMemory, IsWhatTheTightestGroupLeavesOnceItsCachedFilesGo)
{
    Write("proc/self/cgroup", "0::/outer/inner\n");
    Write("proc/self/mountinfo", "30 20 0:26 / /groups rw - cgroup2 cgroup2 rw\n");
    Write("groups/outer/inner/memory.max", "max\n");
    Write("groups/outer/memory.max", "9000\n");
    Write("groups/outer/memory.current", "8000\n");
    Write("groups/outer/memory.stat", "anon 7700\ninactive_file 100\nactive_file 200\n");
    EXPECT_EQ(AvailableHostBytes(root_), 1300 + 102'400);
    Write("groups/outer/memory.swap.max", "0\n");
    EXPECT_EQ(AvailableHostBytes(root_), 1300);
}

TEST_F(HostMemory, ReadsTheOlderGroupsToo)
{
    Write("proc/self/cgroup", "4:memory:/outer/inner\n");
    Write("proc/self/mountinfo", "30 20 0:26 / /groups rw - cgroup cgroup rw,memory\n");
    Write("groups/memory.limit_in_bytes", "9223372036854771712\n");
    Write("groups/outer/memory.limit_in_bytes", "9000\n");
    Write("groups/outer/memory.usage_in_bytes", "8000\n");
    Write("groups/outer/memory.memsw.limit_in_bytes", "10000\n");
    Write("groups/outer/memory.memsw.usage_in_bytes", "8500\n");
    Write("groups/outer/memory.stat", "active_file 1\ntotal_inactive_file 100\ntotal_active_file 200\n");
    EXPECT_EQ(AvailableHostBytes(root_), 1800);
}

TEST_F(HostMemory, HasNoLimitWithoutProc) { EXPECT_GT(AvailableHostBytes(root_ / "nothing"), int64_t{1} << 60); }

TEST(CheckHostMemory, RefusesAPetabyteUnlessItIsTurnedOff)
{
    EXPECT_EQ(CheckHostMemory(1e15).Code(), ErrorCode::RESOURCE_EXHAUSTED);
    setenv("MKI_MEMORY_CHECK", "off", 1);
    EXPECT_TRUE(CheckHostMemory(1e15).Ok());
    unsetenv("MKI_MEMORY_CHECK");
}

} // namespace
} // namespace Mki
