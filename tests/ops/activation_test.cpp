#include <cmath>

#include "asdops/params/activation.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::ActivationTests {
namespace {

using AsdOps::OpParam::Activation;
using enum Activation::ActivationType;
using enum ErrorCode;

constexpr std::array kUngated = {ACTIVATION_RELU,      ACTIVATION_SIGMOID,  ACTIVATION_SILU, ACTIVATION_GELU,
                                 ACTIVATION_GELU_TANH, ACTIVATION_SOFTPLUS, ACTIVATION_RELU2};
constexpr std::array kGated = {ACTIVATION_SWIGLU, ACTIVATION_GEGLU, ACTIVATION_GEGLU_ERF};

Call Sample()
{
    const TensorDesc desc = Desc(kF32, {3, 5, 20});
    return {Activation{ACTIVATION_SWIGLU}, {Uniform(desc, -4, 4), Uniform(desc, -4, 4)}};
}
MKI_TEST_COMMON_RULES(Activation, Sample);

TEST(Activation, HoldsOverTheWholeRangeAndInTheTails)
{
    for (const Activation::ActivationType type : kUngated) {
        for (const TensorDType dtype : Each(kFloatDtypes)) {
            EXPECT_TRUE(Passes({Activation{type}, {SpecialValues(dtype)}}));
            EXPECT_TRUE(Passes({Activation{type}, {RandomBits(Desc(dtype, {1000}))}}));
        }
        EXPECT_TRUE(Passes({Activation{type}, {Uniform(Desc(kF32, {8000}), -16, 6)}}));
        EXPECT_TRUE(Passes({Activation{type}, {Uniform(Desc(kF32, {2000}), -112, -78)}}));
    }
}

TEST(Activation, GatesValuesOfAnyMagnitude)
{
    constexpr int64_t kHalf = 2000;
    for (const Activation::ActivationType type : kGated) {
        for (const TensorDType dtype : Each(kFloatDtypes)) {
            const HostTensor x = RandomBits(Desc(dtype, {2 * kHalf}));
            EXPECT_TRUE(Passes({Activation{type}, {x}}));
            // A large up brings back a gate that float32 alone would round to 0.
            const double reach = type == ACTIVATION_SWIGLU ? 220 : 16;
            for (int64_t i = 0; i < kHalf; ++i) {
                Set(x, i, -reach * static_cast<double>(i) / kHalf);
            }
            EXPECT_TRUE(Passes({Activation{type}, {x}}));
        }
    }
}

TEST(Activation, GivesTheValuesOfTheDefinition)
{
    const auto at = [](Activation::ActivationType type, double x) {
        return OutputOf({Activation{type}, {Values(kF32, {}, {x})}}).at(0);
    };
    EXPECT_NEAR(at(ACTIVATION_GELU, -10) / -7.619853024e-23, 1, 1e-5);
    EXPECT_NEAR(at(ACTIVATION_GELU_TANH, 1), 0.8411919906, 1e-6);
    EXPECT_NEAR(at(ACTIVATION_SILU, -100), -100 * std::exp(-100.0), 0x1p-149);
    EXPECT_TRUE(std::isnan(at(ACTIVATION_SILU, -kInfinity)));
    EXPECT_EQ(at(ACTIVATION_SIGMOID, -kInfinity), 0);
    EXPECT_EQ(at(ACTIVATION_SOFTPLUS, 1000), 1000);
    EXPECT_NEAR(at(ACTIVATION_SOFTPLUS, -50) / std::exp(-50.0), 1, 1e-5);
    EXPECT_EQ(at(ACTIVATION_RELU2, 3), 9);
}

TEST(Activation, ClampsTheGateAboveAndUpOnBothSides)
{
    const Activation gptOss = {.activationType = ACTIVATION_SWIGLU, .alpha = 100, .limit = 7, .upOffset = 1};
    EXPECT_TRUE(Gives({gptOss, {Values(kF32, {3}, {50, 2, 2}), Values(kF32, {3}, {1, 50, -50})}}, {14, 16, -12}));
    EXPECT_TRUE(Passes({gptOss, {SpecialValues(kF32), RandomBits(SpecialValues(kF32).desc)}}));
}

TEST(Activation, TakesTheGateFromTheFirstHalf)
{
    for (const Activation::ActivationType type : kGated) {
        EXPECT_TRUE(Gives({Activation{type}, {Values(kF32, {1, 4}, {50, 0, 2, 7})}}, {100, 0}));
        EXPECT_TRUE(Gives({Activation{type}, {Values(kF16, {3, 2}, {50, 2, 0, 7, 30, -1})}}, {100, 0, -30}));
    }
}

TEST(Activation, RefusesWhatItCannotCompute)
{
    const auto call = [](Activation::ActivationType type, TensorDType dtype, const Dims &dims) {
        return Call{Activation{type}, {Values(dtype, dims, {1})}};
    };
    EXPECT_TRUE(IsRefused(call(ACTIVATION_UNDEFINED, kF32, {4}), INVALID_ARGUMENT, "activationType is"));
    EXPECT_TRUE(IsRefused(call(ACTIVATION_SWIGLU, kF32, {2, 5}), INVALID_ARGUMENT, "[2, 5]"));
    EXPECT_TRUE(IsRefused(call(ACTIVATION_GEGLU, kF32, {}), INVALID_ARGUMENT, "even last axis"));
    EXPECT_TRUE(IsRefused(call(ACTIVATION_RELU, kI32, {4}), UNSUPPORTED, "int32"));
    const HostTensor x = Values(kF32, {4}, {1});
    EXPECT_TRUE(IsRefused({Activation{ACTIVATION_RELU}, {x, x}}, INVALID_ARGUMENT, "is not gated"));
    EXPECT_TRUE(IsRefused({Activation{ACTIVATION_GEGLU, 2}, {x}}, INVALID_ARGUMENT, "are for ACTIVATION_SWIGLU"));
    EXPECT_TRUE(IsRefused({Activation{ACTIVATION_SWIGLU, 1, -1}, {x}}, INVALID_ARGUMENT, "limit is -1"));
}

} // namespace
} // namespace Mki::Test::ActivationTests
