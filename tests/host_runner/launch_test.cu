// `Launch` and the intrinsics, against their definitions in the CUDA programming guide.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "tests/host_runner/launch_fixture.cuh"

namespace AsdOps {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using CudaLaunch = LaunchFixture;

constexpr unsigned kAllLanes = ~0U;

struct Line {
    int64_t slope;
    int64_t count;
};

__global__ void __launch_bounds__(96) AddLine(const __grid_constant__ Line line, int64_t *y)
{
    for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < line.count;
         i += int64_t{gridDim.x} * blockDim.x) {
        y[i] += line.slope * i;
    }
}

TEST_F(CudaLaunch, RunsEachThreadOfEachBlockOnce)
{
    int64_t *y = Upload(std::vector<int64_t>(1000, 1));
    ASSERT_EQ(Try(AddLine, {3, 70}, Line{7, 1000}, y), "OK");
    const std::vector<int64_t> result = Download(y, 1000);
    for (int64_t i = 0; i < 1000; ++i) {
        ASSERT_EQ(result[i], 1 + 7 * i);
    }
}

TEST_F(CudaLaunch, AnEmptyGridLaunchesNothing) { EXPECT_EQ(Try(AddLine, {}, Line{1, 1}, nullptr), "OK"); }

TEST_F(CudaLaunch, RefusesIllegalShapesAndStaysUsable)
{
    EXPECT_THAT(Try(AddLine, {1, 0}, Line{}, nullptr), HasSubstr("DEVICE_ERROR: cannot launch 1 blocks of 0 threads"));
    EXPECT_THAT(Try(AddLine, {1, 1025}, Line{}, nullptr), HasSubstr("DEVICE_ERROR"));
    EXPECT_THAT(Try(AddLine, {1, 32, 1 << 20}, Line{}, nullptr), HasSubstr("DEVICE_ERROR"));
    EXPECT_THAT(Try(AddLine, {(int64_t{1} << 32) + 1, 32}, Line{}, nullptr), HasSubstr("RESOURCE_EXHAUSTED"));
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    EXPECT_EQ(Try(AddLine, {1, 32}, Line{}, nullptr), "OK");
}

__global__ void UseLastSharedWord(int words, int *y)
{
    volatile int *shared = DynamicShared<int>();
    shared[words - 1] = 42;
    *y = shared[words - 1];
}

TEST_F(CudaLaunch, ABlockMayHaveAllTheSharedMemoryOfItsTarget)
{
    const auto bytes = static_cast<int32_t>(target_.localBytes);
    ASSERT_GT(bytes, 48 * 1024);
    int *y = Allocate<int>(1);
    ASSERT_EQ(Try(UseLastSharedWord, {1, 1, bytes}, bytes / 4, y), "OK");
    EXPECT_THAT(Download(y, 1), ElementsAre(42));
}

__global__ void CallWarpFunctions(int64_t *y)
{
    const int64_t thread = threadIdx.x;
    int64_t *own = y + 9 * thread;
    own[0] = __shfl_sync(kAllLanes, thread << 32, 11, 8);
    own[1] = __shfl_xor_sync(kAllLanes, thread, 5);
    own[2] = __shfl_up_sync(kAllLanes, thread, 3, 16);
    own[3] = __shfl_down_sync(kAllLanes, thread, 3, 16);
    own[4] = __ballot_sync(kAllLanes, thread % 4 == 1);
    own[5] = __match_any_sync(kAllLanes, thread / 8);
    own[6] = __any_sync(kAllLanes, thread == 40);
    own[7] = __all_sync(kAllLanes, thread != 40);
    if (thread % 2 == 0) {
        own[8] = __shfl_sync(0x55555555, thread, 2);
    } else {
        own[8] = __ballot_sync(0xAAAAAAAA, 1);
    }
}

