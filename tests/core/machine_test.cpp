// Devices, memory, streams, threads and the log.
#include <unistd.h>

#include <cstdlib>
#include <set>
#include <thread>
#include <vector>

#include "mki/stream.h"
#include "mki/threads.h"
#include "mki/utils/log/log.h"
#include "tests/core/expect.h"

namespace Mki {
namespace {

TEST(Device, ReadsItsOwnNames)
{
    EXPECT_EQ(ToString(*Device::Parse("CPU")), "cpu");
    EXPECT_EQ(ToString(*Device::Parse("cuda")), "cuda:0");
    EXPECT_EQ(ToString(*Device::Parse("Cuda:12")), "cuda:12");
    for (const char *name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
        EXPECT_TRUE(Fails(Device::Parse(name).GetStatus(), ErrorCode::NOT_FOUND, "use cpu, cuda or cuda:N")) << name;
    }
}

TEST(Target, DescribesKnownGpusWithoutHavingThem)
{
    EXPECT_EQ(Target::Named("H100")->computeCapability, 90);
    EXPECT_EQ(Target::Named("a100")->workers, 108);
    EXPECT_TRUE(*Target::Named("cpu") == Target::Cpu());
    EXPECT_TRUE(Succeeds(Target::Cpu().Validate()));
    EXPECT_TRUE(Fails(Target::Named("v100").GetStatus(), ErrorCode::NOT_FOUND, "a100, h100, h200, l40s or rtx4090"));
}

TEST(AbsentGpu, IsADeviceErrorFromEveryDoor)
{
    constexpr Device kAbsent = {DeviceKind::CUDA, 999};
    for (const Status &status :
         {Target::Of(kAbsent).GetStatus(), Target::Named("cuda:999").GetStatus(), Stream::Create(kAbsent).GetStatus(),
          Stream::Wrap(kAbsent, nullptr).GetStatus(), Buffer::Allocate(1, kAbsent).GetStatus()}) {
        EXPECT_TRUE(Fails(status, ErrorCode::DEVICE_ERROR, "no CUDA device"));
    }
}

TEST(Buffer, IsAlignedAndMovesItsMemory)
{
    for (const size_t bytes : {0, 1, 5 << 20}) {
        Buffer buffer = *Buffer::Allocate(bytes);
        EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.Data()) % Buffer::kAlignment, 0U);
        std::fill_n(buffer.Data(), bytes, std::byte{1});
        EXPECT_EQ(std::exchange(buffer, {}).Size(), bytes);
        EXPECT_EQ(buffer.Size(), 0U);
    }
    EXPECT_TRUE(Fails(Buffer::Allocate(size_t{1} << 60).GetStatus(), ErrorCode::RESOURCE_EXHAUSTED, "cannot allocate"));
}

TEST(Stream, OfTheCpuCopiesAtOnce)
{
    Stream stream = *Stream::Create({});
    char text[] = "abcd";
    EXPECT_TRUE(Succeeds(CopyMemory(text + 1, text, 3, stream)));
    EXPECT_STREQ(text, "aabc");
    EXPECT_TRUE(IsInvalid(CopyMemory(text, nullptr, 1, stream), "the source is null"));
    EXPECT_TRUE(Succeeds(CopyMemory(nullptr, nullptr, 0, stream)));
    EXPECT_TRUE(Succeeds(stream.Synchronize()));
    EXPECT_FALSE(stream.IsCapturing());
}

std::set<std::thread::id> ThreadsUsed(int32_t workers, int64_t tasks)
{
    std::vector<std::thread::id> threads(tasks);
    std::vector<int> runs(tasks);
    ParallelFor(nullptr, workers, tasks, [&](int64_t task) {
        threads.at(task) = std::this_thread::get_id();
        ++runs.at(task);
    });
    EXPECT_EQ(runs, std::vector<int>(tasks, 1));
    return {threads.begin(), threads.end()};
}

TEST(ParallelFor, RunsEachTaskOnceOnAsManyThreadsAsAsked)
{
    const std::set<std::thread::id> caller = {std::this_thread::get_id()};
    EXPECT_EQ(ThreadsUsed(3, 100).size(), 3U);
    EXPECT_EQ(ThreadsUsed(1, 100), caller);
    EXPECT_EQ(ThreadsUsed(3, 1), caller);
    EXPECT_TRUE(ThreadsUsed(3, 0).empty());
}

TEST(ParallelFor, StaysOnOneThreadInAForkedChild)
{
    GTEST_FLAG_SET(death_test_style, "fast"); // a bare fork
    ASSERT_EQ(ThreadsUsed(2, 10).size(), 2U);
    EXPECT_EXIT((alarm(60), _exit(static_cast<int>(ThreadsUsed(2, 10).size()))), testing::ExitedWithCode(1), "");
}

TEST(Log, WritesTextAsItIsAndEvaluatesNothingBelowTheLevel)
{
    SetLogLevel(LogLevel::WARN);
    int evaluated = 0;
    testing::internal::CaptureStderr();
    MKI_LOG(INFO) << ++evaluated;
    MKI_LOG(WARN) << "{} %s " << 7;
    const int line = __LINE__ - 1;
    EXPECT_EQ(testing::internal::GetCapturedStderr(), StrCat("[mki warning machine_test.cpp:", line, "] {} %s 7\n"));
    EXPECT_EQ(evaluated, 0);
}

// The variable is read at first use, so each of these needs a new process.
[[noreturn]] void LogWithLevel(const char *level)
{
    setenv("MKI_LOG_LEVEL", level, 1);
    std::atexit([] { MKI_LOG(ERROR) << "at exit"; }); // runs after the destructors of later statics
    MKI_LOG(DEBUG) << "detail";
    std::exit(0);
}

TEST(Log, TakesItsLevelFromTheEnvironmentAndOutlivesTheHostsStatics)
{
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(LogWithLevel("Debug"), testing::ExitedWithCode(0), "detail.*at exit");
    EXPECT_EXIT(LogWithLevel("loud"), testing::ExitedWithCode(0), "MKI_LOG_LEVEL is \"loud\", not one of");
}

} // namespace
} // namespace Mki
