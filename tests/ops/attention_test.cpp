#include <cmath>

#include "asdops/params/attention.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::AttentionTests {
namespace {

using AsdOps::OpParam::Attention;
using enum ErrorCode;

HostTensor Random(TensorDType dtype, const Dims &dims) { return Uniform(Desc(dtype, dims), -2, 2); }

Call Attending(const Attention &param, TensorDType dtype, const Dims &q, const Dims &kv)
{
    return {param, {Random(dtype, q), Random(dtype, kv), Random(dtype, kv)}};
}

// Heads of one element, and queries of 1: the keys are the scores.
Call Scoring(const Attention &param, TensorDType dtype, int64_t queries, const std::vector<double> &scores,
             const std::vector<double> &values)
{
    const Dims dims = {1, 1, std::ssize(scores), 1};
    return {param, {Values(dtype, {1, 1, queries, 1}, {1}), Values(dtype, dims, scores), Values(dtype, dims, values)}};
}

Call WithMask(Call call, const HostTensor &mask)
{
    call.inputs.push_back(mask);
    return call;
}

constexpr size_t kSinks = 4;

Call Sample()
{
    const Call masked = WithMask(Attending({}, kF32, {2, 2, 3, 4}, {2, 1, 5, 4}), Random(kF32, {2, 1, 3, 5}));
    return masked.With(kSinks, Random(kF32, {2}));
}
MKI_TEST_COMMON_RULES(Attention, Sample);

TEST(Attention, WeighsValuesByTheSoftmaxOfScaledScores)
{
    EXPECT_NEAR(OutputOf(Scoring({}, kF32, 1, {0, std::log(3)}, {4, 8})).at(0), 7, 1e-5);
    EXPECT_NEAR(OutputOf(Scoring({.scale = 2}, kF32, 1, {0, std::log(3)}, {0, 10})).at(0), 9, 1e-5);
    const Call usual = {Attention{},
                        {Values(kF32, {1, 1, 1, 4}, {1}),
                         Values(kF32, {1, 1, 2, 4}, {0, 0, 0, 0, std::log(9), 0, 0, 0}),
                         Values(kF32, {1, 1, 2, 1}, {4, 8})}};
    EXPECT_NEAR(OutputOf(usual).at(0), 7, 1e-5);
}

TEST(Attention, CapsScoresBeforeTheMask)
{
    const Call capped = Scoring({.softcap = 2}, kF32, 1, {1000, 0}, {4, 8});
    EXPECT_EQ(OutputOf(WithMask(capped, Values(kF32, {2}, {0, 2}))).at(0), 6);
}

TEST(Attention, GivesASinkItsShareUnscaledAndNoValue)
{
    const Call call = Scoring({.scale = 5, .returnLse = true}, kF32, 1, {0}, {8});
    const GuardedResult run = RunOnce(call.With(kSinks, Values(kF32, {1}, {std::log(3)})));
    EXPECT_NEAR(ValuesOf(run.outputs.at(0)).at(0), 2, 1e-5);
    EXPECT_NEAR(ValuesOf(run.outputs.at(1)).at(0), std::log(4), 1e-6);
    EXPECT_TRUE(Passes(call.With(2, Values(kF32, {1, 1, 1, 0}, {}))));
    EXPECT_EQ(ValuesOf(RunOnce(WithMask(call, Values(kBool, {}, {0}))).outputs.at(1)).at(0), -kInfinity);
}

// Whole tiles of keys are masked before, between and after the two bands that a query sees.
TEST(Attention, SkipsMaskedTilesAndNoOthers)
{
    const int64_t queries = TestedTarget()->IsCpu() ? 200 : 40;
    constexpr int64_t kKeys = 700;
    std::vector<double> keeps;
    for (int64_t i = 0; i < queries * kKeys; ++i) {
        const int64_t ahead = i % kKeys - i / kKeys;
        keeps.push_back((ahead >= 130 && ahead < 140) || ahead == 450 ? 1 : 0);
    }
    std::vector<double> added = keeps;
    std::ranges::replace(added, 0, -kInfinity);
    const Call call = Attending({}, kF16, {1, 2, queries, 8}, {1, 1, kKeys, 8});
    EXPECT_TRUE(Passes(WithMask(call, Values(kBool, {queries, kKeys}, keeps))));
    EXPECT_TRUE(Passes(WithMask(call, Values(kF16, {queries, kKeys}, added))));
}

TEST(Attention, AlignsCausalQueriesWithTheLastKeys)
{
    EXPECT_TRUE(Gives(Scoring({.causal = true}, kF32, 1, {0, 0}, {1, 3}), {2}));
    EXPECT_TRUE(Gives(Scoring({.causal = true}, kF32, 4, {0, 0}, {1, 3}), {0, 0, 1, 2}));
}

TEST(Attention, GivesNeighbouringHeadsOneKeyHead)
{
    const HostTensor values = Values(kF16, {1, 2, 1, 1}, {5, 7});
    EXPECT_TRUE(Gives({Attention{}, {Random(kF32, {1, 4, 1, 1}), values, values}}, {5, 5, 7, 7}));
}

TEST(Attention, SkipsMaskedKeysWhateverTheyHold)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        const Call call = Scoring({}, dtype, 20, {kNaN, 1, kInfinity, 1}, {kInfinity, 2, kNaN, 4});
        EXPECT_TRUE(Gives(WithMask(call, Values(kBool, {4}, {0, 1, 0, 1})), std::vector<double>(20, 3)));
        EXPECT_TRUE(
            Gives(WithMask(call, Values(dtype, {4}, {-kInfinity, 0, -kInfinity, 0})), std::vector<double>(20, 3)));
        EXPECT_TRUE(Gives(WithMask(call, Values(kBool, {}, {0})), std::vector<double>(20, 0)));

