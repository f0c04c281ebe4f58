#include <gmock/gmock.h>

#include <cmath>

#include "asdops/params/softmax.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::SoftmaxTests {
namespace {

using AsdOps::OpParam::Softmax;
using testing::ElementsAre;
using enum ErrorCode;

Call Sample() { return {Softmax{1}, {Uniform(Desc(kF32, {3, 30, 5}), -4, 4)}}; }
MKI_TEST_COMMON_RULES(Softmax, Sample);

std::string_view FamilyFor(const Dims &dims, int64_t axis, const Target &target, Promises required = {})
{
    const Call call = {Softmax{axis}};
    LaunchParam launch = call.ToLaunch();
    launch.AddInTensor({Desc(kF32, dims)});
    launch.SetTarget(target);
    launch.SetRequired(required);
    const KernelRow *chosen = call.GetOperation().Explain(launch).chosen;
    return chosen != nullptr ? chosen->family->name : "";
}

TEST(Softmax, ChoosesAFamilyByTheShapeOfItsRows)
{
    const Target cpu = Target::Cpu(8);
    EXPECT_EQ(FamilyFor({4096, 8}, -1, cpu), "short");
    EXPECT_EQ(FamilyFor({4096, 512}, -1, cpu), "whole");
    EXPECT_EQ(FamilyFor({1, 151936}, -1, cpu), "split");
    EXPECT_EQ(FamilyFor({64, 151936}, -1, cpu), "whole");
    EXPECT_EQ(FamilyFor({512, 4096}, 0, cpu), "across");
    EXPECT_EQ(FamilyFor({512, 4096}, 0, cpu, Promise::BATCH_INVARIANT), "whole");
}

TEST(Softmax, SumsLongRowsAlikeWithAnyWorkers)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        const Softmax param = {.log = dtype == kF16};
        EXPECT_TRUE(PassesAlikeWithAnyWorkers({param, {Uniform(Desc(dtype, {33001}), -10, 10)}}));
    }
    // Equal terms make every rounding error point the same way.
    const HostTensor even = Values(kF32, {140000}, {0.3});
    Set(even, 7, 1);
    EXPECT_TRUE(Passes({Softmax(), {even}}));
}

TEST(Softmax, TakesAnOuterAxis)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        EXPECT_TRUE(Passes({Softmax{0}, {Uniform(Desc(dtype, {7, 261}), -10, 10)}}));
    }
    EXPECT_TRUE(Passes({Softmax{1, true}, {Uniform(Desc(kF32, {2, 131, 129}), -10, 10)}}));
}

TEST(Softmax, GivesMaskedEntriesNothingAndSpoilsOnlyBadRows)
{
    const HostTensor x = Values(kF32, {4, 2}, {-kInfinity, -kInfinity, -kInfinity, 3e38, kInfinity, 0, 1, kNaN});
    const auto nan = testing::IsNan();
    EXPECT_THAT(OutputOf({Softmax(), {x}}), ElementsAre(nan, nan, 0, 1, nan, nan, nan, nan));
    EXPECT_THAT(OutputOf({Softmax{.log = true}, {x}}), ElementsAre(nan, nan, -kInfinity, 0, nan, nan, nan, nan));

    const HostTensor masked = Values(kBF16, {33000}, {-kInfinity});
    Set(masked, 32999, -1000);
    std::vector<double> expected(33000, 0);
    expected.back() = 1;
    EXPECT_TRUE(Gives({Softmax(), {masked}}, expected));
}

TEST(Softmax, KeepsTheDigitsOfProbabilitiesNear0And1)
{
    EXPECT_TRUE(Passes({Softmax(), {Uniform(Desc(kF32, {8, 200}), -120, 0)}}));
    const std::vector<double> logs = OutputOf({Softmax{.log = true}, {Values(kF32, {3}, {0, -30, -200})}});
    EXPECT_NEAR(logs.at(0) / -std::exp(-30.0), 1, 1e-5);
    EXPECT_EQ(logs.at(2), -200);
}

TEST(Softmax, RefusesAnAxisOutOfRangeAndOtherDtypes)
{
    EXPECT_TRUE(Gives({Softmax(), {Values(kF32, {}, {5})}}, {1}));
    EXPECT_TRUE(IsRefused({Softmax{1}, {Values(kF32, {}, {5})}}, INVALID_ARGUMENT, "axis is 1"));
    EXPECT_TRUE(IsRefused({Softmax{-3}, {Values(kF32, {2, 2}, {5})}}, INVALID_ARGUMENT, "-3, outside -2..1"));
    EXPECT_TRUE(IsRefused({Softmax(), {Values(kI32, {2}, {5})}}, UNSUPPORTED, "int32"));
}

} // namespace
} // namespace Mki::Test::SoftmaxTests
