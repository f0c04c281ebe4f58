#include <algorithm>
#include <cmath>

#include "asdops/params/attention.h"
#include "asdops/params/merge_attention.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::MergeAttentionTests {
namespace {

using AsdOps::OpParam::Attention;
using AsdOps::OpParam::MergeAttention;

Call Sample()
{
    return {MergeAttention(), {Uniform(Desc(kF32, {2, 3, 2, 5}), -1, 1), Uniform(Desc(kF32, {2, 3, 2}), -1, 1)}};
}
MKI_TEST_COMMON_RULES(MergeAttention, Sample);

Call Merging(const std::vector<double> &y, const std::vector<double> &lse)
{
    return {MergeAttention(), {Values(kF32, {std::ssize(y), 1, 1, 1}, y), Values(kF32, {std::ssize(y), 1, 1}, lse)}};
}

TEST(MergeAttention, SkipsAPartWithoutKeysWhateverItHolds)
{
    EXPECT_TRUE(Gives(Merging({kNaN, 2, 4}, {-kInfinity, 500, 500}), {3}));
    EXPECT_TRUE(Gives(Merging({kNaN, kInfinity}, {-kInfinity, -kInfinity}), {0}));
}

TEST(MergeAttention, KeepsWhatIsNotFiniteInAPartHoweverLight)
{
    EXPECT_TRUE(Gives(Merging({kInfinity, 1}, {-300, 0}), {kInfinity}));
    EXPECT_TRUE(std::isnan(OutputOf(Merging({kNaN, 1}, {-300, 0}))[0]));
    EXPECT_TRUE(std::isnan(OutputOf(Merging({1, 1}, {kNaN, 0}))[0]));
    EXPECT_TRUE(std::isnan(OutputOf(Merging({1, 1}, {kInfinity, 0}))[0]));
}

TEST(MergeAttention, GivesUnsplitAttentionForAnySplitOfTheKeys)
{
    constexpr int64_t kHeads = 2;
    constexpr int64_t kKeys = 90;
    constexpr int64_t kSize = 24;
    for (const int64_t parts : {1, 2, 7}) {
        const Call whole = {Attention{.returnLse = true},
                            {Uniform(Desc(kF32, {1, kHeads, 1, kSize}), -2, 2),
                             Uniform(Desc(kF32, {1, 1, kKeys, kSize}), -2, 2),
                             Uniform(Desc(kF32, {1, 1, kKeys, kSize}), -1, 1),
                             {},
                             Uniform(Desc(kF32, {kHeads}), 0, 3)}};
        const std::vector<double> owners =
            ValuesOf(WholeNumbers(Desc(kI32, {kKeys}), 0, std::max<int64_t>(parts - 2, 1) % parts));
        std::vector<double> y;
        std::vector<double> lse;
        for (int64_t part = 0; part < parts; ++part) {
            std::vector<double> mask(kKeys);
            std::ranges::transform(owners, mask.begin(),
                                   [&](double owner) { return owner == static_cast<double>(part); });
            const Call own = whole.With(3, Values(kBool, {kKeys}, mask));
            const GuardedResult result = RunOnce(part == 0 ? own : own.With(4, {}));
            std::ranges::copy(ValuesOf(result.outputs.at(0)), std::back_inserter(y));
            std::ranges::copy(ValuesOf(result.outputs.at(1)), std::back_inserter(lse));
        }
        const GuardedResult merged = RunOnce(
            {MergeAttention(), {Values(kF32, {parts, 1, kHeads, kSize}, y), Values(kF32, {parts, 1, kHeads}, lse)}});
        EXPECT_TRUE(Passes(whole));
        const GuardedResult ofWhole = RunOnce(whole);
        for (size_t output = 0; const HostTensor &unsplit : ofWhole.outputs) {
            const std::vector<double> joined = ValuesOf(merged.outputs.at(output++));
            for (size_t i = 0; const double expected : ValuesOf(unsplit)) {
                EXPECT_NEAR(joined[i++], expected, 1e-5 * std::abs(expected) + 1e-6);
            }
        }
    }
}

} // namespace
} // namespace Mki::Test::MergeAttentionTests