        const Call causal = Attending({.causal = true}, dtype, {1, 1, 20, 16}, {1, 1, 20, 16});
        Set(causal.inputs[2], int64_t{19} * 16, kNaN);
        const std::vector<double> y = OutputOf(causal);
        EXPECT_EQ(std::ranges::count_if(y, [](double mean) { return std::isnan(mean); }), 1);
    }
}

TEST(Attention, KeepsTheNaNAndInfinityOfAKeyThatOnlyScoresLow)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        for (const int64_t queries : {1, 20}) {
            EXPECT_TRUE(std::isnan(OutputOf(Scoring({}, dtype, queries, {200, 0}, {1, kNaN})).at(0)));
            EXPECT_EQ(OutputOf(Scoring({}, dtype, queries, {200, 0}, {1, -kInfinity})).at(0), -kInfinity);
        }
    }
}

// On a GPU, several steps of keys lie inside what every row sees, and a decode is split among blocks.
TEST(Attention, TakesManyStepsOfKeysForEveryWidthOfHead)
{
    for (const auto &[dtype, size, keys] : {std::tuple{kF16, 64, 600}, {kBF16, 80, 300}, {kF16, 256, 150}}) {
        for (const int64_t queries : {1, 9}) {
            EXPECT_TRUE(Passes(Attending({.causal = true}, dtype, {1, 2, queries, size}, {1, 1, keys, size})));
        }
    }
}

TEST(Attention, KeepsScoresTooLargeToScaleBeforeSubtracting)
{
    std::vector<double> scores(400, 0x1p40);
    std::vector<double> values(400, 1);
    values[0] = 401;
    const Call call = Scoring({.scale = 0.3F}, kBF16, 20, scores, values);
    const auto widened = [](const HostTensor &x) { // to rows of 16 bytes, which a GPU's inner steps need
        std::vector<double> padded(x.Numel() * 8);
        const std::vector<double> given = ValuesOf(x);
        for (size_t i = 0; i < given.size(); ++i) {
            padded[i * 8] = given[i];
        }
        return Values(kBF16, {1, 1, x.Numel(), 8}, padded);
    };
    EXPECT_EQ(OutputOf({call.param, {widened(call.inputs[0]), widened(call.inputs[1]), widened(call.inputs[2])}}).at(0),
              2);
}

