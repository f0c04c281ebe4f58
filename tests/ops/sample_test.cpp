#include <cmath>
#include <optional>
#include <set>

#include "asdops/params/multinomial.h"
#include "asdops/params/sample.h"
#include "test_utils/reference.h"
#include "tests/ops/support/chi_square.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::SampleTests {
namespace {

using AsdOps::OpParam::Sample;
using enum ErrorCode;
using Tokens = std::set<double>;

struct Settings {
    std::optional<double> temperature = {};
    std::optional<double> topK = {};
    std::optional<double> topP = {};
    std::optional<double> minP = {};
};

// `rows` draws from one row of logits.
Call Draws(const HostTensor &logits, int64_t rows, const Settings &settings)
{
    const auto column = [rows](TensorDType dtype, std::optional<double> value) {
        return value ? Values(dtype, {rows}, {*value}) : HostTensor();
    };
    return {Sample(),
            {View(logits, {rows, logits.Numel()}, {0, 1}), column(kF32, settings.temperature),
             column(kI32, settings.topK), column(kF32, settings.topP), column(kF32, settings.minP)}};
}

Tokens Support(const HostTensor &logits, const Settings &settings, int64_t rows = 40)
{
    const std::vector<double> tokens = OutputOf(Draws(logits, rows, settings));
    return {tokens.begin(), tokens.end()};
}

HostTensor LogsOf(std::vector<double> weights, double temperature = 1)
{
    std::ranges::transform(weights, weights.begin(), [=](double weight) { return temperature * std::log(weight); });
    return Values(kF32, {std::ssize(weights)}, weights);
}

Call WithEverything()
{
    Call call = Draws(Uniform(Desc(kF32, {50}), -3, 3), 3, {0.8, 20, 0.9, 0.01});
    call.inputs[0] = Uniform(Desc(kF16, {3, 50}), -3, 3);
    call.inputs.push_back(RandomBits(Desc(kI64, {3, 2})));
    return call;
}
MKI_TEST_COMMON_RULES(Sample, WithEverything);

TEST(Sample, AppliesItsSettingsInOrder)
{
    const HostTensor logits = LogsOf({4, 7, 0, 3, 6});
    EXPECT_EQ(Support(logits, {}), Tokens({0, 1, 3, 4}));
    EXPECT_EQ(Support(logits, {1, 5, 1, 0}), Tokens({0, 1, 3, 4}));
    EXPECT_EQ(Support(logits, {.topK = 3}), Tokens({0, 1, 4}));
    EXPECT_EQ(Support(logits, {.topP = 0.7}), Tokens({0, 1, 4}));                  // 13/20 lie before the third
    EXPECT_EQ(Support(logits, {.topK = 3, .topP = 0.7}), Tokens({1, 4}));          // 13/17
    EXPECT_EQ(Support(logits, {.temperature = 0.5, .topP = 0.7}), Tokens({1, 4})); // 85/110
    EXPECT_EQ(Support(logits, {.minP = 0.6}), Tokens({1, 4}));
    EXPECT_EQ(Support(logits, {.topP = 0.7, .minP = 0.5}), Tokens({0, 1, 4})); // min-p first would make it 13/17
    EXPECT_EQ(Support(logits, {.topP = 0}), Tokens({1}));
}

TEST(Sample, GivesTiesToTheLowerIndex)
{
    const HostTensor logits = Values(kBF16, {900}, {-kInfinity});
    for (const int64_t index : {127, 128, 600, 899}) {
        Set(logits, index, index == 127 ? -0.0 : 0.0);
    }
    EXPECT_EQ(Support(logits, {.temperature = 0}, 2), Tokens({127}));
    EXPECT_EQ(Support(logits, {.topK = 3}, 20), Tokens({127, 128, 600}));
    EXPECT_EQ(Support(logits, {.topP = 0.5}, 20), Tokens({127, 128}));
    EXPECT_EQ(Support(logits, {.topK = 800, .minP = 1}, 20), Tokens({127, 128, 600, 899}));
    EXPECT_EQ(Support(Values(kF32, {2048}, {5}), {.topP = 3.0 / 2048}, 20), Tokens({0, 1, 2}));
}

TEST(Sample, DrawsInProportionToTheKeptWeights)
{
    const HostTensor logits = LogsOf({3, 1, 13, 0.5, 2, 8, 0, 5, 0.9}, 0.7);
    const std::vector<double> probabilities = {3 / 32.0, 1 / 32.0, 13 / 32.0, 0, 2 / 32.0, 8 / 32.0, 0, 5 / 32.0, 0};
    for (const Settings &settings : {Settings{0.7, 6}, Settings{.temperature = 0.7, .topP = 0.95}}) {
        EXPECT_LT(ChiSquare(OutputOf(Draws(logits, 400, settings)), probabilities), kChiSquareLimit);
    }
}

TEST(Sample, DrawsWhatMultinomialDrawsWhereverTheRowIs)
{
    const std::vector<double> weights = {1, 2, 0, 3, 4, 5, 6};
    const std::vector<double> expected =
        OutputOf({AsdOps::OpParam::Multinomial{4}, {Values(kF32, {7}, weights), Int64s({2}, {42, 10})}});
    Call call = Draws(LogsOf(weights), 4, {});
    call.inputs.push_back(Int64s({4, 2}, {42, 13, 42, 12, 42, 11, 42, 10}));
    EXPECT_TRUE(Gives(call, {expected.rbegin(), expected.rend()}));
}

TEST(Sample, HoldsAtExtremeTemperaturesAndLogits)
{
    EXPECT_EQ(Support(Values(kF32, {3}, {3e38, -kInfinity, -3e38}), {.temperature = 3e38}), Tokens({0, 2}));
    EXPECT_EQ(Support(Values(kF32, {3}, {-3e38, 1e38, 3e38}), {}, 4), Tokens({2}));
    EXPECT_EQ(Support(Values(kF32, {3}, {0x1p-149, -1, 0}), {.temperature = 0x1p-149}), Tokens({0, 2}));
}

TEST(Sample, FindsItsCutsInAWholeVocabulary)
{
    const HostTensor logits = Uniform(Desc(kBF16, {TestedTarget()->IsCpu() ? 151'936 : 20'001}), -10, 10);
    for (const Settings &settings : {Settings{0.8, 50, 0.9}, Settings{.topK = 5000}, Settings{.topP = 0.95}}) {
        EXPECT_TRUE(Passes(Draws(logits, 2, settings)));
    }
}

TEST(Sample, ItsGoldenRefusesEveryOtherToken)
{
    const Call call = WithEverything();
    const GuardedResult run = RunGuarded(call.GetOperation(), call.ToLaunch());
    const double drawn = ValuesOf(run.outputs.at(0))[0];
    for (int token = -1; token <= 50; ++token) {
        Set(run.outputs[0], 0, token);
        EXPECT_EQ(CheckAgainstGolden(ContextOfRun(call.GetOperation(), call.ToLaunch(), run)).Ok(), token == drawn);
    }
}

TEST(Sample, ReportsABadRowAndStillDrawsTheOthers)
{
    const auto findsBad = [](size_t input, int64_t position, double value, std::string_view text) {
        const Call call = WithEverything();
        Set(call.inputs[input], position, value);
        return FindsBadData(call, INVALID_ARGUMENT, text);
    };
    EXPECT_TRUE(findsBad(0, 99, kNaN, "logit 49 of row 1"));
    EXPECT_TRUE(findsBad(0, 100, kInfinity, "logit 0 of row 2"));
    EXPECT_TRUE(findsBad(1, 1, -1, "temperature[1]"));
    EXPECT_TRUE(findsBad(2, 2, -1, "topK[2] is -1"));
    EXPECT_TRUE(findsBad(3, 0, 1.5, "topP[0]"));
    EXPECT_TRUE(findsBad(4, 1, kNaN, "minP[1]"));
    EXPECT_TRUE(FindsBadData(Draws(LogsOf({0, 0}), 1, {.temperature = 0}), INVALID_ARGUMENT, "every logit of row 0"));
}

TEST(Sample, RefusesBadShapesAndDtypes)
{
    const HostTensor logits = Values(kF32, {2, 4}, {0});
    EXPECT_TRUE(IsRefused({Sample(), {View(logits, {8})}}, INVALID_ARGUMENT, "need [B, V]"));
    EXPECT_TRUE(IsRefused({Sample(), {View(logits, {2, 0})}}, INVALID_ARGUMENT, "V above 0"));
    EXPECT_TRUE(IsRefused({Sample(), {View(logits, {1, int64_t{1} << 32}, {0, 0})}}, RESOURCE_EXHAUSTED, "limit"));
    EXPECT_TRUE(IsRefused({Sample(), {logits, View(logits, {1})}}, INVALID_ARGUMENT, "(temperature) has dims [1]"));
    EXPECT_TRUE(IsRefused({Sample(), {logits, {}, View(logits, {2})}}, INVALID_ARGUMENT, "(topK) is float32"));
    EXPECT_TRUE(IsRefused({Sample(), {logits, {}, {}, {}, {}, Int64s({2}, {0})}}, INVALID_ARGUMENT, "(rng)"));
}

TEST(Sample, IsBatchInvariantOnlyWithRng)
{
    const Call call = WithEverything();
    LaunchParam launch = call.ToLaunch();
    launch.SetRequired(Promise::BATCH_INVARIANT);
    EXPECT_EQ(call.GetOperation().Explain(launch).status.Message(), "");
    launch.GetInTensor(5) = {};
    EXPECT_TRUE(IsError(call.GetOperation().Explain(launch).status, UNSUPPORTED, "rng"));
}

} // namespace
} // namespace Mki::Test::SampleTests
