#include "asdops/params/causal_conv.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::CausalConvTests {
namespace {

using AsdOps::OpParam::CausalConv;
using enum ErrorCode;

enum Input : uint8_t { X, WEIGHT, BIAS, STATE, STARTS, READS, WRITES };

// One channel, whose weights show each input as a digit. The two sequences have two tokens and one.
Call Digits()
{
    return {CausalConv{},
            {Values(kF32, {3, 1}, {1, 2, 3}),
             Values(kF32, {1, 3}, {100, 10, 1}),
             {},
             Values(kF32, {3, 2, 1}, {4, 5, 6, 7, 8, 9}),
             Int64s({3}, {0, 2, 3}),
             Int64s({2}, {2, -1}),
             Int64s({3}, {-1, 2, 0})},
            {.inPlace = {{1, STATE}}}};
}

Call Sample()
{
    const auto random = [](const Dims &dims) { return Uniform(Desc(kF32, dims), -2, 2); };
    return {CausalConv{true},
            {random({3, 3}), random({3, 4}), random({3}), random({3, 3, 3}), Int64s({3}, {0, 2, 3}),
             Int64s({2}, {2, -1}), Int64s({3}, {-1, 2, 0})}};
}
MKI_TEST_COMMON_RULES(CausalConv, Sample);

std::vector<double> StateAfter(const Call &call)
{
    return ValuesOf(RunGuarded(call.GetOperation(), call.ToLaunch(), call.layout).outputs.at(1));
}

TEST(CausalConv, TakesEarlierInputsFromTheStateAndLeavesTheLastOnesThere)
{
    EXPECT_TRUE(Gives(Digits(), {891, 912, 3}));
    EXPECT_EQ(StateAfter(Digits()), (std::vector<double>{0, 3, 6, 7, 1, 2}));
}

TEST(CausalConv, KeepsTheStateAfterAnyToken)
{
    const Call call = Digits().With(WRITES, Int64s({3}, {2, 1, -1}));
    EXPECT_TRUE(Gives(call, {891, 912, 3}));
    EXPECT_EQ(StateAfter(call), (std::vector<double>{4, 5, 1, 2, 9, 1}));
}

TEST(CausalConv, GivesZerosForPadding)
{
    EXPECT_TRUE(
        Gives(Digits().With(STARTS, Int64s({3}, {0, 1, 1})).With(WRITES, Int64s({3}, {2, 77, -5})), {891, 0, 0}));
}

TEST(CausalConv, ReportsBadSlotsAndLeavesTheOtherSequencesRight)
{
    const auto finds = [](Input input, const std::vector<int64_t> &values, ErrorCode code, std::string_view text) {
        return FindsBadData(Digits().With(input, Int64s({std::ssize(values)}, values)), code, text);
    };
    for (const int64_t bad : {int64_t{4}, int64_t{-2}, int64_t{1} << 32, kLeastInt64}) {
        EXPECT_TRUE(finds(READS, {bad, -1}, OUT_OF_RANGE, StrCat("readSlots[0] is ", bad, ", outside -1..2")));
        EXPECT_TRUE(finds(WRITES, {bad, 2, 0}, OUT_OF_RANGE, StrCat("writeSlots[0] is ", bad, ", outside -1..2")));
        EXPECT_TRUE(finds(STARTS, {0, 2, bad}, OUT_OF_RANGE, StrCat("queryStarts[2] is ", bad, ", outside 2..3")));
    }
    EXPECT_TRUE(finds(STARTS, {0, 2, 1}, OUT_OF_RANGE, "queryStarts[2] is 1"));
    EXPECT_TRUE(finds(WRITES, {-1, 0, 0}, INVALID_ARGUMENT, "writes slot 0"));
    EXPECT_TRUE(finds(WRITES, {-1, 1, 2}, INVALID_ARGUMENT, "sequence 1 writes slot 2, which sequence 0 uses too"));
    EXPECT_EQ(StateAfter(Digits().With(READS, Int64s({2}, {3, -1}))), (std::vector<double>{0, 3, 6, 7, 8, 9}));
}

TEST(CausalConv, RunsALongSequenceWithAnyWorkers)
{
    const int64_t tokens = TestedTarget()->IsCpu() ? 300 : 70;
    const int64_t channels = TestedTarget()->IsCpu() ? 1000 : 40;
    const auto random = [](const Dims &dims) { return Uniform(Desc(kBF16, dims), -2, 2); };
    const Call call = {CausalConv{true},
                       {random({tokens, channels}), random({channels, 4}), random({channels}), random({2, 3, channels}),
                        Int64s({2}, {0, tokens}), Int64s({1}, {1}), WholeNumbers(Desc(kI32, {tokens}), -1, 1)},
                       {.inPlace = {{1, STATE}}}};
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
}

TEST(CausalConv, RefusesBadShapesAndDtypes)
{
    const Call good = Sample();
    EXPECT_TRUE(IsRefused(good.With(WEIGHT, Values(kF32, {2, 4}, {0})), INVALID_ARGUMENT, "[T, C] and [C, W]"));
    EXPECT_TRUE(IsRefused(good.With(WEIGHT, Values(kF32, {3, 17}, {0})), RESOURCE_EXHAUSTED, "limit of 16"));
    EXPECT_TRUE(IsRefused(good.With(STATE, Values(kF32, {3, 4, 3}, {0})), INVALID_ARGUMENT, "[S, W - 1, C]"));
    EXPECT_TRUE(IsRefused(good.With(STATE, Values(kF16, {3, 3, 3}, {0})), INVALID_ARGUMENT, "(state) is float16"));
    EXPECT_TRUE(IsRefused(good.With(READS, Int64s({3}, {0})), INVALID_ARGUMENT, "one for each sequence"));
    EXPECT_TRUE(IsRefused(good.With(WRITES, Int64s({2}, {0})), INVALID_ARGUMENT, "one for each token"));
}

} // namespace
} // namespace Mki::Test::CausalConvTests
