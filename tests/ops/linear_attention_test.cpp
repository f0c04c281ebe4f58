#include <cmath>

#include "asdops/params/linear_attention.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::LinearAttentionTests {
namespace {

using AsdOps::OpParam::LinearAttention;
using enum ErrorCode;

enum Input : uint8_t { Q, K, V, DECAY, BETA, STATE, STARTS, READS, WRITES, SKIP };

// Heads of one element, a state of 8 that halves at each token, and values of 6 and 2.
Call Halving(const LinearAttention &param)
{
    const HostTensor ones = Values(kF32, {2, 1, 1}, {1});
    return {param,
            {ones, ones, Values(kF32, {2, 1, 1}, {6, 2}), Values(kF32, {2, 1}, {std::log(0.5)}),
             Values(kF32, {2, 1}, {0.5}), Values(kF32, {1, 1, 1, 1}, {8}), Int64s({2}, {0, 2}), Int64s({1}, {0}),
             Int64s({2}, {-1, 0})}};
}

// One sequence that starts from slot 0, and whose last token writes it.
Call OneSequence(TensorDType dtype, int64_t tokens, const Dims &state, double leastDecay = -1)
{
    const auto random = [](TensorDType of, const Dims &dims) { return Uniform(Desc(of, dims), -1, 1); };
    std::vector<int64_t> writes(tokens, -1);
    writes.back() = 0;
    return {LinearAttention{.normalizeQk = true},
            {random(dtype, {tokens, 1, state[2]}), random(dtype, {tokens, 1, state[2]}),
             random(dtype, {tokens, state[1], state[3]}), Uniform(Desc(kF32, {tokens, state[1]}), leastDecay, 0),
             Uniform(Desc(kF32, {tokens, state[1]}), 0, 1), random(kF32, state), Int64s({2}, {0, tokens}),
             Int64s({1}, {0}), Int64s({tokens}, writes)}};
}

Call Sample()
{
    return OneSequence(kF32, 3, {3, 2, 4, 5})
        .With(STARTS, Int64s({3}, {0, 2, 3}))
        .With(READS, Int64s({2}, {2, -1}))
        .With(WRITES, Int64s({3}, {-1, 2, 0}))
        .With(SKIP, Values(kF32, {2}, {1, 2}));
}
MKI_TEST_COMMON_RULES(LinearAttention, Sample);

TEST(LinearAttention, GivesTheValuesOfTheDefinition)
{
    const auto expectNear = [](const Call &call, const std::vector<double> &expected) {
        const std::vector<double> y = OutputOf(call);
        EXPECT_NEAR(y.at(0), expected[0], 1e-5);
        EXPECT_NEAR(y.at(1), expected[1], 1e-5);
    };
    expectNear(Halving({}), {5, 2.25});
    expectNear(Halving({.delta = false, .scale = 2}), {14, 9});
    expectNear(Halving({}).With(SKIP, Values(kF32, {1}, {10})), {65, 22.25});
    expectNear(Halving({}).With(READS, Int64s({1}, {-1})), {3, 1.75});
}

TEST(LinearAttention, TakesChunksWithDecaysThatForgetAllOrNothing)
{
    const int64_t tokens = TestedTarget()->IsCpu() ? 150 : 9;
    for (const double leastDecay : {0.0, -0.1, -200.0}) {
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(OneSequence(kBF16, tokens, {1, 2, 128, 72}, leastDecay)));
    }
    const Call call = OneSequence(kF32, tokens, {1, 1, 32, 32});
    Set(call.inputs[DECAY], 5, -kInfinity);
    EXPECT_TRUE(Passes(call));
}

