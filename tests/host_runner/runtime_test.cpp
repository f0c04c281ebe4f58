// How mki/cuda/runtime.cpp answers machines that the host runner pretends to be.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "mki/memory.h"
#include "mki/stream.h"
#include "tests/host_runner/runner/runtime_api.h"

namespace Mki {
namespace {

using testing::HasSubstr;

constexpr Device kGpu = {DeviceKind::CUDA, 0};

class CudaRuntime : public testing::Test {
protected:
    void SetUp() override { setenv("MKI_HOST_RUNNER", "forward", 1); }
    void TearDown() override
    {
        EXPECT_EQ(cudaGetLastError(), cudaSuccess) << "an error was left for the host to find";
        machine_ = {};
        SetUp();
    }

    HostRunner::Machine &machine_ = HostRunner::GetMachine();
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

} // namespace
} // namespace Mki
