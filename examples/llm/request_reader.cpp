#include "examples/llm/request_reader.h"

#include <array>
#include <charconv>
#include <cmath>
#include <random>

#include "op_desc/json_cursor.h"

namespace Llm {

using namespace Mki;

namespace {

constexpr auto kRequestKeys = std::to_array<std::string_view>(
    {"id", "ids", "maxTokens", "stop", "temperature", "topK", "topP", "minP", "seed", "repetitionPenalty",
     "frequencyPenalty", "presencePenalty", "logitBias", "allowedTokens", "logprobs"});
constexpr auto kCancelKeys = std::to_array<std::string_view>({"cancel"});

// Below 2^53, so that a reader that takes JSON's numbers for doubles can send it back.
int64_t FreshSeed()
{
    static std::random_device source;
    return std::uniform_int_distribution<int64_t>(0, (int64_t{1} << 53) - 1)(source);
}

Result<std::string> ReadId(const JsonCursor &id)
{
    if (id.Get().GetIf<std::string>() == nullptr && id.Get().GetIf<int64_t>() == nullptr) {
        return id.Needs("a string or an integer");
    }
    return ToString(id.Get());
}

Status ReadBiases(const JsonCursor &biases, Request &request)
{
    const auto *members = biases.Get().GetIf<Json::Object>();
    if (members == nullptr) {
        return biases.Needs(R"(an object of token ids and biases, such as {"42": -5})");
    }
    for (const auto &member : *members) {
        const std::string &key = member.key;
        int64_t token = 0;
        if (const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
            error != std::errc() || end != key.data() + key.size()) {
            return biases.Refuse("the key ", ToString(Json(key)), " is no token id");
        }
        MKI_ASSIGN_OR_RETURN(const Scalar bias, biases.Child(member.value).ReadNumber());
        request.logitBias.emplace_back(
            token, std::visit([](auto number) { return static_cast<float>(number); }, bias.Value()));
    }
    return {};
}

Status ReadAdjustments(const JsonCursor &root, Request &request)
{
    constexpr double kLargest = 1e6;
    MKI_ASSIGN_OR_RETURN(request.repetitionPenalty, root.Number("repetitionPenalty", 1 / kLargest, kLargest, 1));
    MKI_ASSIGN_OR_RETURN(request.frequencyPenalty, root.Number("frequencyPenalty", -kLargest, kLargest, 0));
    MKI_ASSIGN_OR_RETURN(request.presencePenalty, root.Number("presencePenalty", -kLargest, kLargest, 0));
    if (const std::optional<JsonCursor> allowed = root.FindValue("allowedTokens")) {
        MKI_ASSIGN_OR_RETURN(const Dims tokens, allowed->ReadIntegers());
        request.allowedTokens.emplace(tokens.begin(), tokens.end());
    }
    if (const std::optional<JsonCursor> logprobs = root.FindValue("logprobs")) {
        if (const bool *flag = logprobs->Get().GetIf<bool>()) {
            request.logprobs = *flag ? std::optional<int64_t>(0) : std::nullopt;
        } else {
            MKI_ASSIGN_OR_RETURN(request.logprobs, logprobs->ReadInteger(0, Request::kMaxLogprobs));
        }
    }
    const std::optional<JsonCursor> biases = root.FindValue("logitBias");
    return biases ? ReadBiases(*biases, request) : Status();
}

Status CheckTokens(std::string_view name, std::span<const int64_t> tokens, int64_t vocabulary)
{
    for (size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i] < 0 || tokens[i] >= vocabulary) {
            return Fail(ErrorCode::OUT_OF_RANGE, name, "[", i, "] is ", tokens[i], ", outside 0..", vocabulary - 1);
        }
    }
    return {};
}

} // namespace

Status CheckRequest(const Request &request, int64_t vocabulary)
{
    if (request.prompt.empty() || request.maxTokens < 1) {
        return InvalidArgument("a request needs at least one token to read and one to generate");
    }
    if (std::ssize(request.logitBias) > Request::kMaxBiases) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "logitBias has ", request.logitBias.size(),
                    " tokens, past the limit of ", Request::kMaxBiases);
    }
    for (const auto &[token, bias] : request.logitBias) {
        if (token < 0 || token >= vocabulary) {
            return Fail(ErrorCode::OUT_OF_RANGE, "logitBias has the token ", token, ", outside 0..", vocabulary - 1);
        }
        if (!(bias < INFINITY)) {
            return InvalidArgument("the logitBias of token ", token, " is ", bias, ", needs a finite number or -inf");
        }
    }
    if (request.allowedTokens) {
        MKI_RETURN_IF_ERROR(request.allowedTokens->empty()
                                ? InvalidArgument("allowedTokens is empty, which forbids every token")
                                : CheckTokens("allowedTokens", *request.allowedTokens, vocabulary));
    }
    return CheckTokens("ids", request.prompt, vocabulary);
}

Result<LineKind> ReadRequest(std::string_view line, const ModelConfig &config, Request &request)
{
    constexpr int64_t kDefaultMaxTokens = 64;
    request.id = kUnknownId;
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(line, "request"));
    const JsonCursor root(document);
    if (const std::optional<JsonCursor> cancelled = root.Find("cancel")) {
        MKI_RETURN_IF_ERROR(root.CheckKeys(kCancelKeys));
        MKI_ASSIGN_OR_RETURN(request.id, ReadId(*cancelled));
        return LineKind::CANCEL;
    }
    if (const std::optional<JsonCursor> id = root.FindValue("id")) {
        MKI_ASSIGN_OR_RETURN(request.id, ReadId(*id));
    } else if (root.Get().GetIf<Json::Object>() != nullptr) {
        request.id.clear();
    }
    MKI_RETURN_IF_ERROR(root.CheckKeys(kRequestKeys));
    MKI_ASSIGN_OR_RETURN(const Dims prompt, root.Integers("ids"));
    MKI_ASSIGN_OR_RETURN(const Dims stop,
                         root.Integers("stop", Dims(config.endTokens.begin(), config.endTokens.end())));
    request.prompt.assign(prompt.begin(), prompt.end());
    request.stop.assign(stop.begin(), stop.end());
    MKI_ASSIGN_OR_RETURN(request.maxTokens, root.Integer("maxTokens", 1, INT32_MAX, kDefaultMaxTokens));
    MKI_ASSIGN_OR_RETURN(request.temperature, root.Number("temperature", 0, 1000, 0));
    MKI_ASSIGN_OR_RETURN(request.topK, root.Integer("topK", 0, INT32_MAX, 0));
    MKI_ASSIGN_OR_RETURN(request.topP, root.Number("topP", 0, 1, 1));
    MKI_ASSIGN_OR_RETURN(request.minP, root.Number("minP", 0, 1, 0));
    request.hasFreshSeed = request.temperature > 0 && !root.FindValue("seed");
    MKI_ASSIGN_OR_RETURN(request.seed, root.Integer("seed", 0, INT64_MAX, request.hasFreshSeed ? FreshSeed() : 0));
    MKI_RETURN_IF_ERROR(ReadAdjustments(root, request));
    return LineKind::REQUEST;
}

} // namespace Llm
