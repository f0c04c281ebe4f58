// How mki/runtime/cuda/runtime.cpp answers machines that the host runner pretends to be.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "asdops/context.h"
#include "asdops/params/fill.h"
#include "mki/cuda_graph.h"
#include "mki/current_device.h"
#include "mki/memory.h"
#include "mki/runtime/cuda/runtime.h"
#include "mki/stream.h"
#include "tests/core/expect.h"
#include "tests/host_runner/runner/devices.h"
#include "tests/host_runner/runner/runtime_api.h"

namespace Mki {
namespace {

using testing::HasSubstr;

constexpr Device kGpu = {DeviceKind::CUDA, 0};
constexpr Device kSecondGpu = {DeviceKind::CUDA, 1};

class CudaRuntime : public testing::Test {
protected:
    void SetUp() override { setenv("MKI_HOST_RUNNER", "forward", 1); }
    void TearDown() override
    {
        EXPECT_EQ(cudaGetLastError(), cudaSuccess) << "an error was left for the host to find";
        machine_ = {};
        devices_ = {};
        SetUp();
    }

    HostRunner::Machine &machine_ = HostRunner::GetMachine();
    HostRunner::Devices &devices_ = HostRunner::GetDevices();
};

// One number on a device. The runner's memory is the host's, so tests read it directly.
struct Cell {
    explicit Cell(const Device &device)
        : stream(*Stream::Create(device)), context({.target = *Target::Of(device), .stream = &stream})
    {
    }

    Status Fill(double with)
    {
        return context.Run("Fill", AsdOps::OpParam::Fill{.value = with, .dims = {1}}, {}, {ViewOf(value, {1})});
    }

