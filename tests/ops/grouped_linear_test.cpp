#include "asdops/params/grouped_linear.h"

#include "asdops/params/pack_weight.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::GroupedLinearTests {
namespace {

using AsdOps::OpParam::GroupedLinear;
using enum ErrorCode;
using AsdOps::OpParam::PackWeight;

constexpr size_t kExperts = 2;
constexpr size_t kBias = 3;
constexpr size_t kScales = 4;

HostTensor Random(TensorDType dtype, const Dims &dims) { return Uniform(Desc(dtype, dims), -1, 1); }

std::vector<HostTensor> InEveryPacking(const HostTensor &weight)
{
    std::vector<HostTensor> weights = {weight};
    for (const PackWeight::Format format : {PackWeight::PACK_NATIVE, PackWeight::PACK_INT8, PackWeight::PACK_INT4}) {
        weights.push_back(RunOnce({PackWeight{format}, {weight}}).outputs.at(0));
    }
    return weights;
}

// Two tokens, and three experts that multiply by 1, NaN and 100.
Call Choosing(const std::vector<int64_t> &experts)
{
    return {GroupedLinear{},
            {Values(kF16, {2, 1}, {2, 3}), Values(kF16, {3, 1, 1}, {1, kNaN, 100}), Int64s({2, 2}, experts)}};
}

Call Sample()
{
    return {GroupedLinear{},
            {Random(kF16, {2, 3}), Random(kF16, {3, 4, 3}), Int64s({2, 2}, {2, 0, -1, 2}), Random(kF16, {3, 4}),
             Random(kF32, {2, 2})}};
}
MKI_TEST_COMMON_RULES(GroupedLinear, Sample);

TEST(GroupedLinear, MultipliesByTheChosenExpertsAlone)
{
    const Call call = Choosing({2, 0, -1, 2});
    EXPECT_TRUE(Gives(call, {200, 2, 0, 300}));
    EXPECT_TRUE(Gives(call.With(0, Values(kF16, {2, 2, 1}, {1, 2, kNaN, 4})), {100, 2, 0, 400}));
    const Call biased = call.With(kBias, Values(kF32, {3, 1}, {10, kNaN, 20}));
    EXPECT_TRUE(Gives(biased, {220, 12, 0, 320}));
    EXPECT_TRUE(Gives(biased.With(kScales, Values(kF32, {2, 2}, {0.5, 2, kNaN, 1})), {134, 320}));
}

TEST(GroupedLinear, ReportsAnExpertOutOfBoundsAndComputesTheRest)
{
    for (const int64_t bad : {int64_t{3}, int64_t{-2}, int64_t{1} << 32, kLeastInt64}) {
        EXPECT_TRUE(
            FindsBadData(Choosing({2, 0, bad, 2}), OUT_OF_RANGE, StrCat("experts[1, 0] is ", bad, ", outside -1..2")));
    }
}

TEST(GroupedLinear, SharesTheWorkWhetherOneExpertHasAllTokensOrEachHasFew)
{
    const bool isCpu = TestedTarget()->IsCpu();
    const int64_t tokens = isCpu ? 150 : 35;
    const HostTensor x = Random(kBF16, {tokens, isCpu ? 300 : 70});
    for (const HostTensor &weight : InEveryPacking(Random(kBF16, {9, isCpu ? 100 : 20, x.desc.dims[1]}))) {
        for (const int64_t least : {-1, 8}) {
            const HostTensor experts = WholeNumbers(Desc(kI32, {tokens, 2}), least, 8);
            EXPECT_TRUE(PassesAlikeWithAnyWorkers({GroupedLinear{kF32}, {x, weight, experts}, {}, TinyCacheTarget()}));
        }
    }
}

TEST(GroupedLinear, GivesATokenTheSameBitsInAnyBatchOnRequest)
{
    const HostTensor x = Random(kF32, {30, 200});
    const HostTensor experts = WholeNumbers(Desc(kI64, {30, 2}), 0, 2);
    const HostTensor scales = Random(kF32, {30, 2});
    for (const HostTensor &weight : InEveryPacking(Random(kF16, {3, 20, 200}))) {
        const auto firstToken = [&](int64_t tokens) {
            const Call call = {
                GroupedLinear{},
                {View(x, {tokens, 200}), weight, View(experts, {tokens, 2}), {}, View(scales, {tokens, 2})}};
            return ValuesOf(View(RunOnce(call, Promise::BATCH_INVARIANT).outputs.at(0), {20}));
        };
        EXPECT_EQ(firstToken(4), firstToken(1));
        EXPECT_EQ(firstToken(30), firstToken(1));
    }
}

TEST(GroupedLinear, NeedsScratchThatIsLinearInTheChoices)
{
    const HostTensor weight = InEveryPacking(Random(kBF16, {64, 32, 64})).at(2);
    const auto scratchOf = [&](int64_t tokens) {
        const Call call = {GroupedLinear{}};
        LaunchParam launch = call.ToLaunch();
        for (const TensorDesc &desc : {Desc(kF32, {tokens, 64}), weight.desc, Desc(kI64, {tokens, 8})}) {
            launch.AddInTensor({desc});
        }
        const Explanation explanation = call.GetOperation().Explain(launch);
        EXPECT_NE(explanation.chosen, nullptr);
        return explanation.scratchBytes;
    };
    EXPECT_LE(scratchOf(100'000), 100 * scratchOf(1000));
}

TEST(GroupedLinear, RefusesBadShapesAndDtypes)
{
    const Call good = Sample();
    EXPECT_TRUE(IsRefused(good.With(0, Random(kF16, {2, 3, 3})), INVALID_ARGUMENT, "[T, K] or [T, k, K]"));
    EXPECT_TRUE(IsRefused(good.With(1, Random(kF16, {2, 3})), INVALID_ARGUMENT, "[E, N, K]"));
    EXPECT_TRUE(IsRefused(good.With(kExperts, Random(kF16, {2, 2})), INVALID_ARGUMENT, "(experts) is float16"));
    EXPECT_TRUE(IsRefused(good.With(kBias, Random(kF16, {2})), INVALID_ARGUMENT, "a row for each expert"));
    EXPECT_TRUE(IsRefused(good.With(kScales, Random(kF16, {2, 1})), INVALID_ARGUMENT, "those of experts"));
}

} // namespace
} // namespace Mki::Test::GroupedLinearTests
