#include "asdops/params/ragged_attention.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::RaggedAttentionTests {
namespace {

using AsdOps::OpParam::RaggedAttention;
using enum ErrorCode;

enum Input : uint8_t { Q, K, V, QUERY_STARTS, KEY_STARTS, SINKS, KEY_RANGES };

// Sequences of two tokens and one, then padding. The scores are equal, so a query gives the mean of what it sees.
Call Means(const RaggedAttention &param = {})
{
    const HostTensor zeros = Values(kF16, {4, 1, 1}, {0});
    return {param, {zeros, zeros, Values(kF16, {4, 1, 1}, {1, 3, 10, 30}), Int64s({3}, {0, 2, 3})}};
}

Call Sample()
{
    const auto random = [](const Dims &dims) { return Uniform(Desc(kF32, dims), -2, 2); };
    return {RaggedAttention{},
            {random({3, 2, 4}), random({3, 1, 4}), random({3, 1, 5}), Int64s({3}, {0, 1, 3}), Int64s({3}, {0, 2, 3}),
             random({2}), Int64s({3, 2}, {0, 2, 0, 1, 1, 1})}};
}
MKI_TEST_COMMON_RULES(RaggedAttention, Sample);

TEST(RaggedAttention, KeepsSequencesApart)
{
    EXPECT_TRUE(Gives(Means(), {2, 2, 10, 0}));
    EXPECT_TRUE(Gives(Means({.causal = true}), {1, 2, 10, 0}));
    EXPECT_TRUE(Gives(Means().With(KEY_STARTS, Int64s({3}, {0, 0, 4})), {0, 0, 11, 0}));
    EXPECT_TRUE(Gives(Means().With(KEY_RANGES, Int64s({4, 2}, {1, 2, 0, 1, 0, 1, 9, 9})), {3, 1, 10, 0}));
}

TEST(RaggedAttention, RunsSequencesOfManyTilesWithAnyWorkers)
{
    const int64_t scale = TestedTarget()->IsCpu() ? 4 : 1;
    const TensorDesc desc = Desc(kBF16, {100 * scale, 2, 16 * scale});
    EXPECT_TRUE(PassesAlikeWithAnyWorkers({RaggedAttention{},
                                           {Uniform(desc, -2, 2), Uniform(desc, -2, 2), Uniform(desc, -2, 2),
                                            Int64s({5}, {0, 1, 1, 70 * scale, 99 * scale})}}));
}

TEST(RaggedAttention, ReportsBadDataAndComputesTheRest)
{
    EXPECT_TRUE(FindsBadData(Means().With(QUERY_STARTS, Int64s({3}, {0, 2, 1})), OUT_OF_RANGE, "Starts[2] is 1"));
    EXPECT_TRUE(FindsBadData(Means().With(KEY_STARTS, Int64s({3}, {0, 2, 5})), OUT_OF_RANGE, "keyStarts[2] is 5"));
    EXPECT_TRUE(FindsBadData(Means().With(KEY_RANGES, Int64s({4, 2}, {0, 2, 0, 2, 0, 2, 0, 0})), OUT_OF_RANGE,
                             "keyRanges[2] is [0, 2]"));
}

TEST(RaggedAttention, RefusesBadShapes)
{
    EXPECT_TRUE(IsRefused(Means().With(Q, Values(kF16, {4, 1}, {0})), INVALID_ARGUMENT, "[T, H, D]"));
    EXPECT_TRUE(IsRefused(Means().With(KEY_STARTS, Int64s({2}, {0})), INVALID_ARGUMENT, "those of queryStarts"));
    EXPECT_TRUE(IsRefused(Means().With(SINKS, Values(kF32, {2}, {0})), INVALID_ARGUMENT, "one for each head"));
}

} // namespace
} // namespace Mki::Test::RaggedAttentionTests
