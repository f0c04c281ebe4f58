// Prefix reuse, drafts and cancelling change no request's tokens.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "tests/core/expect.h"
#include "tests/llm/tiny_model.h"

namespace Llm {
namespace {

using namespace Mki;

class LlmServing : public testing::TestWithParam<std::tuple<const char *, std::string_view>> {
protected:
    struct Served {
        std::vector<std::vector<int64_t>> tokens;
        int64_t steps = 0;
        int64_t fed = 0;
        int64_t stepsOfSeveralTokens = 0;
    };

    void SetUp() override
    {
        const Result<Target> target = Target::Named(std::get<0>(GetParam()));
        if (!target.Ok()) {
            GTEST_SKIP() << target.GetStatus().Message();
        }
        options_.target = *target;
    }

    // Prompts start with one of a few openings. Few allowed tokens make replies repeat themselves, so drafts are tried.
    std::vector<Request> Conversations(int64_t count)
    {
        std::vector<Request> requests;
        for (int64_t number = 0; number < count; ++number) {
            Request request = RandomRequest(random_, 10 + random_() % 12, 8 + random_() % 16);
            if (const auto earlier = static_cast<int64_t>(random_() % 4); earlier < number) {
                const std::vector<int64_t> &opening = requests[number - 1 - earlier].prompt;
                std::copy_n(opening.begin(), std::min(opening.size(), request.prompt.size() - random_() % 3),
                            request.prompt.begin());
            }
            request.id = ToString(number);
            request.allowedTokens = number % 3 != 0 ? std::optional(std::vector<int64_t>{1, 2}) : std::nullopt;
            request.frequencyPenalty = number % 2 == 0 ? 0.05F : 0;
            requests.push_back(request);
        }
        return requests;
    }

    // One request arrives at every third step, and every fifth is cancelled soon after.
    static Served Serve(Engine &engine, const std::vector<Request> &requests)
    {
        Served served = {.tokens = std::vector<std::vector<int64_t>>(requests.size())};
        for (; served.steps < 3 * std::ssize(requests) || engine.Unfinished() != 0; ++served.steps) {
            if (const int64_t number = served.steps / 3; served.steps % 3 == 0 && number < std::ssize(requests)) {
                EXPECT_TRUE(Succeeds(engine.Submit(requests[number])));
                engine.Cancel(number % 5 == 2 ? ToString(number - 2) : "none");
            }
            const Request *previous = nullptr;
            const Status status = engine.Step([&](const Event &event) {
                EXPECT_NE(event.finish, Finish::FAILED);
                served.tokens[std::stoi(event.request.id)].push_back(event.token);
                served.stepsOfSeveralTokens += std::exchange(previous, &event.request) == &event.request ? 1 : 0;
            });
            if (!status.Ok() || served.steps > 10000) {
                ADD_FAILURE() << "at step " << served.steps << ": " << status.ToString();
                break;
            }
        }
        served.fed = engine.FedTokens();
        return served;
    }

    Served Serve(const std::vector<Request> &requests, bool reusesPrefixes, int64_t draft)
    {
        options_.reusesPrefixes = reusesPrefixes;
        options_.draft = draft;
        return Serve(**Engine::Create(options_), requests);
    }

