#include <numeric>

#include "asdops/params/top_k.h"
#include "tests/ops/support/common_rules.h"
#include "tests/ops/support/selection.h"

namespace Mki::Test::TopKTests {
namespace {

using AsdOps::OpParam::TopK;
using enum ErrorCode;

Call Sample() { return {TopK{5}, {Uniform(Desc(kF32, {3, 140}), -4, 4)}}; }
MKI_TEST_COMMON_RULES(TopK, Sample);

std::vector<double> IndicesOf(const Call &call)
{
    EXPECT_TRUE(Passes(call));
    return ValuesOf(RunGuarded(call.GetOperation(), call.ToLaunch(), call.layout).outputs.at(1));
}

TEST(TopK, SortsStablyWithNaNLargestAndZerosEqual)
{
    const HostTensor x = Values(kF32, {8}, {-0.0, -kNaN, 2, 0.0, kInfinity, kNaN, -0.0, -kInfinity});
    EXPECT_EQ(IndicesOf({TopK{8}, {x}}), (std::vector<double>{1, 5, 4, 2, 0, 3, 6, 7}));
    EXPECT_EQ(IndicesOf({TopK{8, 0, false}, {x}}), (std::vector<double>{7, 0, 3, 6, 2, 4, 1, 5}));
    EXPECT_EQ(IndicesOf({TopK{0}, {x}}), std::vector<double>());
}

TEST(TopK, OrdersEveryBitPatternOfEveryDtype)
{
    for (const TensorDType dtype : Each(kArithmeticDtypes)) {
        const HostTensor x = RandomBits(Desc(dtype, {2, 330}));
        for (const bool largest : {true, false}) {
            ASSERT_TRUE(Passes({TopK{largest ? 20 : 1, 1, largest}, {x}}));
            ASSERT_TRUE(Passes({TopK{largest ? 100 : 330, 1, largest}, {x}}));
        }
    }
}

TEST(TopK, OrdersVeryShortLinesWithTies)
{
    for (const TensorDType dtype : {kF16, kI64}) {
        for (const int64_t length : {1, 2, 8, 9}) {
            const HostTensor x = WholeNumbers(Desc(dtype, {20, length}), -1, 1);
            ASSERT_TRUE(Passes({TopK{length, 1, true}, {x}}));
            ASSERT_TRUE(Passes({TopK{1, 1, false}, {x}}));
        }
    }
}

TEST(TopK, OrdersDoublesThatDifferOnlyInTheirLastBits)
{
    std::vector<double> values(200);
    for (size_t i = 0; i < values.size(); ++i) {
        const double ulps = static_cast<double>(i * 37 % 50);
        values[i] = (i % 3 == 0 ? -1 : static_cast<double>(i % 3)) * (1 + ulps * 0x1p-52);
    }
    for (const bool largest : {true, false}) {
        EXPECT_TRUE(Passes({TopK{200, 0, largest}, {Values(kF64, {200}, values)}}));
        EXPECT_TRUE(Passes({TopK{90, 0, largest}, {Values(kF64, {200}, values)}}));
    }
}

// The filter's hardest lines: every element beats those before it, or none does.
TEST(TopK, FiltersRisingAndConstantLines)
{
    std::vector<double> rising(2500);
    std::iota(rising.begin(), rising.end(), 0);
    EXPECT_TRUE(Gives({TopK{3}, {Values(kF32, {2500}, rising)}}, {2499, 2498, 2497}));
    for (const double value : {-kInfinity, kNaN}) {
        EXPECT_EQ(IndicesOf({TopK{3}, {Values(kBF16, {1100}, {value})}}), (std::vector<double>{0, 1, 2}));
    }
}

TEST(TopK, KeepsTheLowerIndexAcrossPiecesAndRuns)
{
    const int64_t length = TestedTarget()->IsCpu() ? 100'001 : 17'001;
    EXPECT_TRUE(Passes({TopK{50}, {WholeNumbers(Desc(kF32, {length}), 0, length / 20)}}));
    EXPECT_TRUE(Passes({TopK{4200, 0, false}, {WholeNumbers(Desc(kI64, {4200, 2}), 0, 99)}}));
}

TEST(TopK, FiltersOnlyForASmallShareOfTheLine)
{
    EXPECT_EQ(ChosenKernel(TopK{50}, Desc(kF32, {10000})), "TopKF32Kernel");
    EXPECT_EQ(ChosenKernel(TopK{5000}, Desc(kF32, {10000})), "TopKF32SortKernel");
}

TEST(TopK, RefusesBadParametersAndTooLongAnAxis)
{
    const HostTensor x = Values(kF32, {2, 4}, {1});
    EXPECT_TRUE(IsRefused({TopK{5}, {x}}, INVALID_ARGUMENT, "k is 5, outside 0..4"));
    EXPECT_TRUE(IsRefused({TopK{-1}, {x}}, INVALID_ARGUMENT, "k is -1"));
    EXPECT_TRUE(IsRefused({TopK{1, 2}, {x}}, INVALID_ARGUMENT, "axis is 2"));
    EXPECT_TRUE(IsRefused({TopK{1}, {View(x, {int64_t{1} << 32}, {0})}}, RESOURCE_EXHAUSTED, "4294967295"));
    EXPECT_TRUE(IsRefused({TopK{1}, {Values(kBool, {2}, {1})}}, UNSUPPORTED, "bool"));
}

} // namespace
} // namespace Mki::Test::TopKTests
