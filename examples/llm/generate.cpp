// Requests come in as JSON lines, at any time, and tokens go out as JSON lines.
#include <algorithm>
#include <cfloat>
#include <cinttypes>
#include <cstdio>

#include "examples/llm/commands.h"
#include "examples/llm/request_lines.h"
#include "examples/llm/request_reader.h"
#include "op_desc/json.h"

namespace Llm {
namespace {

using namespace Mki;

constexpr size_t kMaxUnfinished = 4096; // further input waits in its pipe

void PrintLogprobs(const Logprobs &logprobs)
{
    const auto finite = [](float logprob) { return std::max(logprob, -FLT_MAX); }; // JSON has no infinity
    std::printf(", \"logprob\": %.9g", finite(logprobs.ofToken));
    for (size_t i = 0; i < logprobs.topTokens.size(); ++i) {
        std::printf("%s{\"token\": %" PRId64 ", \"logprob\": %.9g}%s", i == 0 ? ", \"topLogprobs\": [" : ", ",
                    logprobs.topTokens[i], finite(logprobs.ofTopTokens[i]),
                    i + 1 == logprobs.topTokens.size() ? "]" : "");
    }
}

class Server {
public:
    Server(Engine &engine, const Communicator &world) : engine_(engine), lines_(world) {}

    Result<int64_t> Run()
    {
        while (lines_.IsOpen() || engine_.Unfinished() != 0) {
            if (lines_.IsOpen() && engine_.Unfinished() < kMaxUnfinished) {
                MKI_RETURN_IF_ERROR(
                    lines_.Read(engine_.Unfinished() == 0,
                                [this](std::string_view line, int64_t number) { Submit(line, number); }));
            }
            MKI_RETURN_IF_ERROR(engine_.Step([this](const Event &event) { Print(event); }));
            if (std::fflush(stdout) != 0) {
                return InvalidArgument("cannot write to standard output");
            }
        }
        return failures_;
    }

private:
    void Submit(std::string_view line, int64_t number)
    {
        Request request;
        const Result<LineKind> parsed = ReadRequest(line, engine_.GetModel().GetConfig(), request);
        if (parsed.Ok() && *parsed == LineKind::CANCEL) {
            for (size_t ended = engine_.Cancel(request.id); ended != 0; --ended) { // none, if it has just finished
                std::printf("{\"id\": %s, \"finish\": \"cancelled\"}\n", request.id.c_str());
            }
            return;
        }
        const bool hasOwnId = !request.id.empty() && request.id != kUnknownId;
        hasSeenIntegerId_ = hasSeenIntegerId_ || (hasOwnId && !request.id.starts_with('"'));
        if (request.id.empty()) {
            request.id = ToString(number);
        }
        if (const Status status = parsed.Ok() ? engine_.Submit(request) : parsed.GetStatus(); !status.Ok()) {
            // Beside the callers' own integers, a line's number could pass for another request's id.
            const bool isKnown = hasOwnId || (request.id != kUnknownId && !hasSeenIntegerId_);
            PrintFailure(isKnown ? request.id : StrCat(kUnknownId, ", \"line\": ", number), status.Message());
        }
    }

    void Print(const Event &event)
    {
        const Request &request = event.request;
        if (event.finish == Finish::FAILED) {
            PrintFailure(request.id, StrCat(request.AdjustsLogits() ? kAllForbidden : "", kNotFinite));
            return;
        }
        std::printf("{\"id\": %s, \"token\": %" PRId64, request.id.c_str(), event.token);
        if (event.isFirst && request.hasFreshSeed) {
            std::printf(", \"seed\": %" PRId64, request.seed);
        }
        if (request.logprobs) {
            PrintLogprobs(event.logprobs);
        }
        std::puts(event.finish == Finish::STOP     ? R"(, "finish": "stop"})"
                  : event.finish == Finish::LENGTH ? R"(, "finish": "length"})"
                                                   : "}");
    }

    void PrintFailure(const std::string &id, std::string_view message)
    {
        ++failures_;
        std::printf("{\"id\": %s, \"error\": %s}\n", id.c_str(), ToString(Json(message)).c_str());
    }

    Engine &engine_;
    RequestLines lines_;
    int64_t failures_ = 0;
    bool hasSeenIntegerId_ = false;
};

} // namespace

Result<int64_t> Generate(const EngineOptions &options)
{
    const Communicator &world = Communicator::JoinedWorld();
    MKI_RETURN_IF_ERROR(world.Verify("the command generate"));
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Create(options));
    return Server(*engine, world).Run();
}

} // namespace Llm