TEST(LinearAttention, KeepsALaterTokensNaNFromEarlierOnes)
{
    for (const Input input : {Q, K, V, DECAY, BETA}) {
        const Call call = OneSequence(kF32, 70, {1, 1, 16, 16});
        Set(call.inputs[input], call.inputs[input].Numel() / 70 * 40, kNaN);
        const std::vector<double> y = OutputOf(call);
        EXPECT_TRUE(std::all_of(y.begin(), y.begin() + int64_t{40} * 16, [](double x) { return std::isfinite(x); }));
    }
}

TEST(LinearAttention, GivesTheSameBitsTokenByTokenOnRequest)
{
    constexpr int64_t kTokens = 70;
    const Call whole = OneSequence(kF32, kTokens, {1, 2, 24, 40});
    const GuardedResult expected = RunOnce(whole, Promise::BATCH_INVARIANT);

    const GuardedResult prefix =
        RunOnce(whole.With(STARTS, Int64s({2}, {0, kTokens - 1})).With(WRITES, Values(kI32, {kTokens}, {0})),
                Promise::BATCH_INVARIANT);
    Call decode = OneSequence(kF32, 1, {1, 2, 24, 40}).With(STATE, prefix.outputs.at(1));
    for (const Input input : {Q, K, V, DECAY, BETA}) {
        const std::vector<double> all = ValuesOf(whole.inputs[input]);
        const TensorDesc &last = decode.inputs[input].desc;
        decode.inputs[input] = Values(kF32, last.dims, {all.end() - last.Numel(), all.end()});
    }
    const GuardedResult last = RunOnce(decode, Promise::BATCH_INVARIANT);
    const std::vector<double> y = ValuesOf(expected.outputs.at(0));
    EXPECT_EQ(ValuesOf(last.outputs.at(0)), std::vector(y.end() - last.outputs[0].Numel(), y.end()));
    EXPECT_EQ(ValuesOf(last.outputs.at(1)), ValuesOf(expected.outputs.at(1)));
}

TEST(LinearAttention, ReportsBadSlotsAndLeavesTheOtherSequencesRight)
{
    Call call = Sample();
    call.layout.inPlace = {{1, STATE}};
    EXPECT_TRUE(FindsBadData(call.With(READS, Int64s({2}, {3, -1})), OUT_OF_RANGE, "readSlots[0] is 3"));
    EXPECT_TRUE(FindsBadData(call.With(WRITES, Int64s({3}, {-1, 2, -2})), OUT_OF_RANGE, "writeSlots[2] is -2"));
    EXPECT_TRUE(FindsBadData(call.With(STARTS, Int64s({3}, {0, 2, 1})), OUT_OF_RANGE, "queryStarts[2] is 1"));
    EXPECT_TRUE(FindsBadData(call.With(WRITES, Int64s({3}, {-1, 1, 1})), INVALID_ARGUMENT, "writes slot 1"));
}

TEST(LinearAttention, RefusesBadShapesAndDtypes)
{
    const Call good = Sample();
    EXPECT_TRUE(IsRefused(good.With(K, Values(kF32, {3, 1, 5}, {0})), INVALID_ARGUMENT, "those of q"));
    EXPECT_TRUE(IsRefused(good.With(Q, Values(kF32, {3, 3, 4}, {0})), INVALID_ARGUMENT, "no multiple of the 3"));
    EXPECT_TRUE(IsRefused(good.With(Q, Values(kF32, {3, 1, 257}, {0})), RESOURCE_EXHAUSTED, "limit of 256"));
    EXPECT_TRUE(IsRefused(good.With(DECAY, Values(kF16, {3, 2}, {0})), INVALID_ARGUMENT, "(decay) is float16"));
    EXPECT_TRUE(IsRefused(good.With(STATE, Values(kF32, {3, 2, 5, 4}, {0})), INVALID_ARGUMENT, "[S, H, D, Dv]"));
    EXPECT_TRUE(IsRefused({LinearAttention{.scale = kInfinity}, good.inputs}, INVALID_ARGUMENT, "scale is inf"));
}

} // namespace
} // namespace Mki::Test::LinearAttentionTests
