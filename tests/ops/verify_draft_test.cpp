#include <cmath>

#include "asdops/params/sample.h"
#include "asdops/params/verify_draft.h"
#include "tests/ops/support/chi_square.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::VerifyDraftTests {
namespace {

using AsdOps::OpParam::VerifyDraft;
using enum ErrorCode;

enum : uint8_t { LOGITS, DRAFT, DRAFT_LENGTHS, DRAFT_PROBS, TEMPERATURE, TOP_K, TOP_P, MIN_P, RNG };

Call Everything()
{
    return {VerifyDraft(),
            {Uniform(Desc(kF32, {2, 3, 4}), -1, 1), Int64s({2, 2}, {0, 1, 2, 3}), Int64s({2}, {2, 1}),
             Values(kF32, {2, 2, 4}, {0.25}), Values(kF32, {2}, {0.8}), Int64s({2}, {3, 0}), Values(kF32, {2}, {0.9}),
             Values(kF32, {2}, {0.01}), Int64s({2, 2}, {1, 2, 3, 4})}};
}
MKI_TEST_COMMON_RULES(VerifyDraft, Everything);

// The best tokens are 1, 0 and 1.
Call Greedy(const std::vector<int64_t> &draft, double lastLogit = 5)
{
    return {
        VerifyDraft(),
        {Values(kF16, {1, 3, 2}, {0, 1, 3, 2, 4, lastLogit}), Int64s({1, 2}, draft), {}, {}, Values(kF32, {1}, {0})}};
}

TEST(VerifyDraft, GivesTheGreedyTokensUpToTheFirstThatTheDraftMissed)
{
    EXPECT_TRUE(Gives(Greedy({1, 0}), {1, 0, 1}));
    EXPECT_TRUE(Gives(Greedy({1, 1}), {1, 0, -1}));
    EXPECT_TRUE(Gives(Greedy({0, 0}), {1, -1, -1}));
    EXPECT_TRUE(Gives(Greedy({-1, 99}), {1, -1, -1}));
    EXPECT_TRUE(Gives(Greedy({1, 99}).With(DRAFT_LENGTHS, Int64s({1}, {1})), {1, 0, -1}));
    EXPECT_EQ(ValuesOf(RunOnce(Greedy({1, 1})).outputs.at(1)), std::vector<double>{2});
}

TEST(VerifyDraft, ReportsBadLogitsOnlyWhereTheyCount)
{
    EXPECT_TRUE(Gives(Greedy({1, 1}, kNaN), {1, 0, -1}));
    EXPECT_TRUE(FindsBadData(Greedy({1, 0}, kNaN), INVALID_ARGUMENT, "logits[0, 2, 1] is NaN"));
}

TEST(VerifyDraft, FailsASequenceWithABadDraftAlone)
{
    EXPECT_TRUE(FindsBadData(Greedy({0, 2}), OUT_OF_RANGE, "draft[0, 1] is 2, outside -1..1"));
    EXPECT_TRUE(
        FindsBadData(Everything().With(DRAFT_LENGTHS, Int64s({2}, {2, 3})), OUT_OF_RANGE, "draftLengths[1] is 3"));
    for (const double probability : {kNaN, -0.5, 2.0}) {
        EXPECT_TRUE(FindsBadData(Everything().With(DRAFT_PROBS, Values(kF32, {2, 2, 4}, {probability})),
                                 INVALID_ARGUMENT, "outside 0..1"));
    }
}

TEST(VerifyDraft, GivesTheVeryTokensOfSampleForADraftWithoutProbabilities)
{
    const HostTensor logits = Uniform(Desc(kF32, {4, 300}), -2, 2);
    const std::vector<double> alone =
        OutputOf(Call{AsdOps::OpParam::Sample(), {logits}}.With(5, Int64s({4, 2}, {7, 10, 7, 11, 7, 12, 7, 13})));
    const Call call = {VerifyDraft(),
                       {View(logits, {1, 4, 300}), Values(kI32, {1, 3}, {alone.begin(), alone.end() - 1})}};
    EXPECT_TRUE(Gives(call.With(RNG, Int64s({1, 2}, {7, 10})), alone));
}

class Speculation : public testing::Test {
protected:
    // The first tokens of many sequences, whose one drafted token is drawn from `drawnFrom`.
    std::vector<double> FirstTokens(const std::vector<double> &drawnFrom, const std::vector<double> &claimed) const
    {
        std::vector<double> logits(p_.size());
        std::ranges::transform(p_, logits.begin(), [](double each) { return std::log(each); });
        std::vector<int64_t> draft;
        for (size_t token = 0; token < drawnFrom.size(); ++token) {
            draft.insert(draft.end(), std::lround(drawnFrom[token] * static_cast<double>(sequences_)),
                         static_cast<int64_t>(token));
        }
        Call call = {VerifyDraft{3},
                     {View(Values(kF32, {6}, logits), {sequences_, 2, 6}, {0, 0, 1}), Int64s({sequences_, 1}, draft)}};
        if (!claimed.empty()) {
            call = call.With(DRAFT_PROBS, View(Values(kF32, {6}, claimed), {sequences_, 1, 6}, {0, 0, 1}));
        }
        return ValuesOf(View(RunOnce(call).outputs.at(0), {sequences_}, {2}));
    }

    const int64_t sequences_ = TestedTarget()->IsCpu() ? 20000 : 200;
    const std::vector<double> p_ = {0.3, 0.25, 0.2, 0.1, 0.1, 0.05};
    const std::vector<double> q_ = {0.05, 0.5, 0, 0.1, 0.05, 0.3};
};

TEST_F(Speculation, LeavesTheDistributionAsItIs)
{
    EXPECT_LT(ChiSquare(FirstTokens(q_, q_), p_), kChiSquareLimit);
    EXPECT_LT(ChiSquare(FirstTokens(q_, {}), p_), kChiSquareLimit);
    EXPECT_LT(ChiSquare(FirstTokens({0, 0, 0, 0, 0, 1}, {}), p_), kChiSquareLimit);
}

TEST_F(Speculation, FailsThatTestIfTheDraftUnderstatesItsProbabilities)
{
    const double claimed = TestedTarget()->IsCpu() ? 0.2 : 0.05; // few sequences show only a large bias
    EXPECT_GT(ChiSquare(FirstTokens(q_, {0.35 - claimed, 0.5, 0, 0.1, 0.05, claimed}), p_), kChiSquareLimit);
}

} // namespace
} // namespace Mki::Test::VerifyDraftTests
