#include "examples/llm/request_reader.h"

#include "examples/llm/json_fields.h"

namespace Llm {

using namespace Mki;

Status ReadRequest(std::string_view line, int64_t lineNumber, const ModelConfig &config, Request &request)
{
    constexpr int64_t kDefaultMaxTokens = 64;
    request.id = ToString(lineNumber);
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(line, "request"));
    Status status;
    JsonFields fields(document.Root(), status);
    if (const Json *id = fields.Find("id")) {
        if (id->GetIf<std::string>() == nullptr && id->GetIf<int64_t>() == nullptr) {
            return InvalidArgument("id needs a string or an integer");
        }
        request.id = ToString(*id);
    }
    request.prompt = fields.Integers("ids");
    request.maxTokens = fields.Integer("maxTokens", 1, INT32_MAX, kDefaultMaxTokens);
    request.stop = fields.Integers("stop", config.endTokens);
    request.temperature = static_cast<float>(fields.Number("temperature", 0, 1000, 0));
    request.topK = static_cast<int32_t>(fields.Integer("topK", 0, INT32_MAX, 0));
    request.topP = static_cast<float>(fields.Number("topP", 0, 1, 1));
    request.minP = static_cast<float>(fields.Number("minP", 0, 1, 0));
    request.seed = fields.Integer("seed", 0, INT64_MAX, 0);
    fields.RefuseOthers();
    return status;
}

} // namespace Llm
