#include <cmath>

#include "asdops/params/norm.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::NormTests {
namespace {

using AsdOps::OpParam::Norm;
using enum Norm::NormType;
using enum ErrorCode;

Call WithAllInputs(const Norm &param, TensorDType dtype, const Dims &dims, const Dims &row)
{
    const auto random = [dtype](const Dims &of) { return Uniform(Desc(dtype, of), -2, 2); };
    return {param, {random(dims), random(row), random(row), random(dims)}};
}

constexpr size_t kGate = 4;

Call Sample()
{
    const Call call = WithAllInputs({LAYER_NORM, 1e-5F, 1}, kF32, {3, 2, 20}, {2, 20});
    return call.With(kGate, Uniform(call.inputs[0].desc, -2, 2));
}
MKI_TEST_COMMON_RULES(Norm, Sample);

TEST(Norm, TakesShortLongAndTransposedRows)
{
    for (const Norm::NormType type : {RMS_NORM, LAYER_NORM}) {
        for (const TensorDType dtype : Each(kFloatDtypes)) {
            EXPECT_TRUE(Passes({Norm{type}, {Uniform(Desc(dtype, {33000}), 1, 3)}}));
            Call call = WithAllInputs({.normType = type, .weightOffset = 1}, dtype, {257, 8}, {8});
            call.inputs[0] = Relaid(call.inputs[0], ColumnMajor({257, 8}));
            EXPECT_TRUE(Passes(call));
        }
    }
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(WithAllInputs({LAYER_NORM}, kF32, {40001}, {40001})));
}

TEST(Norm, GivesTheSameBitsAtAnyAddress)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        for (const int64_t length : {40, 1096, 8200}) {
            Call call = WithAllInputs({LAYER_NORM}, dtype, {length < 100 ? 5 : 1, length}, {length});
            const std::vector<double> aligned = OutputOf(call);
            call.layout.offset = 1;
            EXPECT_EQ(OutputOf(call), aligned);
        }
    }
}

TEST(Norm, NormalisesTheSumAsRounded)
{
    // In bfloat16, 256 + 1 is 256.
    const Call call = {Norm{LAYER_NORM}, {Values(kBF16, {2}, {256}), {}, {}, Values(kBF16, {2}, {0, 1})}};
    EXPECT_TRUE(Gives(call, {0, 0}));
}

TEST(Norm, GatesAfterOrBeforeNormalising)
{
    const HostTensor x = Values(kF32, {4}, {1});
    const HostTensor gate = Values(kF32, {4}, {64, 0, 0, 0});
    EXPECT_TRUE(Gives(Call{Norm{.epsilon = 0}, {x}}.With(kGate, gate), {64, 0, 0, 0}));
    EXPECT_TRUE(Gives(Call{Norm{.epsilon = 0, .gateFirst = true}, {x}}.With(kGate, gate), {2, 0, 0, 0}));
    EXPECT_TRUE(IsRefused({Norm{.gateFirst = true}, {x}}, INVALID_ARGUMENT, "there is no gate"));
}

TEST(Norm, DoesNotRoundFloat32WeightsToTheDtypeOfX)
{
    // In bfloat16, 257 is 256.
    EXPECT_TRUE(Gives(
        {Norm{.epsilon = 0}, {Values(kBF16, {2}, {2, -2}), Values(kF32, {2}, {257}), Values(kF32, {2}, {-256, 256})}},
        {1, -1}));
}

TEST(Norm, AddsTheOffsetToTheWeight)
{
    const Norm param = {.epsilon = 0, .weightOffset = 1};
    EXPECT_TRUE(
        Gives({param, {Values(kF32, {2}, {4, -4}), Values(kF32, {2}, {0, 2}), Values(kF32, {2}, {10})}}, {11, 7}));
}

TEST(Norm, HoldsWhenTheMeanDwarfsTheSpread)
{
    for (const int64_t length : {5, 1000, 9000}) {
        EXPECT_TRUE(Passes({Norm{LAYER_NORM}, {Uniform(Desc(kF32, {length}), 1e5, 1e5 + 1)}}));
        const HostTensor level = Values(kF32, {length}, {7654321});
        EXPECT_TRUE(Gives({Norm{LAYER_NORM}, {level}}, std::vector<double>(length, 0)));
        Set(level, 3, 7654321.5); // the next float
        EXPECT_TRUE(Passes({Norm{LAYER_NORM}, {level}}));
    }
}

TEST(Norm, HoldsWhereSquaresLeaveTheRangeOfFloat32)
{
    for (const Norm::NormType type : {RMS_NORM, LAYER_NORM}) {
        for (const int64_t length : {8, 100}) {
            // Rows that need no rescaling lie between the others.
            std::vector<double> values;
            for (const double size : {3e38, 1.0, 1e20, 1e-25, 2.0, 1e-42}) {
                for (int64_t i = 0; i < length; ++i) {
                    values.push_back(size * std::sin(static_cast<double>(i * i)));
                }
            }
            for (const float epsilon : {0.0F, 1e-30F, 1e-5F}) {
                EXPECT_TRUE(Passes({Norm{type, epsilon}, {Values(kF32, {6, length}, values)}}));
            }
        }
        EXPECT_TRUE(Passes({Norm{type}, {Uniform(Desc(kBF16, {33000}), 2e38, 3e38)}}));
    }
    EXPECT_TRUE(Gives({Norm{LAYER_NORM}, {Values(kF32, {3}, {3e38})}}, {0, 0, 0}));
    EXPECT_EQ(OutputOf({Norm(), {Values(kF32, {2}, {kInfinity, 1})}}).at(1), 0);
}

TEST(Norm, RefusesMismatchedInputs)
{
    const auto with = [](size_t input, TensorDType dtype, const Dims &dims) {
        Call call = Sample();
        call.inputs[input] = Values(dtype, dims, {1});
        return call;
    };
    EXPECT_TRUE(IsRefused(with(1, kF32, {20}), INVALID_ARGUMENT, "(weight) has dims [20], needs [2, 20]"));
    EXPECT_TRUE(IsRefused(with(2, kF16, {2, 20}), INVALID_ARGUMENT, "(bias) is float16, needs float32"));
    EXPECT_TRUE(IsRefused(with(3, kF32, {1, 2, 20}), INVALID_ARGUMENT, "(residual) has dims [1, 2, 20]"));
}

TEST(Norm, RefusesUnusableParameters)
{
    const auto with = [](const Norm &param) { return Call{param, {Values(kF32, {2, 3}, {1})}}; };
    EXPECT_TRUE(IsRefused(with({.epsilon = -1}), INVALID_ARGUMENT, "epsilon is -1"));
    EXPECT_TRUE(IsRefused(with({.epsilon = NAN}), INVALID_ARGUMENT, "epsilon is nan"));
    EXPECT_TRUE(IsRefused(with({.beginAxis = 2}), INVALID_ARGUMENT, "beginAxis: axis is 2, outside -2..1"));
    EXPECT_TRUE(IsRefused(with({.weightOffset = 1}), INVALID_ARGUMENT, "no weight"));
}

} // namespace
} // namespace Mki::Test::NormTests
