#include <algorithm>
#include <set>

#include "asdops/params/multinomial.h"
#include "kernels/multinomial/multinomial/tiling/multinomial_tiling.h"
#include "op_desc/param_json.h"
#include "test_utils/float_util.h"
#include "tests/ops/support/chi_square.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::MultinomialTests {
namespace {

using AsdOps::OpParam::Multinomial;
using enum ErrorCode;

HostTensor Weights(TensorDType dtype, const Dims &dims) { return Uniform(Desc(dtype, dims), 0.01, 3); }
HostTensor RandomRng(int64_t rows) { return RandomBits(Desc(kI64, {rows, 2})); }

Call Sample() { return {Multinomial{4}, {Weights(kF32, {3, 50}), RandomRng(3)}}; }
MKI_TEST_COMMON_RULES(Multinomial, Sample);

TEST(Multinomial, TakesASingleRowOrNone)
{
    const HostTensor weights = Weights(kF32, {40});
    EXPECT_TRUE(Passes({Multinomial{100, 3}, {weights}}));
    EXPECT_TRUE(Passes(Call{Multinomial{5}, {weights, Int64s({2}, {8, 9})}}.Scattered()));
    EXPECT_TRUE(Passes({Multinomial{5}, {weights, HostTensor()}}));
    EXPECT_TRUE(Passes({Multinomial{5}, {Weights(kF32, {0, 40}), RandomRng(0)}}));
}

TEST(Multinomial, CarriesItsOffsetIntoTheHighWordAndThenWraps)
{
    EXPECT_TRUE(
        Passes({Multinomial{8}, {Weights(kF32, {3, 999}), Int64s({3, 2}, {1, 0xFFFFFFFD, -1, -3, 2, kMaxInt64})}}));
}

TEST(Multinomial, DrawsInProportionToTheWeights)
{
    const std::vector<double> probabilities = {1 / 32.0, 0, 2 / 32.0, 3 / 32.0, 5 / 32.0, 0, 8 / 32.0, 13 / 32.0};
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        const HostTensor row = Values(dtype, {8}, {1, 0, 2, 3, 5, 0, 8, 13});
        EXPECT_LT(ChiSquare(OutputOf({Multinomial{5000, dtype}, {row}}), probabilities), kChiSquareLimit);
    }
    const HostTensor rows = View(Values(kF32, {8}, probabilities), {600, 8}, {0, 1});
    EXPECT_LT(ChiSquare(OutputOf({Multinomial{}, {rows}}), probabilities), kChiSquareLimit);
}

TEST(Multinomial, DrawsInProportionToWhatIsLeftWithoutReplacement)
{
    const std::vector<double> weights = {1, 2, 5};
    const std::vector<double> draws =
        OutputOf({Multinomial{2, 0, false}, {View(Values(kF32, {3}, weights), {600, 3}, {0, 1})}});
    std::vector<double> pairs;
    for (size_t i = 0; i < draws.size(); i += 2) {
        pairs.push_back(3 * draws[i] + draws[i + 1]);
    }
    std::vector<double> probabilities;
    for (const double first : weights) {
        for (const double second : weights) {
            probabilities.push_back(first == second ? 0 : first / 8 * second / (8 - first));
        }
    }
    EXPECT_LT(ChiSquare(pairs, probabilities), kChiSquareLimit);
}

TEST(Multinomial, DrawsEveryPositiveWeightAndNoOther)
{
    const std::set<double> support = {0, 63, 64, 1023, 1024, 3000, 5002};
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        const HostTensor weights = Values(dtype, {5003}, {-0.0});
        for (const double position : support) {
            Set(weights, static_cast<int64_t>(position), 0.3);
        }
        for (const Multinomial param : {Multinomial{300}, Multinomial{7, 0, false}}) {
            const std::vector<double> draws = OutputOf({param, {weights}});
            EXPECT_EQ(std::set(draws.begin(), draws.end()), support);
        }
    }
}

TEST(Multinomial, HoldsForTheLargestAndSmallestWeights)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        const double largest = LargestFinite(dtype);
        const double least = Ulp(dtype, 0);
        EXPECT_TRUE(Passes({Multinomial{20}, {Values(dtype, {300}, {largest})}}));
        EXPECT_TRUE(Passes({Multinomial{20}, {Values(dtype, {300}, {least})}}));
        // Taking the large weights back out of a total would leave nothing of the small ones.
        const HostTensor mixed = Values(dtype, {6}, {least, largest, 0, 1, largest, 3 * least});
        EXPECT_TRUE(Passes({Multinomial{5, 0, false}, {View(mixed, {8, 6}, {0, 1})}}));
    }
}

