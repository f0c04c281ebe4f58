// Requests come in as JSON lines, at any time, and tokens go out as JSON lines.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <thread>

#include "examples/llm/commands.h"
#include "examples/llm/request_reader.h"
#include "op_desc/json.h"

namespace Llm {
namespace {

using namespace Mki;

constexpr size_t kMaxUnfinished = 4096; // further input waits in its pipe

class Server {
public:
    Server(Engine &engine, const Communicator &world) : engine_(engine), world_(world) {}

    Result<int64_t> Run()
    {
        while (isInputOpen_ || engine_.Unfinished() != 0) {
            if (isInputOpen_ && engine_.Unfinished() < kMaxUnfinished) {
                MKI_RETURN_IF_ERROR(Read(engine_.Unfinished() == 0));
            }
            MKI_RETURN_IF_ERROR(engine_.Step([this](const Event &event) { Print(event); }));
            if (std::fflush(stdout) != 0) {
                return InvalidArgument("cannot write to standard output");
            }
        }
        return failures_;
    }

private:
    // Nothing if no input has come, and an empty text at its end.
    Result<std::optional<std::string>> Poll(bool mayWait)
    {
        pollfd input = {.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
        if (world_.Rank() != 0 || poll(&input, 1, mayWait ? -1 : 0) <= 0) {
            return std::optional<std::string>();
        }
        const ssize_t count = read(STDIN_FILENO, block_.data(), block_.size());
        if (count < 0) {
            return InvalidArgument("cannot read standard input: ", std::generic_category().message(errno));
        }
        return std::optional(std::string(block_.data(), count));
    }

    Status Read(bool isIdle)
    {
        const bool isAlone = world_.Size() == 1;
        MKI_ASSIGN_OR_RETURN(const std::optional<std::string> own, Poll(isIdle && isAlone));
        MKI_ASSIGN_OR_RETURN(const std::optional<std::string> input, ShareInput(world_, own));
        if (!input) {
            if (isIdle && !isAlone) { // all doze together, since a rank that waited inside MPI would spin
                std::this_thread::sleep_for(std::chrono::milliseconds(5));
            }
            return {};
        }
        isInputOpen_ = !input->empty();
        for (const char character : isInputOpen_ ? std::string_view(*input) : "\n") {
            if (character == '\n') {
                EndLine();
            } else if (line_.size() <= kMaxJsonBytes) { // one more is enough to have it refused
                line_ += character;
            }
        }
        return {};
    }

    void EndLine()
    {
        ++lineNumber_;
        if (line_.find_first_not_of(" \t\r") != std::string::npos) {
            Request request;
            const Status parsed = ReadRequest(line_, lineNumber_, engine_.GetModel().GetConfig(), request);
            if (const Status status = parsed.Ok() ? engine_.Submit(request) : parsed; !status.Ok()) {
                PrintFailure(request, status.Message());
            }
        }
        line_.clear();
    }

    void Print(const Event &event)
    {
        if (event.finish == Finish::FAILED) {
            PrintFailure(event.request, kNotFinite);
            return;
        }
        const char *finish = event.finish == Finish::STOP     ? R"(, "finish": "stop")"
                             : event.finish == Finish::LENGTH ? R"(, "finish": "length")"
                                                              : "";
        std::printf("{\"id\": %s, \"token\": %" PRId64 "%s}\n", event.request.id.c_str(), event.token, finish);
    }

    void PrintFailure(const Request &request, std::string_view message)
    {
        ++failures_;
        std::printf("{\"id\": %s, \"error\": %s}\n", request.id.c_str(), ToString(Json(message)).c_str());
    }

    Engine &engine_;
    const Communicator &world_;
    std::array<char, size_t{1} << 16> block_ = {};
    std::string line_;
    int64_t lineNumber_ = 0;
    int64_t failures_ = 0;
    bool isInputOpen_ = true;
};

} // namespace

Result<int64_t> Generate(const EngineOptions &options)
{
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    MKI_RETURN_IF_ERROR(world->Verify("the command generate"));
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Create(options));
    return Server(*engine, *world).Run();
}

} // namespace Llm
