#include <gmock/gmock.h>

#include <algorithm>

#include "asdops/params/linear.h"
#include "test_utils/profile.h"
#include "tools/bench/arithmetic.h"
#include "tools/bench/chart/speedup_axis.h"
#include "tools/bench/streaming.h"
#include "tools/bench/target_rule.h"
#include "tools/bench/timing.h"
#include "tools/output/printable.h"
#include "tools/output/table.h"
#include "tools/tune/gain.h"

namespace Mki::Tools {
namespace {

TEST(TargetRule, TakesTheSpeedupOrANearLimitWithNoLoss)
{
    EXPECT_EQ(JudgeTarget(2, 2, 0.1), TargetVerdict::MET);
    EXPECT_EQ(JudgeTarget(2, 1, 0.8), TargetVerdict::MET_AT_LIMIT);
    EXPECT_EQ(JudgeTarget(2, 1.9, 0.79), TargetVerdict::MISSED);
    EXPECT_EQ(JudgeTarget(2, 0.99, 1), TargetVerdict::MISSED);
    EXPECT_EQ(JudgeTarget(2, 1.9, {}), TargetVerdict::MISSED);
    EXPECT_EQ(JudgeTarget(2, {}, 1), TargetVerdict::NOT_JUDGED);
    EXPECT_EQ(JudgeTarget({}, 0.1, 0.1), TargetVerdict::NOT_JUDGED);
}

TEST(MultiplyAdds, AreCountedInWhatTheProcessorMultiplies)
{
    const auto countOver = [](TensorDType weight, TensorFormat format) {
        const Mki::Test::Cost cost =
            *Mki::Test::CountCost({{"LinearOperation", AsdOps::OpParam::Linear{}},
                                   {{{.dtype = TENSOR_DTYPE_FLOAT, .dims = {3, 64}}},
                                    {{.dtype = weight, .format = format, .dims = {5, 64}, .groupSize = 32}}},
                                   {{{.dtype = TENSOR_DTYPE_FLOAT, .dims = {3, 5}}}}});
        return std::pair(cost.multiplyAdds, cost.factors);
    };
    constexpr int64_t kCount = int64_t{3} * 5 * 64;
    EXPECT_EQ(countOver(TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_ND), std::pair(kCount, TENSOR_DTYPE_FLOAT));
    EXPECT_EQ(countOver(TENSOR_DTYPE_BF16, TENSOR_FORMAT_PACKED), std::pair(kCount, TENSOR_DTYPE_FLOAT));
    EXPECT_EQ(countOver(TENSOR_DTYPE_BF16, TENSOR_FORMAT_PACKED_INT4), std::pair(kCount, TENSOR_DTYPE_INT8));
}

TEST(Gain, AWinnerMustBeatWhatLiesBetweenTwoRunsOfTheDefault)
{
    EXPECT_TRUE(MeasureGain({10, 20, 10}, {10, 20, 10}, {9, 18, 9}).BeatsNoise());
    EXPECT_FALSE(MeasureGain({10, 20, 10}, {10, 20, 10}, {9.8, 19.6, 9.8}).BeatsNoise());
    EXPECT_FALSE(MeasureGain({10, 20, 10}, {11, 18, 11}, {9, 18, 9}).BeatsNoise());
    EXPECT_FALSE(MeasureGain({10, 10, 10}, {10, 10, 10}, {1, 10, 10}).BeatsNoise());
}

TEST(Timing, ARatioPairsTheTimesOfOneRound)
{
    EXPECT_EQ(Median({9, 1, 2, 4}), 3);
    EXPECT_EQ(MedianRatio({2, 20, 30}, {1, 10, 3}), 2); // the ratio of the medians is 6.7
}

TEST(Timing, EveryRivalHasEveryRoundAndAFailureEndsIt)
{
    Stream stream;
    const Batch idle = Repeating(stream, [] { return Status(); });
    const std::vector<Samples> samples = *TimeInTurns(std::vector{idle, idle}, 1e-9);
    EXPECT_THAT(samples, testing::ElementsAre(testing::SizeIs(5), testing::SizeIs(5)));

    const Batch failing = Repeating(stream, [] { return InvalidArgument("broken"); });
    EXPECT_EQ(TimeInTurns(std::vector{idle, failing}, 1e-9).GetStatus().Message(), "broken");
}

TEST(SpeedupAxis, HoldsEverySpeedupAndGrowsBarsFromTheTie)
{
    std::vector<Benchmark> benchmarks(3);
    benchmarks[0].timings.speedup = 0.6;
    benchmarks[1].timings.speedup = 5;
    const SpeedupAxis axis(benchmarks); // from 1/2 to 8
    EXPECT_THAT(axis.BarOf(0.5), testing::FieldsAre(0, 0.25, true));
    EXPECT_THAT(axis.BarOf(4), testing::FieldsAre(0.25, 0.5, false));
    EXPECT_THAT(axis.Ticks().front(), testing::FieldsAre(0, "1/2"));
    EXPECT_THAT(axis.Ticks().back(), testing::FieldsAre(1, "8×"));

    benchmarks[2].timings.speedup = 30000;
    EXPECT_THAT(SpeedupAxis(benchmarks).Ticks().front(), testing::FieldsAre(1.0 / 16, "1×"));
}

TEST(Streaming, WritesEachOfItsLinesAndNoOther)
{
    constexpr int64_t kLines = 32;
    const Buffer from = *Buffer::Allocate(kLines * AsdOps::kCacheLineBytes);
    const Buffer to = *Buffer::Allocate(kLines * AsdOps::kCacheLineBytes);
    std::fill_n(from.Data(), from.Size(), std::byte{1});
    for (const Stores stores : {Stores::PLAIN, Stores::NON_TEMPORAL, Stores::LIBC}) {
        for (const auto &[read, written] : {std::pair(0, 5), {3, 7}, {5, 5}, {7, 5}, {10, 5}, {32, 1}, {9, 0}}) {
            const std::span bytes(to.Data(), to.Size());
            std::ranges::fill(bytes, std::byte{0});
            StreamLines({from.Data(), read, to.Data(), written, stores});
            for (int64_t line = 0; line < kLines; ++line) {
                EXPECT_EQ(bytes[line * AsdOps::kCacheLineBytes] != std::byte{0}, line < written)
                    << read << " " << written;
            }
        }
    }
}

TEST(Printable, KeepsCharactersAndSpellsOutAllElse)
{
    EXPECT_EQ(Printable("µ 中 😀"), "µ 中 😀");
    EXPECT_EQ(Printable("\n\033[\xC2\x9B"), R"(\x0a\x1b[\xc2\x9b)");
    EXPECT_EQ(Printable("\xFF \xC0\xAF \xED\xA0\x80 \xE4\xB8"), R"(\xff \xc0\xaf \xed\xa0\x80 \xe4\xb8)");
}

TEST(Table, AlignsByCharactersAndLeavesOutEmptyColumns)
{
    Table table({{"case"}, {"unused"}, {"µs", true}});
    table.AddRow({"größer", "", "1"}, "why");
    table.AddRow({"b", "", "100"});
    EXPECT_EQ(table.Render(), "case     µs\n"
                              "größer    1\n"
                              "    why\n"
                              "b       100\n");
}

} // namespace
} // namespace Mki::Tools