TEST(Attention, KeepsLargeScoresAndManySmallWeights)
{
    EXPECT_TRUE(Gives(Scoring({.scale = 1e30F}, kBF16, 20, {-3, -1, -2}, {1, 2, 3}), std::vector<double>(20, 2)));
    // Each weight but the first is below float16's least number, and together they make all of the result.
    std::vector<double> scores(200, -18);
    std::vector<double> values(200, 60'000);
    scores[0] = values[0] = 0;
    EXPECT_NEAR(OutputOf(Scoring({}, kF16, 20, scores, values)).at(0), 199 * 60'000 * std::exp(-18), 1e-3);
}

TEST(Attention, KeepsTheDigitsOfALongMean)
{
    // An emulated GPU is slow.
    const int64_t keys = TestedTarget()->IsCpu() ? 300'000 : 3000;
    const Call call = Scoring({}, kF32, 1, std::vector<double>(keys, 0), {0.1});
    EXPECT_NEAR(OutputOf(call).at(0), 0.1, 1e-7);
}

TEST(Attention, TakesSeveralTilesAndTheLargestHeads)
{
    const int64_t scale = TestedTarget()->IsCpu() ? 8 : 1;
    const Call tiles = Attending({.causal = true}, kBF16, {1, 3, 25 * scale, 32}, {1, 1, 80 * scale, 32});
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(tiles));
    const int64_t size = TestedTarget()->IsCpu() ? 1024 : 576; // what any GPU has the shared memory for
    EXPECT_TRUE(Passes(Attending({}, kF16, {1, 2, 1, size}, {1, 1, 9, size})));
    EXPECT_TRUE(Passes(Attending({}, kF32, {1, 9, 1, size}, {1, 1, 9, size})));
}

TEST(Attention, RefusesBadParametersAndShapes)
{
    const Dims dims = {1, 2, 3, 4};
    const Call good = Attending({}, kF16, dims, dims);
    EXPECT_TRUE(IsRefused({Attention{.scale = kNaN}, good.inputs}, INVALID_ARGUMENT, "scale"));
    EXPECT_TRUE(IsRefused({Attention{.softcap = -1}, good.inputs}, INVALID_ARGUMENT, "softcap is -1"));
    EXPECT_TRUE(IsRefused(good.With(0, Random(kF16, {2, 3, 4})), INVALID_ARGUMENT, "[B, H, Sq, D]"));
    EXPECT_TRUE(IsRefused(good.With(0, Random(kF16, {2, 2, 3, 4})), INVALID_ARGUMENT, "[2, 2, 3, 4]"));
    EXPECT_TRUE(IsRefused(good.With(0, Random(kF16, {1, 3, 3, 4})), INVALID_ARGUMENT, "3 heads"));
    EXPECT_TRUE(IsRefused(good.With(0, Random(kF16, {1, 2, 3, 5})), INVALID_ARGUMENT, "head size of q is 5"));
    EXPECT_TRUE(IsRefused(good.With(0, Random(kBF16, dims)), INVALID_ARGUMENT, "needs bfloat16"));
    EXPECT_TRUE(IsRefused(good.With(2, Random(kF32, dims)), INVALID_ARGUMENT, "(v) is float32"));
    EXPECT_TRUE(IsRefused(good.With(2, Random(kF16, {1, 2, 2, 4})), INVALID_ARGUMENT, "only the last may differ"));
    EXPECT_TRUE(IsRefused(good.With(2, Random(kF16, {1, 2, 3, 1025})), RESOURCE_EXHAUSTED, "limit of 1024"));
    EXPECT_TRUE(IsRefused(WithMask(good, Values(kBool, {3, 2}, {1})), INVALID_ARGUMENT, "[1, 2, 3, 3]"));
    EXPECT_TRUE(IsRefused(WithMask(good, Values(kI32, {3}, {1})), INVALID_ARGUMENT, "(mask) is int32"));
    EXPECT_TRUE(IsRefused(Attending({}, kF64, dims, dims), UNSUPPORTED, "float64"));
}

} // namespace
} // namespace Mki::Test::AttentionTests
