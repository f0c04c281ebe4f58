#include "asdops/params/adjust_logits.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::AdjustLogitsTests {
namespace {

using AsdOps::OpParam::AdjustLogits;
using enum ErrorCode;

enum : uint8_t { TOKENS = 1, LENGTHS, PROMPT_LENGTHS, REPETITION, FREQUENCY, PRESENCE, BIAS_IDS, BIAS_VALUES, BITMASK };

HostTensor ForBothRows(double first, double second) { return Values(kF32, {2}, {first, second}); }

Call Everything()
{
    return {AdjustLogits(),
            {Values(kF32, {2, 4}, {8, -8, 8, 8, 1, 2, 3, 4}), Int64s({2, 5}, {0, 1, 0, 0, 2, 3, -1, 99, 99, 99}),
             Int64s({2}, {4, 2}), Int64s({2}, {2, 0}), ForBothRows(2, 1), ForBothRows(0.5, 0), ForBothRows(0.25, 1),
             Int64s({2, 2}, {0, 0, -1, 1}), Values(kF32, {2, 2}, {1, 1, kNaN, -kInfinity}),
             Values(kI32, {2, 1}, {7, -1})}};
}
MKI_TEST_COMMON_RULES(AdjustLogits, Everything);

TEST(AdjustLogits, AddsBiasesThenPenalisesOnceThenCountsWhatWasGeneratedThenMasks)
{
    EXPECT_TRUE(Gives(Everything(), {(8 + 2) / 2.0 - 2 * 0.5 - 0.25, -16, 8, -kInfinity, 1, -kInfinity, 3, 3}));
}

TEST(AdjustLogits, TakesTheLowBitOfAWordForItsFirstTokenAndIgnoresBitsPastTheVocabulary)
{
    const Call call = {AdjustLogits(), {Values(kBF16, {1, 34}, {1})}};
    std::vector<double> expected(34, -kInfinity);
    expected[0] = expected[31] = expected[33] = 1;
    EXPECT_TRUE(Gives(call.With(BITMASK, Values(kI32, {1, 2}, {INT32_MIN + 1, 6})), expected));
    EXPECT_TRUE(
        FindsBadData(call.With(BITMASK, Values(kI32, {1, 2}, {0, 4})), INVALID_ARGUMENT, "forbids every token"));
}

TEST(AdjustLogits, FailsABadRowAlone)
{
    const auto failsFirstRow = [](size_t input, const HostTensor &tensor, ErrorCode code, std::string_view text) {
        EXPECT_TRUE(FindsBadData(Everything().With(input, tensor), code, text));
    };
    failsFirstRow(TOKENS, Int64s({2, 4}, {0, 4, 0, 0, 3, -1, 0, 0}), OUT_OF_RANGE, "tokens[0, 1] is 4, outside -1..3");
    failsFirstRow(LENGTHS, Int64s({2}, {6, 2}), OUT_OF_RANGE, "lengths[0] is 6, outside 0..5");
    failsFirstRow(PROMPT_LENGTHS, Int64s({2}, {-1, 0}), OUT_OF_RANGE, "promptLengths[0] is -1");
    failsFirstRow(BIAS_IDS, Int64s({2, 2}, {0, -2, -1, 1}), OUT_OF_RANGE, "biasIds[0, 1] is -2");
    failsFirstRow(BIAS_VALUES, Values(kF32, {2, 2}, {kInfinity, 0, 0, 0}), INVALID_ARGUMENT, "biasValues[0, 0]");
    for (const double repetition : {0.0, -1.0, kInfinity, kNaN}) {
        failsFirstRow(REPETITION, ForBothRows(repetition, 1), INVALID_ARGUMENT, "repetition[0]");
    }
    failsFirstRow(FREQUENCY, ForBothRows(kNaN, 0), INVALID_ARGUMENT, "frequency[0]");
    failsFirstRow(PRESENCE, ForBothRows(-kInfinity, 0), INVALID_ARGUMENT, "presence[0]");
}

TEST(AdjustLogits, RefusesASettingThatWouldDoNothing)
{
    EXPECT_TRUE(IsRefused(Everything().With(TOKENS, {}), INVALID_ARGUMENT, "lengths is given without tokens"));
    EXPECT_TRUE(IsRefused(Everything().With(BIAS_IDS, {}), INVALID_ARGUMENT, "both or neither"));
    EXPECT_TRUE(IsRefused(Everything().With(BITMASK, Values(kI32, {2, 2}, {1})), INVALID_ARGUMENT, "a bit for each"));
}

TEST(AdjustLogits, RunsWithAnyWorkers)
{
    const int64_t rows = TestedTarget()->IsCpu() ? 9 : 70;
    const int64_t history = TestedTarget()->IsCpu() ? 3000 : 4;
    const Call call = {AdjustLogits(),
                       {Uniform(Desc(kF16, {rows, 40}), -4, 4), WholeNumbers(Desc(kI32, {rows, history}), -1, 39)}};
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(call.With(FREQUENCY, Values(kF32, {rows}, {0.01}))));
}

} // namespace
} // namespace Mki::Test::AdjustLogitsTests