TEST_F(CudaLaunch, WarpFunctionsExchangeAmongTheLanesOfTheirMask)
{
    auto *y = Allocate<int64_t>(64 * 9);
    ASSERT_EQ(Try(CallWarpFunctions, {1, 64}, y), "OK");
    for (int64_t t = 0; t < 64; ++t) {
        EXPECT_THAT(Download(y + 9 * t, 9),
                    ElementsAre((t / 8 * 8 + 3) << 32, t ^ 5, t % 16 < 3 ? t : t - 3, t % 16 > 12 ? t : t + 3,
                                0x22222222, int64_t{0xFF} << (t % 32 / 8 * 8), t / 32, 1 - t / 32,
                                t % 2 == 0 ? t / 32 * 32 + 2 : 0xAAAAAAAA))
            << "thread " << t;
    }
}

__global__ void VoteAndCount(int *y)
{
    const int thirds = __syncthreads_count(threadIdx.x % 3 == 0);
    const int any = __syncthreads_or(threadIdx.x == 999);
    const int all = __syncthreads_and(threadIdx.x != 999);
    atomicAdd(y, thirds);
    atomicAdd(y + 1, any != 0);
    atomicAdd(y + 2, all != 0);
    atomicMax(y + 3, static_cast<int>(threadIdx.x));
}

TEST_F(CudaLaunch, EveryThreadSeesTheVotesOfItsBlock)
{
    int *y = Upload(std::vector<int>(4));
    ASSERT_EQ(Try(VoteAndCount, {2, 1000}, y), "OK");
    EXPECT_THAT(Download(y, 4), ElementsAre(2000 * 334, 2000, 0, 999));
}

__global__ void Compute(unsigned bits, float third, double *y)
{
    y[0] = __popc(bits);
    y[1] = __ffs(static_cast<int>(bits));
    y[2] = __clz(static_cast<int>(bits));
    y[3] = __umulhi(bits, 1U << 28);
    y[4] = static_cast<double>(__umul64hi(bits, 1ULL << 60));
    y[5] = __half2float(__float2half_rn(third));
    y[6] = __bfloat162float(__float2bfloat16_rn(third));
}

TEST_F(CudaLaunch, IntrinsicsCountBitsAndRound)
{
    auto *y = Allocate<double>(7);
    ASSERT_EQ(Try(Compute, {1, 1}, 0xB0U, 1.0F / 3, y), "OK");
    EXPECT_THAT(Download(y, 7), ElementsAre(3, 5, 24, 0xB, 0xB, 0x1.554p-2, 0x1.56p-2));
}

__global__ void CallMathFunctions(float x, float *y)
{
    y[0] = expf(x);
    y[1] = logf(x);
    y[2] = rsqrtf(x);
    y[3] = erff(x);
    y[4] = tanhf(x);
    sincosf(x, y + 5, y + 6);
    y[7] = isnan(sqrtf(-x)) && isinf(logf(x * 0)) && signbit(-x) ? fmaf(x, x, x) : 0;
}

TEST_F(CudaLaunch, MathFunctionsGiveTheirTabulatedValues)
{
    auto *y = Allocate<float>(8);
    ASSERT_EQ(Try(CallMathFunctions, {1, 1}, 0.25F, y), "OK");
    const float expected[] = {1.2840254F, -1.3862944F, 2, 0.2763264F, 0.2449187F, 0.2474040F, 0.9689124F, 0.3125F};
    EXPECT_THAT(Download(y, 8), testing::Pointwise(testing::FloatNear(1e-6F), expected));
}

constexpr Mki::DataErrorKind kBadNumber = {Mki::ErrorCode::OUT_OF_RANGE, "{0} is bad"};

__global__ void ReportFromEveryThread(Mki::ErrorRecord *record, Mki::DataError error) { Report(record, error); }

TEST_F(CudaLaunch, TheFirstReportedErrorStaysUntilItIsTaken)
{
    const auto report = [this](int64_t number) {
        return Try(ReportFromEveryThread, {2, 64}, stream_.GetErrorRecord(), Mki::DataError{&kBadNumber, {number}});
    };
    ASSERT_EQ(report(1), "OK");
    ASSERT_EQ(report(2), "OK");
    EXPECT_EQ(stream_.Synchronize().ToString(), "OUT_OF_RANGE: 1 is bad");
    EXPECT_EQ(stream_.Synchronize().ToString(), "OK");
    ASSERT_EQ(report(3), "OK");
    EXPECT_EQ(stream_.Synchronize().ToString(), "OUT_OF_RANGE: 3 is bad");
}

} // namespace
} // namespace AsdOps
