#include "asdops/params/fill.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::FillTests {
namespace {

using AsdOps::OpParam::Fill;
using enum ErrorCode;

Call Sample() { return {Fill{0, {3, 4, 20}}, {Values(kF32, {1}, {2.5})}}; }
MKI_TEST_COMMON_RULES(Fill, Sample);

TEST(Fill, KeepsItsValueAsExactlyAsTheDtypeCan)
{
    EXPECT_TRUE(Gives({Fill{5.99, {1}, kI32}}, {5}));
    EXPECT_TRUE(Gives({Fill{-5.99, {1}, kI8}}, {-5}));
    EXPECT_TRUE(Gives({Fill{0.1, {1}, kF64}}, {0.1}));
    EXPECT_TRUE(Gives({Fill{0.1, {1}}}, {static_cast<double>(0.1F)}));
    EXPECT_TRUE(Gives({Fill{2049.000001, {1}, kF16}}, {2050}));
    EXPECT_TRUE(Gives({Fill{0.5, {1}, kBool}}, {1}));
    for (const int64_t value : {kMaxInt64 - 1, kLeastInt64, 0x4040000000000001}) {
        for (const TensorDType dtype : {kI64, kF64, kF32, kBF16}) {
            EXPECT_TRUE(Passes({Fill{value, {3}, dtype}}));
        }
    }
    for (const double value : {-0.0, kInfinity, -kInfinity, kNaN, 1e-7, 1e-40, 65519.0}) {
        for (const TensorDType dtype : Each(kRealDtypes)) {
            EXPECT_TRUE(Passes({Fill{value, {3}, dtype}}));
        }
    }
}

TEST(Fill, KeepsTheSignOfZeroInALongRun)
{
    for (const TensorDType dtype : Each(kRealDtypes)) {
        for (const double value : {0.0, -0.0, 1.0}) {
            EXPECT_TRUE(Passes({Fill{value, {8201}, dtype}}));
        }
    }
}

TEST(Fill, PrefersItsInputToAParameterThatWouldNotFit)
{
    EXPECT_TRUE(Gives({Fill{1e9, {2}}, {Values(kI8, {1, 1, 1}, {-4})}}, {-4, -4}));
}

TEST(Fill, RefusesAValueThatItsDtypeCannotHold)
{
    const std::pair<Scalar, TensorDType> cases[] = {{65520, kF16}, {1e39, kF32}, {-1e39, kBF16},    {128, kI8},
                                                    {-1, kU8},     {kNaN, kI32}, {kInfinity, kI16}, {0x1p63, kI64}};
    for (const auto &[value, dtype] : cases) {
        EXPECT_TRUE(IsRefused({Fill{value, {2}, dtype}}, OUT_OF_RANGE, ToString(dtype)));
    }
}

TEST(Fill, RefusesBadDimsAndInputs)
{
    EXPECT_TRUE(IsRefused({Fill{0, {2, -1}}}, INVALID_ARGUMENT, "negative"));
    EXPECT_TRUE(IsRefused({Fill{0, Dims(kMaxRank + 1, 1)}}, INVALID_ARGUMENT, "rank"));
    EXPECT_TRUE(IsRefused({Fill{0, {kMaxInt64, 2}}}, INVALID_ARGUMENT, "overflows"));
    EXPECT_TRUE(IsRefused({Fill{0, {2}, static_cast<TensorDType>(200)}}, INVALID_ARGUMENT, "dtype"));
    EXPECT_TRUE(IsRefused({Fill{0, {2}}, {Values(kF32, {2}, {1})}}, INVALID_ARGUMENT, "[2]"));
    EXPECT_TRUE(IsRefused({Fill{0, {2}}, {Values(kF32, {0}, {})}}, INVALID_ARGUMENT, "[0]"));
    EXPECT_TRUE(IsRefused({Fill{0, {2}, kF16}, {Values(kF32, {}, {1})}}, INVALID_ARGUMENT, "float16"));
}

} // namespace
} // namespace Mki::Test::FillTests
