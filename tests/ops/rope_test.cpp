#include "asdops/context.h"
#include "asdops/params/rope.h"
#include "test_utils/reference.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::RopeTests {
namespace {

using AsdOps::OpParam::Rope;
using enum ErrorCode;

HostTensor Numbers(TensorDType dtype, const Dims &dims) { return Uniform(Desc(dtype, dims), -1, 1); }

Call Sample()
{
    return {Rope{Rope::ROPE_HALVES},
            {Numbers(kBF16, {3, 4, 40}), Numbers(kBF16, {3, 2, 40}), Numbers(kF32, {2, 18}), Numbers(kF32, {2, 18}),
             Int64s({3}, {1, 0, 1})}};
}
MKI_TEST_COMMON_RULES(Rope, Sample);

TEST(Rope, RotatesThePairsOfItsPairingAndCopiesTheRest)
{
    const std::vector<HostTensor> inputs = {Values(kF16, {1, 1, 5}, {1, 2, 3, 4, 5}), HostTensor(),
                                            Values(kF32, {2, 2}, {9, 9, 0, 0.5}), Values(kF32, {2, 2}, {9, 9, 1, -2}),
                                            Values(kI32, {1}, {1})};
    EXPECT_TRUE(Gives({Rope{Rope::ROPE_HALVES}, inputs}, {-3, 9, 1, -2, 5}));
    EXPECT_TRUE(Gives({Rope{Rope::ROPE_NEIGHBOURS}, inputs}, {-2, 1, 9.5, -4, 5}));
}

TEST(Rope, WorksInPlaceOnThePartsOfAFusedProjection)
{
    if (!TestedTarget()->IsCpu()) {
        GTEST_SKIP() << "The views are of host memory";
    }
    const HostTensor fused = Numbers(kF32, {3, 8, 40});
    const HostTensor before = Relaid(fused, {320, 40, 1});
    const auto heads = [](const Tensor &whole, int64_t first, int64_t count) {
        const TensorDesc desc = Desc(kF32, {3, count, 40}, {320, 40, 1});
        return Tensor{desc, static_cast<float *>(whole.data) + first * 40, desc.ByteSize()};
    };
    const Call call = Sample();
    LaunchParam launch = call.ToLaunch();
    launch.AddOutTensor(launch.GetInTensor(0) = heads(fused, 0, 4));
    launch.AddOutTensor(launch.GetInTensor(1) = heads(fused, 4, 2));
    ASSERT_EQ(Context().Run("RopeOperation", launch).Message(), "");

    GoldenContext result = GoldenContext::Of(call.GetOperation(), launch);
    result.hostInTensors[0] = heads(before, 0, 4);
    result.hostInTensors[1] = heads(before, 4, 2);
    EXPECT_EQ(CheckAgainstGolden(result).Message(), "");
    EXPECT_EQ(ValuesOf(heads(fused, 6, 2)), ValuesOf(heads(before, 6, 2)));
}

TEST(Rope, ReportsAPositionOutsideTheTableAndStillRotatesTheOtherTokens)
{
    EXPECT_TRUE(
        FindsBadData(Sample().With(4, Int64s({3}, {0, 2, 1})), OUT_OF_RANGE, "positions[1] is 2, outside 0..1"));
    EXPECT_TRUE(FindsBadData(Sample().With(4, Values(kI32, {3}, {0, 1, -1})), OUT_OF_RANGE, "positions[2] is -1"));
}

TEST(Rope, RefusesBadParametersAndShapes)
{
    EXPECT_TRUE(IsRefused({Rope{}, Sample().inputs}, INVALID_ARGUMENT, "pairing is ROPE_UNDEFINED"));
    EXPECT_TRUE(IsRefused(Sample().With(0, Numbers(kBF16, {3, 160})), INVALID_ARGUMENT, "needs [T, H, D]"));
    EXPECT_TRUE(IsRefused(Sample().With(1, Numbers(kBF16, {3, 2, 38})), INVALID_ARGUMENT, "needs [3, Hk, 40]"));
    EXPECT_TRUE(IsRefused(Sample().With(1, Numbers(kF16, {3, 2, 40})), INVALID_ARGUMENT, "(k) is float16"));
    EXPECT_TRUE(IsRefused(Sample().With(2, Numbers(kF32, {2, 21})), INVALID_ARGUMENT, "head size, 40"));
    EXPECT_TRUE(IsRefused(Sample().With(2, Numbers(kBF16, {2, 18})), INVALID_ARGUMENT, "(cos) is bfloat16"));
    EXPECT_TRUE(IsRefused(Sample().With(3, Numbers(kF32, {3, 18})), INVALID_ARGUMENT, "those of cos"));
    EXPECT_TRUE(IsRefused(Sample().With(4, Int64s({2}, {0})), INVALID_ARGUMENT, "one for each token"));
}

} // namespace
} // namespace Mki::Test::RopeTests
