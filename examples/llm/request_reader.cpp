#include "examples/llm/request_reader.h"

#include <array>
#include <random>

#include "op_desc/json_cursor.h"

namespace Llm {

using namespace Mki;

namespace {

constexpr auto kRequestKeys =
    std::to_array<std::string_view>({"id", "ids", "maxTokens", "stop", "temperature", "topK", "topP", "minP", "seed"});

// Below 2^53, so that a reader that takes JSON's numbers for doubles can send it back.
int64_t FreshSeed()
{
    static std::random_device source;
    return std::uniform_int_distribution<int64_t>(0, (int64_t{1} << 53) - 1)(source);
}

} // namespace

Status ReadRequest(std::string_view line, const ModelConfig &config, Request &request)
{
    constexpr int64_t kDefaultMaxTokens = 64;
    request.id = kUnknownId;
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(line, "request"));
    const JsonCursor root(document);
    if (const std::optional<JsonCursor> id = root.FindValue("id")) {
        if (id->Get().GetIf<std::string>() == nullptr && id->Get().GetIf<int64_t>() == nullptr) {
            return id->Needs("a string or an integer");
        }
        request.id = ToString(id->Get());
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
    return {};
}

} // namespace Llm
