#include <cmath>

#include "asdops/params/moe_route.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::MoeRouteTests {
namespace {

using AsdOps::OpParam::MoeRoute;
using enum ErrorCode;

constexpr size_t kBias = 1;
constexpr size_t kTokenCount = 2;

Call Routing(const MoeRoute &param, const std::vector<double> &logits, int64_t tokens = 1)
{
    return {param, {Values(kF32, {tokens, std::ssize(logits) / tokens}, logits)}};
}

std::vector<double> ExpertsOf(const Call &call)
{
    EXPECT_TRUE(Passes(call));
    return ValuesOf(RunOnce(call).outputs.at(1));
}

Call Sample()
{
    return {MoeRoute{.k = 2}, {Uniform(Desc(kF32, {3, 3}), -2, 2), Uniform(Desc(kF32, {3}), 0, 1), Int64s({1}, {2})}};
}
MKI_TEST_COMMON_RULES(MoeRoute, Sample);

TEST(MoeRoute, RanksBestFirstAndGivesATieToTheLowerIndex)
{
    EXPECT_EQ(ExpertsOf(Routing({.k = 3}, {1, 5, 1, 5, -kInfinity})), (std::vector<double>{1, 3, 0}));
    EXPECT_TRUE(Gives(Routing({.k = 2, .scale = 3}, {1, 5, 1, 5}), {1.5, 1.5}));
    EXPECT_TRUE(Gives(Routing({.k = 2, .renormalize = false}, {5, 5, 5, 5}), {0.25, 0.25}));
}

TEST(MoeRoute, RanksWithTheBiasAndWeighsWithoutIt)
{
    const Call call = Routing({.scoring = MoeRoute::SCORING_SIGMOID, .renormalize = false}, {9, 0})
                          .With(kBias, Values(kF16, {2}, {0, 1}));
    EXPECT_EQ(ExpertsOf(call), std::vector<double>{1});
    EXPECT_TRUE(Gives(call, {0.5}));
}

TEST(MoeRoute, RanksAGroupByItsBestTwo)
{
    const MoeRoute param = {.k = 2, .scoring = MoeRoute::SCORING_SIGMOID, .groups = 2, .keptGroups = 1};
    EXPECT_EQ(ExpertsOf(Routing(param, {9, -9, -9, 1, -9, 2})), (std::vector<double>{5, 3}));
}

TEST(MoeRoute, GivesPaddingNoExpertWhateverItHolds)
{
    const Call call = Routing({}, {0, 1, kNaN, kNaN}, 2);
    EXPECT_EQ(ExpertsOf(call.With(kTokenCount, Int64s({1}, {1}))), (std::vector<double>{1, -1}));
    EXPECT_TRUE(FindsBadData(call.With(kTokenCount, Int64s({1}, {3})), OUT_OF_RANGE, "tokenCount is 3, outside 0..2"));
}

TEST(MoeRoute, ReportsNaNAndRoutesTheOtherTokens)
{
    for (const MoeRoute::Scoring scoring : {MoeRoute::SCORING_SOFTMAX, MoeRoute::SCORING_SIGMOID}) {
        EXPECT_TRUE(FindsBadData(Routing({.scoring = scoring}, {0, 1, 2, kNaN, 1, 0}, 3), INVALID_ARGUMENT, "token 1"));
    }
}

TEST(MoeRoute, TakesTheMostExpertsAndRunsWithAnyWorkers)
{
    const int64_t tokens = TestedTarget()->IsCpu() ? 64 : 2;
    EXPECT_TRUE(PassesAlikeWithAnyWorkers({MoeRoute{.k = 8}, {Uniform(Desc(kBF16, {tokens, 4096}), -4, 4)}}));
}

TEST(MoeRoute, RefusesBadParametersAndShapes)
{
    const std::vector<double> logits(6);
    EXPECT_TRUE(IsRefused(Routing({.k = 0}, logits), INVALID_ARGUMENT, "k is 0"));
    EXPECT_TRUE(IsRefused(Routing({.k = 4, .groups = 2}, logits), INVALID_ARGUMENT, "the 3 experts that compete"));
    EXPECT_TRUE(IsRefused(Routing({.groups = 4}, logits), INVALID_ARGUMENT, "groups is 4"));
    EXPECT_TRUE(IsRefused(Routing({.keptGroups = 2}, logits), INVALID_ARGUMENT, "keptGroups is 2"));
    EXPECT_TRUE(IsRefused(Routing({.scale = kNaN}, logits), INVALID_ARGUMENT, "scale"));
    EXPECT_TRUE(IsRefused(Routing({}, logits).With(kBias, Values(kF32, {5}, {0})), INVALID_ARGUMENT, "each expert"));
    EXPECT_TRUE(IsRefused(Routing({}, std::vector<double>(4097)), RESOURCE_EXHAUSTED, "limit of 4096"));
}

} // namespace
} // namespace Mki::Test::MoeRouteTests
