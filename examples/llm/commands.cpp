// The commands that run one request at a time.
#include "examples/llm/commands.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <random>

#include "mki/host_memory.h"
#include "op_desc/json.h"
#include "op_desc/tensor_file.h"

namespace Llm {
namespace {

using namespace Mki;
using Clock = std::chrono::steady_clock;

// Gives the seconds until the first token, and from then until the last.
Result<std::pair<double, double>> Serve(Engine &engine, const Request &request)
{
    const Clock::time_point start = Clock::now();
    std::optional<Clock::time_point> first;
    bool hasFailed = false;
    MKI_RETURN_IF_ERROR(engine.Submit(request));
    while (engine.Unfinished() != 0) {
        MKI_RETURN_IF_ERROR(engine.Step([&](const Event &event) {
            first = first.value_or(Clock::now());
            hasFailed = event.finish == Finish::FAILED;
        }));
    }
    if (hasFailed) {
        return InvalidArgument(kNotFinite);
    }
    using Seconds = std::chrono::duration<double>;
    return std::pair(Seconds(*first - start).count(), Seconds(Clock::now() - *first).count());
}

double Median(std::vector<double> values)
{
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// getrusage would count what the parent held before it started this program.
int64_t PeakResidentBytes()
{
    std::ifstream status("/proc/self/status");
    int64_t kibibytes = 0;
    for (std::string word; status >> word;) {
        if (word == "VmHWM:") {
            status >> kibibytes;
        }
    }
    return kibibytes * 1024;
}

} // namespace

Status WriteLogits(EngineOptions options, const std::vector<int64_t> &ids, const std::filesystem::path &out)
{
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    MKI_RETURN_IF_ERROR(world->Verify("the logits of " + ToString(std::span(ids))));
    options.context = std::ssize(ids);
    options.capacity = {.tokens = options.capacity.tokens, .sequences = 1, .outputs = options.capacity.tokens};
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Create(options));
    const ModelConfig &config = engine->GetModel().GetConfig();
    // Ids past the model's last position are refused, and need no room.
    const int64_t count = std::min(options.context, config.positions) * config.vocabulary;
    MKI_RETURN_IF_ERROR(CheckHostMemory(static_cast<double>(count * sizeof(float))).At("the logits"));
    std::vector<float> logits(count);
    MKI_RETURN_IF_ERROR(Serve(*engine, {.prompt = ids, .logits = logits}).GetStatus());
    const NamedTensor named = {"logits", ViewOf(logits, {std::ssize(ids), config.vocabulary})};
    return world->Rank() == 0 ? WriteSafetensors(out, {&named, 1}) : Status();
}

Status Bench(EngineOptions options, const BenchOptions &bench)
{
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    MKI_RETURN_IF_ERROR(world->Verify(StrCat(bench.repeats, " runs of ", bench.prompt, " + ", bench.generate)));
    options.context = bench.prompt + bench.generate;
    options.capacity.sequences = 1;
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Create(options));
    const Model &model = engine->GetModel();

    // The first token comes with the prompt.
    Request request = {.prompt = std::vector<int64_t>(bench.prompt), .maxTokens = 1 + bench.generate};
    std::mt19937_64 random;
    std::ranges::generate(request.prompt, [&] { return random() % model.GetConfig().vocabulary; });
    std::vector<double> prefill;
    std::vector<double> decode;
    for (int64_t repeat = 0; repeat <= bench.repeats; ++repeat) {
        MKI_ASSIGN_OR_RETURN(const auto seconds, Serve(*engine, request));
        if (repeat != 0) { // the first warms up
            prefill.push_back(static_cast<double>(bench.prompt) / seconds.first);
            decode.push_back(static_cast<double>(bench.generate) / seconds.second);
        }
    }

    const int64_t peakBytes = PeakResidentBytes();
    const size_t weightBytes = model.GetWeights().arena.Bytes();
    if (bench.json) {
        const Json report = Json::Object{{"prefillTokensPerSecond", Median(prefill)},
                                         {"decodeTokensPerSecond", Median(decode)},
                                         {"weightBytes", weightBytes},
                                         {"cacheBytes", model.CacheBytes()},
                                         {"peakResidentBytes", peakBytes}};
        std::puts(ToString(report).c_str());
    } else {
        std::printf("prefill %.1f tokens/s\ndecode  %.1f tokens/s\nmemory  %.0f MB at most, for %.0f MB of weights\n",
                    Median(prefill), Median(decode), static_cast<double>(peakBytes) / 1e6,
                    static_cast<double>(weightBytes) / 1e6);
    }
    return {};
}

} // namespace Llm
