#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace Llm {

struct Request {
    static constexpr int64_t kMaxBiases = 1024;
    static constexpr int64_t kMaxLogprobs = 20;

    std::string id = {}; ///< The caller's own.
    std::vector<int64_t> prompt = {};
    int64_t maxTokens = 1;
    std::vector<int64_t> stop = {}; ///< Tokens that end it early.
    float temperature = 0;
    int32_t topK = 0;
    float topP = 1;
    float minP = 0;
    int64_t seed = 0;
    bool hasFreshSeed = false; ///< The caller gave none, and is told the one that was drawn.
    float repetitionPenalty = 1;
    float frequencyPenalty = 0;
    float presencePenalty = 0;
    std::vector<std::pair<int64_t, float>> logitBias = {};
    std::optional<std::vector<int64_t>> allowedTokens = {};
    /// Asks for each token's log-probability, and for that many of the likeliest tokens with theirs.
    std::optional<int64_t> logprobs = {};
    /// Receives the logits of as many of the last positions as it has room for.
    std::span<float> logits = {};

    /// The last token that is drawn is never fed.
    int64_t Positions() const { return std::ssize(prompt) + maxTokens - 1; }
    bool HasPenalties() const { return repetitionPenalty != 1 || frequencyPenalty != 0 || presencePenalty != 0; }
    bool AdjustsLogits() const { return HasPenalties() || !logitBias.empty() || allowedTokens; }
};

enum class Finish : uint8_t { NOT_YET, STOP, LENGTH, FAILED };

/// Those of the model's own distribution, before any setting of the request.
struct Logprobs {
    float ofToken = 0;
    std::span<const int64_t> topTokens = {};
    std::span<const float> ofTopTokens = {};
};

/// A request's next token. It has `FAILED`, and no token, if no logit is usable.
struct Event {
    const Request &request;
    int64_t token = 0;
    Finish finish = Finish::NOT_YET;
    bool isFirst = false;
    Logprobs logprobs = {};
};

} // namespace Llm
