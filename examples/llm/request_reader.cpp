#include "examples/llm/request_reader.h"

#include <random>

#include "examples/llm/json_fields.h"

namespace Llm {

using namespace Mki;

namespace {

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
    Status status;
    JsonFields fields(document.Root(), status);
    if (const Json *id = fields.Find("id")) {
        if (id->GetIf<std::string>() == nullptr && id->GetIf<int64_t>() == nullptr) {
            return InvalidArgument("id needs a string or an integer");
        }
        request.id = ToString(*id);
    } else if (status.Ok()) {
        request.id.clear();
    }
    request.prompt = fields.Integers("ids");
    request.maxTokens = fields.Integer("maxTokens", 1, INT32_MAX, kDefaultMaxTokens);
    request.stop = fields.Integers("stop", config.endTokens);
    request.temperature = static_cast<float>(fields.Number("temperature", 0, 1000, 0));
    request.topK = static_cast<int32_t>(fields.Integer("topK", 0, INT32_MAX, 0));
    request.topP = static_cast<float>(fields.Number("topP", 0, 1, 1));
    request.minP = static_cast<float>(fields.Number("minP", 0, 1, 0));
    request.hasFreshSeed = request.temperature > 0 && fields.Find("seed") == nullptr;
    request.seed = fields.Integer("seed", 0, INT64_MAX, request.hasFreshSeed ? FreshSeed() : 0);
    fields.RefuseOthers();
    return status;
}

} // namespace Llm
