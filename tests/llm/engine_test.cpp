// Batching, padding and graphs change no request's result. The GPU bundle runs this too.
#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>

#include "tests/core/expect.h"
#include "tests/llm/tiny_model.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::PackWeight;

struct Arrival {
    int64_t step = 0;
    Request request;
};

struct Answer {
    std::vector<int64_t> tokens;
    std::vector<float> logits;

    bool operator==(const Answer &other) const
    {
        return tokens == other.tokens && logits.size() == other.logits.size() &&
               std::memcmp(logits.data(), other.logits.data(), logits.size() * sizeof(float)) == 0;
    }
};

struct Traffic {
    std::vector<Answer> answers;
    int64_t busySteps = 0;
    size_t mostUnfinished = 0;
};

// Keeps the logits of every position of every other request, and of the rest only those that are drawn from.
Traffic Serve(Engine &engine, const std::vector<Arrival> &arrivals)
{
    Traffic traffic = {.answers = std::vector<Answer>(arrivals.size())};
    const auto record = [&](const Event &event) {
        EXPECT_NE(event.finish, Finish::FAILED);
        traffic.answers[std::stoi(event.request.id)].tokens.push_back(event.token);
    };
    for (size_t step = 0, next = 0; next < arrivals.size() || engine.Unfinished() != 0; ++step) {
        for (; next < arrivals.size() && std::cmp_less_equal(arrivals[next].step, step); ++next) {
            Request request = arrivals[next].request;
            std::vector<float> &logits = traffic.answers[next].logits;
            logits.resize((next % 2 == 0 ? request.Positions() : request.maxTokens) * TinyModel::kVocabulary);
            request.id = ToString(next);
            request.logits = logits;
            EXPECT_TRUE(Succeeds(engine.Submit(request)));
        }
        traffic.busySteps += engine.Unfinished() != 0 ? 1 : 0;
        traffic.mostUnfinished = std::max(traffic.mostUnfinished, engine.Unfinished());
        if (const Status status = engine.Step(record); !status.Ok()) {
            ADD_FAILURE() << status.ToString();
            break;
        }
    }
    return traffic;
}

std::unique_ptr<Engine> Start(const EngineOptions &options)
{
    Result<std::unique_ptr<Engine>> engine = Engine::Create(options);
    EXPECT_TRUE(Succeeds(engine.GetStatus()));
    return *std::move(engine);
}

// The parameters are the device and the type of model.
class LlmEngine : public testing::TestWithParam<std::tuple<const char *, std::string_view>> {
protected:
    void SetUp() override
    {
        const Result<Target> target = Target::Named(std::get<0>(GetParam()));
        if (!target.Ok()) {
            GTEST_SKIP() << target.GetStatus().Message();
        }
        options_ = {.model = model_.Folder(), .target = *target, .isBatchInvariant = true, .pageSize = 4};
        // The host runner is slow, and the sanitizers that come with it are too.
        isBrief_ = std::getenv("MKI_HOST_RUNNER") != nullptr;
    }

    // Requests that come in bursts, faster than a small engine serves them.
    std::vector<Arrival> Arrivals(int64_t count)
    {
        std::vector<Arrival> arrivals;
        for (int64_t step = 0; std::ssize(arrivals) < count; step += random_() % 2 == 0 ? 0 : random_() % 9) {
            const int64_t promptSize = 1 + (random_() % 20);
            arrivals.push_back({step, RandomRequest(random_, promptSize, 1 + (random_() % 12))});
        }
        return arrivals;
    }

    const TinyModel model_{2, std::get<1>(GetParam())};
    EngineOptions options_;
    bool isBrief_ = false;
    std::mt19937 random_;
};

TEST_P(LlmEngine, OneSetOfPaddedPlansServesArrivingAndFinishingRequestsLikeUnpaddedRuns)
{
    isBrief_ = isBrief_ && std::getenv("MKI_TEST_FULL") == nullptr;
    const std::vector<Arrival> arrivals = Arrivals(isBrief_ ? 5 : 80);
    options_.capacity = {.tokens = 12, .sequences = 4, .outputs = 6};
    options_.context = 32;
    options_.cacheTokens = 64; // so that requests wait for pages, and get those that others have used
    const Traffic unpadded = Serve(*Start(options_), arrivals);

    options_.isPadded = true;
    const std::unique_ptr<Engine> engine = Start(options_);
    const PlanCacheStats before = engine->GetPlanCacheStats();
    const Traffic padded = Serve(*engine, arrivals);
    const PlanCacheStats after = engine->GetPlanCacheStats();

    EXPECT_GE(padded.busySteps, isBrief_ ? 10 : 200);
    EXPECT_GT(padded.mostUnfinished, isBrief_ ? 1 : options_.capacity.sequences);
    EXPECT_TRUE(padded.answers == unpadded.answers);
    EXPECT_EQ(after.misses, before.misses);
    // On a GPU nothing is even called by name: each step replays the graph.
    EXPECT_EQ(after.hits == before.hits, !options_.target.IsCpu());
}

