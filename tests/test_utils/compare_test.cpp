#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <vector>

#include "asdops/params/params.h"
#include "test_utils/compare.h"

namespace Mki::Test {
namespace {

using namespace AsdOps::OpParam;
using testing::HasSubstr;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kFloatNaN = std::numeric_limits<float>::quiet_NaN();
constexpr Tolerance kLoose = {.atol = 1e30, .rtol = 1e30};

template <class T> bool Matches(T actual, T expected, const Tolerance &tolerance = {}, double magnitude = 0)
{
    const auto view = [](auto &value) { return ViewOf(std::span(&value, 1), {}); };
    return CompareTensors(view(actual), view(expected), tolerance, view(magnitude)).Ok();
}

Tolerance OfElewise(Elewise::ElewiseType type, TensorDType dtype, ExpectedFrom source = ExpectedFrom::GOLDEN)
{
    return DefaultTolerance("ElewiseOperation", Elewise{type}, dtype, source);
}

TEST(Compare, IntegersAreExactWhateverTheTolerance)
{
    constexpr int64_t kLarge = int64_t{1} << 62;
    EXPECT_TRUE(Matches(kLarge, kLarge));
    EXPECT_FALSE(Matches(kLarge + 1, kLarge, kLoose));
    EXPECT_FALSE(Matches(true, false, kLoose));
}

TEST(Compare, NaNAndInfinitiesMatchOnlyThemselves)
{
    EXPECT_TRUE(Matches(-kFloatNaN, kFloatNaN));
    EXPECT_TRUE(Matches(kInfinity, kInfinity));
    for (const float special : {kFloatNaN, kInfinity, -kInfinity}) {
        EXPECT_FALSE(Matches(special, 3e38F, kLoose)) << special;
        EXPECT_FALSE(Matches(3e38F, special, kLoose)) << special;
    }
    EXPECT_FALSE(Matches(kInfinity, -kInfinity, kLoose));
    EXPECT_FALSE(Matches(kInfinity, kFloatNaN, kLoose));
}

TEST(Compare, TheToleranceIsRelativeToTheExpectedValue)
{
    EXPECT_TRUE(Matches(1.0, 2.0, {.rtol = 0.5}));
    EXPECT_FALSE(Matches(2.0, 1.0, {.rtol = 0.5}));
}

TEST(Compare, UlpsAreThoseOfTheDtypeAtTheExpectedValue)
{
    EXPECT_TRUE(Matches(fp16_t(2052), fp16_t(2048), {.ulps = 2}));
    EXPECT_FALSE(Matches(fp16_t(2054), fp16_t(2048), {.ulps = 2}));
    EXPECT_TRUE(Matches(bf16_t(260), bf16_t(256), {.ulps = 2}));
    EXPECT_FALSE(Matches(bf16_t(262), bf16_t(256), {.ulps = 2}));
    EXPECT_TRUE(Matches(fp16_t(0x2p-24), fp16_t(0), {.ulps = 2}));
    EXPECT_FALSE(Matches(fp16_t(0x3p-24), fp16_t(0), {.ulps = 2}));
}

TEST(Compare, ASumMayBeOffInProportionToItsTerms)
{
    const Tolerance tolerance = DefaultTolerance("EmbeddingBackwardOperation", EmbeddingBackward{}, TENSOR_DTYPE_FLOAT);
    EXPECT_TRUE(Matches(8.0F, 0.0F, tolerance, 0x1p23));
    EXPECT_FALSE(Matches(9.0F, 0.0F, tolerance, 0x1p23));
    EXPECT_FALSE(Matches(1.0F, 0.0F, tolerance, kInfinity));
}

TEST(Compare, NamesTheWorstElementOfStridedTensors)
{
    const std::vector<float> transposed = {1, 4, 2.5F, 5, 3, 9};
    const std::vector<float> expected = {1, 2, 3, 4, 5, 6};
    const Status status = CompareTensors(ViewOf(transposed, {2, 3}, {1, 2}), ViewOf(expected, {2, 3}));
    EXPECT_EQ(status.ToString(), "CHECK_FAILED: 2 of 6 elements differ; the worst, at [1, 2], is 9, expected 6");
}

TEST(Compare, RefusesOtherDimsOrAnotherDtype)
{
    const std::vector<float> floats(6);
    const std::vector<int32_t> integers(6);
    EXPECT_THAT(CompareTensors(ViewOf(floats, {2, 3}), ViewOf(floats, {3, 2})).Message(), HasSubstr("float32[3, 2]"));
    EXPECT_THAT(CompareTensors(ViewOf(floats, {6}), ViewOf(integers, {6})).Message(), HasSubstr("expected int32[6]"));
}

TEST(DefaultTolerance, BasicArithmeticMustEqualAGoldenButNotAValueFromElsewhere)
{
    const float next = std::nextafter(1.0F, 2.0F);
    EXPECT_FALSE(Matches(next, 1.0F, OfElewise(Elewise::ELEWISE_MUL, TENSOR_DTYPE_FLOAT)));
    EXPECT_FALSE(Matches(-0.0F, 0.0F, OfElewise(Elewise::ELEWISE_MUL, TENSOR_DTYPE_FLOAT)));
    EXPECT_TRUE(Matches(next, 1.0F, OfElewise(Elewise::ELEWISE_MUL, TENSOR_DTYPE_FLOAT, ExpectedFrom::ELSEWHERE)));
}

TEST(DefaultTolerance, MovedDataIsExact)
{
    const float next = std::nextafter(1.0F, 2.0F);
    EXPECT_FALSE(Matches(next, 1.0F, DefaultTolerance("GatherOperation", Gather{}, TENSOR_DTYPE_FLOAT)));
    EXPECT_FALSE(Matches(next, 1.0F, OfElewise(Elewise::ELEWISE_MAX, TENSOR_DTYPE_FLOAT)));
    EXPECT_TRUE(Matches(-0.0F, 0.0F, OfElewise(Elewise::ELEWISE_MAX, TENSOR_DTYPE_FLOAT)));
}

TEST(DefaultTolerance, ApproximationsHaveARelativeBoundDownToTheSmallestNumbers)
{
    const Tolerance single = OfElewise(Elewise::ELEWISE_EXP, TENSOR_DTYPE_FLOAT);
    EXPECT_TRUE(Matches(1.000009F, 1.0F, single));
    EXPECT_FALSE(Matches(1.000011F, 1.0F, single));
    EXPECT_FALSE(Matches(0.0F, 1e-40F, single));
    EXPECT_FALSE(Matches(1 + 2e-14, 1.0, OfElewise(Elewise::ELEWISE_EXP, TENSOR_DTYPE_DOUBLE)));
    EXPECT_FALSE(Matches(bf16_t(262), bf16_t(256), OfElewise(Elewise::ELEWISE_EXP, TENSOR_DTYPE_BF16)));
}

TEST(DefaultTolerance, AnOverrideReplacesItsOwnPartOnly)
{
    const Tolerance usual = {.atol = 1, .ulps = 2};
    EXPECT_TRUE(Matches(bf16_t(260), bf16_t(256), usual.With({.atol = 0})));
    EXPECT_FALSE(Matches(bf16_t(260), bf16_t(256), usual.With({.rtol = 0})));
    EXPECT_TRUE(Matches(bf16_t(3), bf16_t(2), usual.With({.rtol = 0})));
}

} // namespace
} // namespace Mki::Test