    const TinyModel model_{2, std::get<1>(GetParam())};
    const bool isHybrid_ = std::get<1>(GetParam()) == "qwen3_5_text";
    const bool isBrief_ =
        std::getenv("MKI_HOST_RUNNER") != nullptr && std::get<0>(GetParam()) != std::string_view("cpu");
    // The cache is so small that requests wait for pages, and evict those that others have left.
    EngineOptions options_ = {.model = model_.Folder(),
                              .isBatchInvariant = true,
                              .capacity = {.tokens = 12, .sequences = 3},
                              .context = 48,
                              .cacheTokens = 96,
                              .pageSize = 4};
    std::mt19937 random_;
};

TEST_P(LlmServing, GivesTheSameTokensWithPrefixReuseAndDraftsAsRequestsComeAndAreCancelledAndEvicted)
{
    const std::vector<Request> requests = Conversations(isBrief_ ? 3 : 70);
    for (const TensorDType dtype : {TENSOR_DTYPE_INT8, TENSOR_DTYPE_FLOAT}) {
        options_.cacheDtype = dtype;
        const Served plain = Serve(requests, false, 0);
        const Served fast = Serve(requests, true, 3);
        for (size_t number = 0; number < requests.size(); ++number) {
            const auto [ofPlain, ofFast] = std::ranges::mismatch(plain.tokens[number], fast.tokens[number]);
            const bool isPrefix = ofPlain == plain.tokens[number].end() || ofFast == fast.tokens[number].end();
            EXPECT_TRUE(number % 5 == 0 ? isPrefix : plain.tokens[number] == fast.tokens[number])
                << "request " << number;
        }
        if (isBrief_) {
            return;
        }
        EXPECT_GE(fast.steps, 200);
        EXPECT_GT(fast.stepsOfSeveralTokens, 20);
        EXPECT_EQ(Serve(requests, true, 0).fed < plain.fed, !isHybrid_);
    }
}

TEST_P(LlmServing, FeedsOnlyWhatFollowsTheFullPagesOfAnEqualPrefix)
{
    const std::unique_ptr<Engine> engine = *Engine::Create(options_);
    const auto fedFor = [&](const std::vector<int64_t> &prompt) {
        const int64_t before = engine->FedTokens();
        return Serve(*engine, {{.id = "0", .prompt = prompt}}).fed - before;
    };
    EXPECT_EQ(fedFor({1, 2, 3, 4, 5, 6, 7, 8, 9}), 9);
    EXPECT_EQ(fedFor({1, 2, 3, 4, 5, 6, 7, 8, 9, 10}), isHybrid_ ? 10 : 2);
    EXPECT_EQ(fedFor({1, 2, 3, 4, 5, 6, 7, 8}), isHybrid_ ? 8 : 4) << "the last token is always fed";
    EXPECT_EQ(fedFor({1, 2, 3, 4, 5, 6, 7, 0, 9}), isHybrid_ ? 9 : 5);
    EXPECT_EQ(fedFor({0, 2, 3, 4, 5, 6, 7, 8, 9}), 9) << "an equal page after another prefix is no use";
}

TEST_P(LlmServing, KeepsPrefixesInMorePagesThanTheRunningRequestsCanFill)
{
    options_.context = 12;
    options_.capacity.sequences = 1;
    const std::unique_ptr<Engine> engine = *Engine::Create(options_);
    for (const int64_t token : {1, 2, 1}) {
        Serve(*engine, {{.id = "0", .prompt = std::vector<int64_t>(9, token)}});
    }
    EXPECT_EQ(engine->FedTokens(), 9 + 9 + (isHybrid_ ? 9 : 1));
}

TEST_P(LlmServing, LeavesEveryDecodingRequestATokenBesideTheDraftsOfOlderOnes)
{
    options_.draft = 8;
    options_.capacity.tokens = 4;
    const std::unique_ptr<Engine> engine = *Engine::Create(options_);
    for (const char *id : {"a", "b", "c"}) {
        ASSERT_TRUE(Succeeds(engine->Submit({.id = id, .prompt = {1}, .maxTokens = 24, .allowedTokens = {{1}}})));
    }
    for (int step = 0; step < 8; ++step) {
        std::set<std::string> served;
        ASSERT_TRUE(Succeeds(engine->Step([&](const Event &event) { served.insert(event.request.id); })));
        EXPECT_EQ(served.size(), 3) << "at step " << step;
    }
}

TEST_P(LlmServing, FreesThePagesOfACancelledOrFailedRequest)
{
    options_.context = options_.cacheTokens = 16;
    const std::unique_ptr<Engine> engine = *Engine::Create(options_);
    Request whole = RandomRequest(random_, 9, 8);
    whole.id = "a";
    ASSERT_TRUE(Succeeds(engine->Submit(whole)));
    whole.prompt[0] = (whole.prompt[0] + 1) % TinyModel::kVocabulary;
    ASSERT_TRUE(Succeeds(engine->Submit(
        {.id = "b", .prompt = whole.prompt, .maxTokens = 8, .logitBias = {{1, -INFINITY}}, .allowedTokens = {{1}}})));
    ASSERT_TRUE(Succeeds(engine->Submit({.id = "c", .prompt = {7}, .maxTokens = 16})));
    std::string seen;
    const auto step = [&] {
        return engine->Step(
            [&](const Event &event) { seen += event.finish == Finish::FAILED ? "!" : event.request.id; });
    };
    ASSERT_TRUE(Succeeds(step()));
    EXPECT_EQ(engine->Cancel("a"), 1);
    ASSERT_TRUE(Succeeds(step()));
    ASSERT_TRUE(Succeeds(step()));
    EXPECT_EQ(seen, "a!c");
}

INSTANTIATE_TEST_SUITE_P(On, LlmServing,
                         testing::Combine(testing::Values("cpu", "cuda"), testing::Values("qwen3", "qwen3_5_text")),
                         [](const auto &each) {
                             return StrCat(std::get<0>(each.param), "_", std::get<1>(each.param));
                         });

} // namespace
} // namespace Llm