    Stream stream;
    Context context;
    std::vector<float> value = {0};
};

TEST_F(CudaRuntime, ATargetHoldsWhatTheDeviceReports)
{
    machine_ = {.computeCapability = 89, .multiprocessors = 5, .sharedBytes = 70000, .cacheBytes = 900000};
    EXPECT_EQ(*Target::Of(kGpu), (Target{kGpu, 5, 89, 70000, 900000}));
}

TEST_F(CudaRuntime, TheRunnerIsNoDeviceUnlessItIsAskedFor)
{
    unsetenv("MKI_HOST_RUNNER");
    const std::string noDriver = "DEVICE_ERROR: no CUDA device: this machine has no NVIDIA driver";
    EXPECT_EQ(Target::Of(kGpu).GetStatus().ToString(), noDriver);
    EXPECT_EQ(Buffer::Allocate(1, kGpu).GetStatus().ToString(), noDriver);
    EXPECT_EQ(Buffer::AllocatePinned(1).GetStatus().ToString(), noDriver);
}

TEST_F(CudaRuntime, AnOldDriverIsNamed)
{
    machine_.driverVersion = 11080;
    EXPECT_THAT(Stream::Create(kGpu).GetStatus().ToString(), HasSubstr("the NVIDIA driver is for CUDA 11.8"));
}

TEST_F(CudaRuntime, AnOldGpuIsNamed)
{
    machine_.computeCapability = 75;
    EXPECT_EQ(Target::Of(kGpu).GetStatus().ToString(),
              "DEVICE_ERROR: cuda:0 has compute capability 7.5, needs 8.0 or later");
}

TEST_F(CudaRuntime, AnAbsentOrdinalIsNamed)
{
    EXPECT_EQ(Buffer::Allocate(1, {DeviceKind::CUDA, 2}).GetStatus().ToString(),
              "DEVICE_ERROR: no CUDA device cuda:2: this machine has 1");
}

TEST_F(CudaRuntime, TooLittleMemoryIsResourceExhausted)
{
    machine_.largestAllocation = 100;
    EXPECT_EQ(Buffer::Allocate(101, kGpu).GetStatus().ToString(),
              "RESOURCE_EXHAUSTED: cannot allocate 101 bytes on cuda:0: out of memory");
    EXPECT_TRUE(Buffer::Allocate(100, kGpu).Ok());
}

TEST_F(CudaRuntime, CallsSelectTheirDeviceAndRestoreTheHosts)
{
    devices_ = {.count = 2};
    Cell cell(kSecondGpu);
    CudaGraph graph;
    EXPECT_TRUE(Succeeds(cell.Fill(1)));
    EXPECT_TRUE(Succeeds(graph.Capture(cell.stream, [&] { return cell.Fill(2); })));
    EXPECT_EQ(cell.value[0], 1);
    EXPECT_TRUE(Succeeds(graph.Launch()));
    EXPECT_EQ(cell.value[0], 2);
    EXPECT_EQ(devices_.current, 0);
}

TEST_F(CudaRuntime, AThreadThatSetsItsDeviceStartsNoOther)
{
    devices_ = {.count = 2};
    ASSERT_TRUE(Succeeds(SetCurrentDevice(kSecondGpu)));
    EXPECT_TRUE(Succeeds(Cell(kSecondGpu).Fill(1)));
    EXPECT_EQ(devices_.started, 1U << 1);
    EXPECT_TRUE(Fails(SetCurrentDevice({DeviceKind::CUDA, 2}), ErrorCode::DEVICE_ERROR, "this machine has 2"));
}

TEST_F(CudaRuntime, AGraphSaysWhyItCannotCapture)
{
    const auto nothing = [] { return Status(); };
    const Stream stream = *Stream::Create(kGpu);
    CudaGraph graph;
    EXPECT_TRUE(IsInvalid(graph.Launch(), "nothing has been captured"));
    EXPECT_TRUE(IsInvalid(graph.Capture(Stream(), nothing), "the CPU's"));
    EXPECT_TRUE(IsInvalid(graph.Capture(*Stream::Wrap(kGpu, nullptr), nothing), "legacy default"));
    EXPECT_TRUE(IsInvalid(graph.Capture(stream, [&] { return CudaGraph().Capture(stream, nothing); }), "already"));
}

TEST_F(CudaRuntime, AFailedCaptureEmptiesTheGraphAndFreesTheStream)
{
    Cell cell(kGpu);
    CudaGraph graph;
    ASSERT_TRUE(Succeeds(graph.Capture(cell.stream, [&] { return cell.Fill(1); })));
    EXPECT_TRUE(Fails(graph.Capture(cell.stream, [&] { return cell.stream.Synchronize(); }), ErrorCode::DEVICE_ERROR,
                      "not permitted"));
    EXPECT_TRUE(graph.IsEmpty());
    EXPECT_THROW((void)graph.Capture(cell.stream, []() -> Status { throw std::runtime_error("host"); }),
                 std::runtime_error);
    EXPECT_TRUE(Succeeds(cell.Fill(3)));
    EXPECT_EQ(cell.value[0], 3);
}

TEST_F(CudaRuntime, WhatTheLibraryAllocatesAndFreesByItselfSpoilsNoCapture)
{
    Cell captured(kGpu);
    Cell other(kGpu);
    Buffer dropped = *Buffer::Allocate(1, kGpu);
    EXPECT_TRUE(Succeeds(CudaGraph().Capture(captured.stream, [&] {
        dropped = {};
        MKI_RETURN_IF_ERROR(Stream::Wrap(kGpu, captured.stream.Handle()).GetStatus());
        MKI_RETURN_IF_ERROR(other.context.ReserveScratch(100));
        return other.context.ReserveScratch(1000);
    })));
}

TEST_F(CudaRuntime, OutgrownScratchIsFreedOnlyAfterAWait)
{
    Cell cell(kGpu);
    devices_.waits = 0;
    ASSERT_TRUE(Succeeds(cell.context.ReserveScratch(100)));
    EXPECT_EQ(devices_.waits, 0);
    ASSERT_TRUE(Succeeds(cell.context.ReserveScratch(1000)));
    EXPECT_EQ(devices_.waits, 1);
}

TEST_F(CudaRuntime, AWaitEndsWhenAPeerFails)
{
    struct FailsLater : Cuda::Peers {
        Status Check() const override { return ++checks < 5 ? Status() : Fail(ErrorCode::DEVICE_ERROR, "a rank died"); }
        mutable int checks = 0;
    };
    Stream stream = *Stream::Create(kGpu);
    auto peers = std::make_shared<FailsLater>();
    Cuda::Watch(kGpu.ordinal, peers);
    devices_.busyQueries = INT32_MAX;
    EXPECT_TRUE(Fails(stream.Synchronize(), ErrorCode::DEVICE_ERROR, "a rank died"));
    EXPECT_EQ(devices_.waits, 0);
    peers.reset();
    EXPECT_TRUE(Succeeds(stream.Synchronize()));
}

TEST_F(CudaRuntime, TheHostTakesAnErrorWithoutWritingWhatTheGpuWrites)
{
    static constexpr DataErrorKind kKind = {ErrorCode::OUT_OF_RANGE, "bad"};
    Stream stream = *Stream::Create(kGpu);
    ErrorRecord &record = *stream.GetErrorRecord();
    record = {.claimed = 1, .error = {&kKind}};
    EXPECT_TRUE(Succeeds(stream.TakeError())) << "it is not written yet";
    record.written = 1;
    EXPECT_TRUE(Fails(stream.TakeError(), ErrorCode::OUT_OF_RANGE, "bad"));
    EXPECT_TRUE(Succeeds(stream.TakeError()));
    EXPECT_EQ(std::tuple(record.claimed, record.written, record.taken), std::tuple(1U, 1U, 1U));
}

} // namespace
} // namespace Mki
