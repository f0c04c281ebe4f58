#include "asdops/params/cumsum.h"
#include "tests/ops/support/common_rules.h"
#include "tests/ops/support/selection.h"

namespace Mki::Test::CumsumTests {
namespace {

using AsdOps::OpParam::Cumsum;
using enum ErrorCode;

Call Sample() { return {Cumsum{.reverse = true}, {Uniform(Desc(kF32, {3, 21}), -4, 4)}}; }
MKI_TEST_COMMON_RULES(Cumsum, Sample);

TEST(Cumsum, RunsEitherWayWithOrWithoutEachElement)
{
    const HostTensor x = Values(kI32, {2, 3}, {1, 2, 4, 10, 20, 40});
    EXPECT_TRUE(Gives({Cumsum{}, {x}}, {1, 3, 7, 10, 30, 70}));
    EXPECT_TRUE(Gives({Cumsum{.axis = 0}, {x}}, {1, 2, 4, 11, 22, 44}));
    EXPECT_TRUE(Gives({Cumsum{.exclusive = true}, {x}}, {0, 1, 3, 0, 10, 30}));
    EXPECT_TRUE(Gives({Cumsum{.reverse = true}, {x}}, {7, 6, 4, 70, 60, 40}));
    EXPECT_TRUE(Gives({Cumsum{-1, true, true}, {x}}, {6, 4, 0, 60, 40, 0}));
}

TEST(Cumsum, CarriesTotalsFromPieceToPieceInEveryDtype)
{
    const int64_t length = TestedTarget()->IsCpu() ? 25'003 : 4203;
    bool reverse = false;
    for (const TensorDType dtype : Each(kArithmeticDtypes)) {
        const HostTensor x = Uniform(Desc(dtype, {length}), -4, 4);
        reverse = !reverse;
        ASSERT_TRUE(Passes({Cumsum{0, ElementSize(dtype) == 4, reverse}, {x}}));
        ASSERT_TRUE(Passes({Cumsum{0, reverse, !reverse}, {View(x, {531, 5})}}));
    }
    EXPECT_TRUE(Passes({Cumsum{0}, {Uniform(Desc(kF32, {6, 1100}), -4, 4)}}));
}

// Such rows are stored as whole vectors, which reach into the next row.
TEST(Cumsum, KeepsShortRowsApart)
{
    for (const TensorDType dtype : {kBF16, kF32, kF64, kI32}) {
        for (const int64_t columns : {2, 3, 5, 9, 21}) {
            const HostTensor x = Uniform(Desc(dtype, {2, 37, columns}), -4, 4);
            ASSERT_TRUE(Passes({Cumsum{1, columns == 5}, {x}}));
            ASSERT_TRUE(Passes({Cumsum{2, columns == 5}, {x}}));
        }
    }
    std::vector<double> rows(size_t{3} * 20, 1);
    rows[3] = kNaN;
    const std::vector<double> totals = OutputOf({Cumsum{}, {Values(kF64, {20, 3}, rows)}});
    EXPECT_EQ(totals[2], 3);
    EXPECT_EQ(totals[6], 1);
}

TEST(Cumsum, ChoosesItsFamilyByTheAxis)
{
    const auto kernelFor = [](const Dims &dims, int64_t axis) { return ChosenKernel(Cumsum{axis}, Desc(kF32, dims)); };
    EXPECT_EQ(kernelFor({100, 1000}, 1), "CumsumF32Kernel");
    EXPECT_EQ(kernelFor({100, 1000}, 0), "CumsumF32OuterKernel");
    EXPECT_EQ(kernelFor({2, 100'000}, 1), "CumsumF32SplitKernel");
}

TEST(Cumsum, KeepsALongTotal)
{
    constexpr int64_t kCount = 1 << 14;
    EXPECT_EQ(OutputOf({Cumsum{}, {Values(kF32, {kCount}, {0.1})}}).back(), kCount * 0.1F);
    EXPECT_DOUBLE_EQ(OutputOf({Cumsum{}, {Values(kF64, {kCount}, {0.1})}}).back(), kCount * 0.1);
    EXPECT_TRUE(Gives({Cumsum{}, {Values(kF16, {3}, {6e4, 6e4, -6e4})}}, {6e4, kInfinity, 6e4}));
}

TEST(Cumsum, LeavesEarlierTotalsUnspoiled)
{
    EXPECT_TRUE(
        Gives({Cumsum{.exclusive = true}, {Values(kF64, {4}, {1, kInfinity, 2, kNaN})}}, {0, 1, kInfinity, kInfinity}));
}

TEST(Cumsum, RefusesABadAxisOrDtype)
{
    EXPECT_TRUE(IsRefused({Cumsum{-3}, {Values(kF32, {2, 3}, {1})}}, INVALID_ARGUMENT, "axis is -3, outside -2..1"));
    EXPECT_TRUE(IsRefused({Cumsum{}, {Values(kF32, {}, {1})}}, INVALID_ARGUMENT, "rank 0"));
    EXPECT_TRUE(IsRefused({Cumsum{}, {Values(kU8, {2}, {1})}}, UNSUPPORTED, "uint8"));
}

} // namespace
} // namespace Mki::Test::CumsumTests
