// The commands that make their own requests.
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

// Runs steps until `isDone`, and gives the seconds that they took.
Result<double> StepUntil(Engine &engine, FunctionRef<bool()> isDone, FunctionRef<void(const Event &)> see)
{
    const Clock::time_point start = Clock::now();
    bool hasFailed = false;
    while (!hasFailed && !isDone()) {
        MKI_RETURN_IF_ERROR(engine.Step([&](const Event &event) {
            hasFailed = hasFailed || event.finish == Finish::FAILED;
            see(event);
        }));
    }
    if (hasFailed) {
        return InvalidArgument(kNotFinite);
    }
    return std::chrono::duration<double>(Clock::now() - start).count();
}

Status Drain(Engine &engine)
{
    return StepUntil(engine, [&] { return engine.Unfinished() == 0; }, [](const Event &) {}).GetStatus();
}

// Gives the seconds until every request has its first token, and those of the next `generate` steps.
Result<std::pair<double, double>> TimeBatch(Engine &engine, Request request, const BenchOptions &bench)
{
    for (int64_t number = 1; number <= bench.batch; ++number) {
        request.id = number == bench.batch ? "last" : "";
        MKI_RETURN_IF_ERROR(engine.Submit(request));
    }
    int64_t ofLast = 0; // prompts are read in their order
    const auto count = [&](const Event &event) { ofLast += event.request.id.empty() ? 0 : 1; };
    MKI_ASSIGN_OR_RETURN(const double prefill, StepUntil(engine, [&] { return ofLast > 0; }, count));
    MKI_ASSIGN_OR_RETURN(const double decode, StepUntil(engine, [&] { return ofLast > bench.generate; }, count));
    MKI_RETURN_IF_ERROR(Drain(engine));
    return std::pair(prefill, decode);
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

Status WriteLogits(EngineOptions options, const std::vector<int64_t> &ids, int64_t batch,
                   const std::filesystem::path &out)
{
    if (std::ssize(ids) % batch != 0) {
        return InvalidArgument("--batch ", batch, " cannot share ", ids.size(), " ids evenly");
    }
    const Communicator &world = Communicator::JoinedWorld();
    MKI_RETURN_IF_ERROR(world.Verify(StrCat("the logits of ", batch, " sequences in ", ToString(std::span(ids)))));
    if (world.Rank() == 0) {
        MKI_RETURN_IF_ERROR(CheckReplaceable(out, "a file of logits", [&out](std::string_view) {
            const auto tensors = ListSafetensors(out);
            return tensors.Ok() && tensors->size() == 1 && tensors->contains("logits");
        }));
    }
    const int64_t length = options.context = std::ssize(ids) / batch;
    options.cacheTokens = batch * CacheShape{.pageSize = options.pageSize}.PagesFor(length) * options.pageSize;
    options.capacity = {.tokens = options.capacity.tokens, .sequences = batch, .outputs = options.capacity.tokens};
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Create(options));
    const ModelConfig &config = engine->GetModel().GetConfig();
    // Ids past the model's last position are refused, and need no room.
    const size_t count = std::min(length, config.positions) * config.vocabulary;
    MKI_RETURN_IF_ERROR(CheckHostMemory(static_cast<double>(batch * count * sizeof(float))).At("the logits"));
    std::vector<float> logits(batch * count);
    for (int64_t i = 0; i < batch; ++i) {
        MKI_RETURN_IF_ERROR(engine->Submit({.prompt = {ids.begin() + i * length, ids.begin() + (i + 1) * length},
                                            .logits = std::span(logits).subspan(i * count, count)}));
    }
    MKI_RETURN_IF_ERROR(Drain(*engine));
    const NamedTensor named = {"logits", ViewOf(logits, {std::ssize(ids), config.vocabulary})};
    return world.Rank() == 0 ? WriteSafetensors(out, {&named, 1}) : Status();
}

Status Bench(EngineOptions options, const BenchOptions &bench)
{
    const Communicator &world = Communicator::JoinedWorld();
    MKI_RETURN_IF_ERROR(
        world.Verify(StrCat(bench.repeats, " runs of ", bench.batch, " times ", bench.prompt, " + ", bench.generate)));
    options.reusesPrefixes = false; // every run has the same prompt
    options.capacity.sequences = bench.batch;
    options.capacity.tokens = std::max(options.capacity.tokens, 2 * bench.batch - 1);
    // The first request decodes while the others are read, and must not finish before the timed steps do.
    const int64_t forPrompts = options.capacity.tokens - bench.batch + 1;
    const int64_t lead = ((bench.batch - 1) * bench.prompt + forPrompts - 1) / forPrompts;
    options.context = bench.prompt + lead + bench.generate;
    options.cacheTokens =
        bench.batch * CacheShape{.pageSize = options.pageSize}.PagesFor(options.context) * options.pageSize;
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Create(options));
    const Model &model = engine->GetModel();

    // The first token comes with the prompt.
    Request request = {.prompt = std::vector<int64_t>(bench.prompt), .maxTokens = 1 + lead + bench.generate};
    std::mt19937_64 random;
    std::ranges::generate(request.prompt, [&] { return random() % model.GetConfig().vocabulary; });
    std::vector<double> prefill;
    std::vector<double> decode;
    for (int64_t repeat = 0; repeat <= bench.repeats; ++repeat) {
        MKI_ASSIGN_OR_RETURN(const auto seconds, TimeBatch(*engine, request, bench));
        if (repeat != 0) { // the first warms up
            prefill.push_back(static_cast<double>(bench.batch * bench.prompt) / seconds.first);
            decode.push_back(static_cast<double>(bench.batch * bench.generate) / seconds.second);
        }
    }

    const int64_t peakBytes = PeakResidentBytes();
    const size_t weightBytes = model.GetWeights().arena.Bytes();
    if (bench.json) {
        const Json report = Json::Object{{"prefillTokensPerSecond", Median(prefill)},
                                         {"decodeTokensPerSecond", Median(decode)},
                                         {"weightBytes", weightBytes},
                                         {"stepBytes", model.GetWeights().StepBytes(model.GetConfig())},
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