TEST(Multinomial, KeepsTheTailOfAVocabularyBehindOneLargeWeight)
{
    const HostTensor weights = Values(kF32, {151'936}, {1e-8});
    Set(weights, 0, 1);
    const std::vector<double> draws = OutputOf({Multinomial{8000}, {weights}});
    EXPECT_GT(std::ranges::count_if(draws, [](double draw) { return draw > 0; }), 0); // 12 are to be expected
}

TEST(Multinomial, ContinuesARowsStreamWhateverElseIsInTheBatch)
{
    const HostTensor row = Weights(kF16, {700});
    const std::vector<double> alone = OutputOf({Multinomial{6}, {row, Int64s({2}, {42, 10})}});
    const HostTensor rng = Int64s({2, 2}, {42, 10, 42, 13});
    EXPECT_TRUE(Gives({Multinomial{3}, {View(row, {2, 700}, {0, 1}), rng}}, alone));
}

TEST(Multinomial, GivesTheSameDrawsWithAnyWorkers)
{
    for (const bool replacement : {true, false}) {
        const Call batch = {Multinomial{5, 1, replacement}, {Weights(kBF16, {11, 9001})}};
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(batch));
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(batch.Scattered()));
        EXPECT_TRUE(PassesAlikeWithAnyWorkers({Multinomial{5, 1, replacement}, {Weights(kF32, {151'936})}}));
    }
}

TEST(Multinomial, ReportsABadWeightWhereverItIsAndStillDrawsTheOtherRows)
{
    constexpr int64_t kLength = 2051;
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        for (const double bad : {-1.0, -Ulp(dtype, 0), kNaN, -kNaN, kInfinity, -kInfinity}) {
            for (const int64_t position : {int64_t{0}, int64_t{1030}, kLength - 1}) {
                const Call call = {Multinomial{3, 0, position == 0}, {Weights(dtype, {3, kLength})}};
                Set(call.inputs[0], kLength + position, bad);
                ASSERT_TRUE(FindsBadData(position == 0 ? call.Scattered() : call, INVALID_ARGUMENT, "row 1"));
            }
        }
    }
}

TEST(Multinomial, ReportsARowWithTooFewPositiveWeights)
{
    const HostTensor weights = Values(kF32, {3, 3}, {1, 2, 3, 1, 0, 1, 0, 0, 0});
    EXPECT_TRUE(FindsBadData({Multinomial{3}, {weights}}, INVALID_ARGUMENT, "row 2"));
    EXPECT_TRUE(FindsBadData({Multinomial{3, 0, false}, {View(weights, {2, 3})}}, INVALID_ARGUMENT, "row 1"));
    EXPECT_TRUE(Passes({Multinomial{2, 0, false}, {View(weights, {2, 3})}}));
}

TEST(Multinomial, RefusesBadParametersAndShapes)
{
    const HostTensor weights = Weights(kF32, {2, 4});
    EXPECT_TRUE(IsRefused({Multinomial{0}, {weights}}, INVALID_ARGUMENT, "numSamples"));
    EXPECT_TRUE(IsRefused({Multinomial{5, 0, false}, {weights}}, INVALID_ARGUMENT, "numSamples"));
    for (const Dims &dims : {Dims{}, Dims{2, 0}, Dims{2, 2, 2}}) {
        EXPECT_TRUE(IsRefused({Multinomial{}, {View(weights, dims)}}, INVALID_ARGUMENT, "weights"));
    }
    for (const HostTensor &rng : {RandomRng(3), Int64s({2}, {0}), Int64s({2, 3}, {0}), Values(kI32, {2, 2}, {0})}) {
        EXPECT_TRUE(IsRefused({Multinomial{}, {weights, rng}}, INVALID_ARGUMENT, "rng"));
    }
    EXPECT_TRUE(IsRefused({Multinomial{}, {Values(kI32, {4}, {1})}}, UNSUPPORTED, "int32"));
}

TEST(Multinomial, ItsTilingFunctionAloneGivesTheKernelsPlan)
{
    const Call call = Sample();
    LaunchParam launch = call.ToLaunch();
    ASSERT_EQ(call.GetOperation().InferShape(launch).Message(), "");
    const std::unique_ptr<Kernel> kernel = call.GetOperation().GetKernelByName("MultinomialKernel");
    ASSERT_NE(kernel, nullptr);
    ASSERT_EQ(kernel->Init(launch).Message(), "");

    KernelInfo info;
    info.AllocTilingHost(kernel->GetTilingSize(launch));
    ASSERT_EQ(AsdOps::MultinomialTiling(launch, info).Message(), "");
    EXPECT_EQ(info.GetScratchBytes(), kernel->GetKernelInfo().GetScratchBytes());
    EXPECT_FALSE(info.TilingValues().empty());
    EXPECT_EQ(ToString(ToJson(info.TilingValues())), ToString(ToJson(kernel->GetKernelInfo().TilingValues())));
}

} // namespace
} // namespace Mki::Test::MultinomialTests
