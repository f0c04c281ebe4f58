// The host runner can fail: each kernel here has a planted fault, and a correct twin that passes.
#include <cstdlib>

#include "kernels/common/cuda/async_copy.cuh"
#include "tests/host_runner/launch_fixture.cuh"

namespace AsdOps {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using PlantedFault = LaunchFixture;

// One thread writes, and another reads.
__global__ void Pass(unsigned from, unsigned to, bool hasBarrier, float *y)
{
    auto *shared = DynamicShared<float>();
    if (threadIdx.x == from) {
        *shared = 7;
    }
    if (hasBarrier) {
        __syncthreads();
    }
    if (threadIdx.x == to) {
        y[blockIdx.x] = *shared;
    }
}

TEST_F(PlantedFault, AMissingBarrierIsCaughtInEitherDirection)
{
    auto *y = Allocate<float>(2);
    for (const auto &[from, to] : {std::pair(0U, 63U), std::pair(63U, 0U), std::pair(1U, 2U)}) {
        ASSERT_EQ(Try(Pass, {2, 64, 4}, from, to, true, y), "OK");
        EXPECT_THAT(Download(y, 2), Each(7));
        ASSERT_EQ(Try(Pass, {2, 64, 4}, from, to, false, y), "OK");
        EXPECT_THAT(Download(y, 2), testing::UnorderedElementsAre(7, IsNan()));
    }
}

TEST_F(PlantedFault, ASingleBlockTakesItsOrderFromTheEnvironment)
{
    auto *y = Allocate<float>(1);
    setenv("MKI_HOST_RUNNER", "backward", 1);
    ASSERT_EQ(Try(Pass, {1, 64, 4}, 0U, 63U, false, y), "OK");
    EXPECT_THAT(Download(y, 1), ElementsAre(IsNan()));
    setenv("MKI_HOST_RUNNER", "forward", 1);
    ASSERT_EQ(Try(Pass, {1, 64, 4}, 63U, 0U, false, y), "OK");
    EXPECT_THAT(Download(y, 1), ElementsAre(IsNan()));
}

// Two groups of one copy each, of which the thread reads the first.
template <int Pending> __global__ void ReadCopy(const float *x, float *y)
{
    auto *shared = DynamicShared<float>();
    for (int group = 0; group < 2; ++group) {
        CopyAsync(&shared[size_t{4} * group], x, 8);
        CommitCopies();
    }
    WaitForCopies<Pending>();
    y[0] = shared[1];
    y[1] = shared[2];
}

TEST_F(PlantedFault, AMissingWaitForAnAsyncCopyIsCaught)
{
    const float *x = Upload<float>({1, 2, 3, 4, 5, 6, 7, 8});
    auto *y = Allocate<float>(2);
    ASSERT_EQ(Try(ReadCopy<1>, {1, 1, 32}, x, y), "OK");
    EXPECT_THAT(Download(y, 2), ElementsAre(2, 0));
    ASSERT_EQ(Try(ReadCopy<2>, {1, 1, 32}, x, y), "OK");
    EXPECT_THAT(Download(y, 2), Each(testing::Gt(40)));
    EXPECT_THAT(Try(ReadCopy<1>, {1, 1, 32}, x + 1, y), HasSubstr("starts a copy with a misaligned address"));
}

TEST_F(PlantedFault, UnwrittenDeviceMemoryIsNaN) { EXPECT_THAT(Download(Allocate<float>(3), 3), Each(IsNan())); }

__global__ void WaitBelow(unsigned limit, bool othersWaitElsewhere)
{
    if (threadIdx.x < limit) {
        __syncthreads();
    } else if (othersWaitElsewhere) {
        __syncthreads();
    }
}

TEST_F(PlantedFault, ADivergentBarrierIsCaught)
{
    EXPECT_THAT(Try(WaitBelow, {1, 64}, 40U, false), HasSubstr("only 40 of 64 threads reach the barrier"));
    EXPECT_THAT(Try(WaitBelow, {1, 64}, 40U, true), HasSubstr("threads wait at different barriers"));
    EXPECT_EQ(Try(WaitBelow, {1, 64}, 64U, false), "OK");
}

__global__ void ShuffleInLowerHalf(unsigned mask, int source, bool othersWait)
{
    if (threadIdx.x < 16) {
        __shfl_sync(mask, 1, source);
    }
    if (othersWait) {
        __syncthreads();
    }
}

TEST_F(PlantedFault, ADivergentShuffleIsCaught)
{
    EXPECT_THAT(Try(ShuffleInLowerHalf, {1, 32}, ~0U, 0, true), HasSubstr("the lanes of warp 0 diverge"));
    EXPECT_THAT(Try(ShuffleInLowerHalf, {1, 32}, ~0U, 20, false), HasSubstr("reads lane 20, which has exited"));
    EXPECT_THAT(Try(ShuffleInLowerHalf, {1, 32}, 0xFFU, 0, false), HasSubstr("is not in the mask"));
    EXPECT_EQ(Try(ShuffleInLowerHalf, {1, 32}, 0xFFFFU, 0, true), "OK");
}

// Memory faults are the sanitizers' to find.
class PlantedFaultDeathTest : public LaunchFixture {
protected:
    void SetUp() override
    {
#ifndef __SANITIZE_ADDRESS__
        GTEST_SKIP() << "needs MKI_SANITIZE=address,undefined";
#endif
        LaunchFixture::SetUp();
    }
};

// The barrier puts the access on a fiber that has been suspended.
__global__ void ReadAt(const float *x, int index, float *y)
{
    __syncthreads();
    *y = x[index];
}

TEST_F(PlantedFaultDeathTest, AReadOutOfBoundsIsCaught)
{
    const float *x = Upload<float>({1, 2, 3, 4, 5});
    auto *y = Allocate<float>(1);
    ASSERT_EQ(Try(ReadAt, {1, 2}, x, 4, y), "OK");
    EXPECT_THAT(Download(y, 1), ElementsAre(5));
    EXPECT_DEATH(Try(ReadAt, {1, 2}, x, 5, y), "heap-buffer-overflow");
    EXPECT_DEATH(Try(ReadAt, {1, 2}, x, -1, y), "heap-buffer-overflow");
}

TEST_F(PlantedFaultDeathTest, TooLittleSharedMemoryIsCaught)
{
    auto *y = Allocate<float>(1);
    ASSERT_EQ(Try(Pass, {1, 2, 4}, 0U, 1U, true, y), "OK");
    EXPECT_DEATH(Try(Pass, {1, 2, 3}, 0U, 1U, true, y), "heap-buffer-overflow");
}

TEST_F(PlantedFaultDeathTest, AnAsyncCopyOutOfBoundsIsCaught)
{
    auto *y = Allocate<float>(2);
    EXPECT_DEATH(Try(ReadCopy<1>, {1, 1, 32}, Upload<float>({1}), y), "heap-buffer-overflow");
    EXPECT_DEATH(Try(ReadCopy<1>, {1, 1, 24}, Upload<float>({1, 2}), y), "heap-buffer-overflow");
}

struct alignas(16) Four {
    float values[4];
};

__global__ void LoadFour(const float *x, Four *y) { *y = *reinterpret_cast<const Four *>(x); }

TEST_F(PlantedFaultDeathTest, AMisalignedVectorLoadIsCaught)
{
    const float *x = Upload<float>({0, 1, 2, 3, 4, 5, 6, 7});
    auto *y = Allocate<Four>(1);
    ASSERT_EQ(Try(LoadFour, {1, 1}, x + 4, y), "OK");
    EXPECT_THAT(Download(y, 1)[0].values, ElementsAre(4, 5, 6, 7));
    EXPECT_DEATH(Try(LoadFour, {1, 1}, x + 1, y), "misaligned address");
}

} // namespace
} // namespace AsdOps