TEST_P(LlmEngine, AGpuReplaysAGraphForEachNumberOfDecodes)
{
    options_.capacity = {.tokens = 12, .sequences = 3};
    options_.context = options_.cacheTokens = 32;
    const std::unique_ptr<Engine> engine = Start(options_);
    for (const int64_t tokens : {2, 3, 4}) {
        ASSERT_TRUE(Succeeds(engine->Submit(RandomRequest(random_, 2, tokens))));
    }
    ASSERT_TRUE(Succeeds(engine->Step([](const Event &) {})));
    const PlanCacheStats before = engine->GetPlanCacheStats();
    for (size_t left = 3; left != 0; --left) {
        ASSERT_EQ(engine->Unfinished(), left);
        ASSERT_TRUE(Succeeds(engine->Step([](const Event &) {})));
    }
    EXPECT_EQ(engine->GetPlanCacheStats().hits == before.hits, !options_.target.IsCpu());
}

TEST_P(LlmEngine, BatchInvarianceGivesTheSameBitsAloneInAnyBatchAndWithAnyChunk)
{
    std::vector<Arrival> arrivals = Arrivals(isBrief_ ? 2 : 8);
    // Long enough for attention to split its keys.
    arrivals[0].request = RandomRequest(random_, isBrief_ ? 20 : 1100, 4);
    options_.context = arrivals[0].request.Positions() + 32;
    options_.cacheTokens = 2 * options_.context;
    std::vector<WeightOptions> widths = {{TENSOR_DTYPE_BF16, {.format = PackWeight::PACK_INT8}}};
    if (!isBrief_) {
        widths.insert(widths.end(), {{}, {TENSOR_DTYPE_FLOAT16}, {.packing = {.format = PackWeight::PACK_INT4}}});
    }
    for (const WeightOptions &weights : widths) {
        options_.weights = weights;
        options_.capacity = {.tokens = options_.context, .sequences = 1, .outputs = options_.context};
        const Traffic alone = Serve(*Start(options_), arrivals);
        for (const int64_t chunk : isBrief_ ? std::vector<int64_t>{7} : std::vector<int64_t>{1, 7, 130}) {
            options_.capacity = {.tokens = chunk, .sequences = isBrief_ ? 2 : 8, .outputs = chunk};
            EXPECT_TRUE(Serve(*Start(options_), arrivals).answers == alone.answers)
                << ToString(weights.activations) << ", " << ToString(weights.packing.format) << ", chunks of " << chunk;
        }
    }
}

// The CPU's logits are compared with those of `transformers` elsewhere.
TEST_P(LlmEngine, TheFastestKernelsInABatchAgreeWithTheCpuServingEachRequestAlone)
{
    std::vector<Arrival> arrivals = Arrivals(isBrief_ ? 2 : 12);
    for (Arrival &arrival : arrivals) {
        arrival.request.temperature = 0;
    }
    const Traffic expected = Serve(*Start({.model = model_.Folder(), .capacity = {32, 1}, .context = 32}), arrivals);
    options_.isBatchInvariant = false;
    options_.capacity = {.tokens = 24, .sequences = 2, .outputs = 24};
    options_.context = 64;
    const Traffic actual = Serve(*Start(options_), arrivals);
    for (size_t i = 0; i < arrivals.size(); ++i) {
        EXPECT_EQ(actual.answers[i].tokens, expected.answers[i].tokens);
        EXPECT_THAT(actual.answers[i].logits,
                    testing::Pointwise(testing::FloatNear(2e-5F), expected.answers[i].logits));
    }
}

INSTANTIATE_TEST_SUITE_P(On, LlmEngine,
                         testing::Combine(testing::Values("cpu", "cuda"), testing::ValuesIn(TinyModel::kTypes)),
                         [](const auto &each) {
                             return StrCat(std::get<0>(each.param), "_", std::get<1>(each.param));
                         });

} // namespace
} // namespace Llm
