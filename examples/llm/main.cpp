// The command line of `mki-llm`.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <new>

#include "examples/llm/commands.h"
#include "mki/current_device.h"
#include "mki/version.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::PackWeight;

struct Arguments {
    EngineOptions engine;
    std::string dtype;
    std::string cacheDtype;
    std::string weights = "native";
    std::string device = "cpu";
    int32_t threads = 0;
};

CLI::Option *AddCount(CLI::App &command, const char *name, int64_t &count, const char *description,
                      int64_t max = ModelConfig::kMaxExtent)
{
    return command.add_option(name, count, description)->check(CLI::Range(int64_t{1}, max).description(""));
}

CLI::App &AddCommand(CLI::App &app, Arguments &arguments, const char *name, const char *description)
{
    CLI::App &command = *app.add_subcommand(name, description);
    command
        .add_option("--model", arguments.engine.model,
                    "A GGUF file, or a folder with config.json and safetensors files")
        ->required()
        ->type_name("PATH");
    command
        .add_option("--dtype", arguments.dtype,
                    "Of the activations. By default a GPU has bfloat16, and a CPU has float32 but multiplies bfloat16 "
                    "weights in bfloat16 if it can")
        ->check(CLI::IsMember({"float32", "float16", "bfloat16"}));
    command.add_option("--cache-dtype", arguments.cacheDtype, "Of the KV cache; --dtype by default")
        ->check(CLI::IsMember({"float32", "float16", "bfloat16", "int8"}));
    command.add_option("--weights", arguments.weights, "Keep the weights' dtype, or quantise them")
        ->capture_default_str()
        ->check(CLI::IsMember({"native", "int8", "int4"}));
    command.add_option("--device", arguments.device, "cpu, cuda or cuda:N")->capture_default_str();
    command.add_option("--threads", arguments.threads, "CPU threads")->check(CLI::Range(1, Target::kMaxWorkers));
    command.add_flag("--batch-invariant", arguments.engine.isBatchInvariant,
                     "Give a request the same bits in any batch and with any --chunk");
    command.add_flag("--padded", arguments.engine.isPadded,
                     "Pad each step to capacity, for one set of plans and on a GPU one graph for prompts too");
    AddCount(command, "--chunk", arguments.engine.capacity.tokens, "The most tokens of a step")->capture_default_str();
    return command;
}

// The command line has checked the name.
template <NamedEnum E> E Named(const std::string &name)
{
    return static_cast<E>(FindEnumerator(MkiEnumerators(E()), name)->value);
}

Result<EngineOptions> Resolve(const Arguments &arguments)
{
    EngineOptions options = arguments.engine;
    MKI_ASSIGN_OR_RETURN(const Device device, Device::Parse(arguments.device));
    const TensorDType usual = device.IsCpu() ? TENSOR_DTYPE_FLOAT : TENSOR_DTYPE_BF16; // tensor cores take 16 bits
    options.weights.activations = arguments.dtype.empty() ? usual : Named<TensorDType>(arguments.dtype);
#ifdef __x86_64__
    options.mayNarrowProducts = arguments.dtype.empty() && device.IsCpu() && __builtin_cpu_supports("avx512bf16");
#endif
    if (!arguments.cacheDtype.empty()) {
        options.cacheDtype = Named<TensorDType>(arguments.cacheDtype);
    }
    options.weights.packing.format = Named<PackWeight::Format>(arguments.weights);
    MKI_ASSIGN_OR_RETURN(const int32_t ofRank, ThreadsOfRank());
    const int32_t threads = arguments.threads != 0 ? arguments.threads : ofRank;
    MKI_ASSIGN_OR_RETURN(options.target, device.IsCpu() ? Target::Cpu(threads) : Target::Of(device));
    MKI_RETURN_IF_ERROR(SetCurrentDevice(device)); // or every rank would also take memory on GPU 0
    return options;
}

// Gives the number of requests that failed.
Result<int64_t> Main(int argc, char **argv)
{
    CLI::App app("Runs dense, sparse and hybrid language models on the operations of mki.", "mki-llm");
    app.set_version_flag("--version", StrCat("mki-llm ", Version()));
    app.require_subcommand(1);
    app.footer("Exit status: 0 if nothing failed, 1 if a request failed, 2 for an unusable command line or model.");
    Arguments arguments;

    CLI::App &logits = AddCommand(app, arguments, "logits", "Write the float32 logits after each token");
    std::vector<int64_t> ids;
    std::string out;
    logits.add_option("--ids", ids, "Token ids, with commas between them")->required()->delimiter(',');
    logits.add_option("--out", out, "The safetensors file to write")->required()->type_name("FILE");
    int64_t batch = 1;
    AddCount(logits, "--batch", batch, "The ids are this many sequences of one length, which run together",
             EngineOptions::kMaxSequences);
    logits.get_option("--chunk")->default_str("all");

    CLI::App &generate = AddCommand(app, arguments, "generate", "Read requests as JSON lines, and stream their tokens");
    EngineOptions &engine = arguments.engine;
    AddCount(generate, "--sequences", engine.capacity.sequences, "The most requests in a step",
             EngineOptions::kMaxSequences)
        ->capture_default_str();
    AddCount(generate, "--context", engine.context, "The most positions of a request, within the model's limit")
        ->default_str(ToString(EngineOptions::kDefaultContext));
    AddCount(generate, "--cache-tokens", engine.cacheTokens, "The size of the KV cache; --context by default");
    generate.add_option("--draft", engine.draft, "Guess up to this many tokens ahead from a request's own text")
        ->capture_default_str()
        ->check(CLI::Range(int64_t{0}, EngineOptions::kMaxDraft));
    generate.add_flag("!--no-prefix-reuse", engine.reusesPrefixes,
                      "Share no pages between requests that start alike. Hybrid models reuse nothing in any case");

    CLI::App &bench = AddCommand(app, arguments, "bench", "Time prefill and decode");
    BenchOptions timing;
    AddCount(bench, "--prompt", timing.prompt, "Tokens to prefill")->capture_default_str();
    AddCount(bench, "--generate", timing.generate, "Tokens to decode after them")->capture_default_str();
    AddCount(bench, "--batch", timing.batch, "Requests that run together", EngineOptions::kMaxSequences)
        ->capture_default_str();
    AddCount(bench, "--repeats", timing.repeats, "Timed runs, after one that warms up")->capture_default_str();
    bench.add_flag("--json", timing.json, "Print only JSON");

    Status parsed;
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success &helpOrVersion) {
        return app.exit(helpOrVersion);
    } catch (const CLI::ParseError &error) {
        parsed = InvalidArgument(error.what(), "; see --help");
    }
    // Before any failure, since a launcher may not notice a rank that exits before it has joined.
    MKI_RETURN_IF_ERROR(Communicator::IsInJob() ? JoinAsRank() : Status());
    MKI_RETURN_IF_ERROR(parsed);
    if (logits.parsed() && logits.count("--chunk") == 0) {
        engine.capacity.tokens = std::ssize(ids);
    }
    MKI_ASSIGN_OR_RETURN(const EngineOptions options, Resolve(arguments));
    try {
        if (generate.parsed()) {
            return Generate(options);
        }
        MKI_RETURN_IF_ERROR(logits.parsed() ? WriteLogits(options, ids, batch, out) : Bench(options, timing));
    } catch (const std::bad_alloc &) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "out of memory");
    }
    return 0;
}

} // namespace
} // namespace Llm

int main(int argc, char **argv)
{
    Mki::RestartWithShortSpins(argv);
    int64_t failures = 0;
    const Mki::Status status = Mki::FinishAsRank([&]() -> Mki::Status {
        MKI_ASSIGN_OR_RETURN(failures, Llm::Main(argc, argv));
        return std::fflush(stdout) == 0 ? Mki::Status() : Mki::InvalidArgument("cannot write to standard output");
    }());
    if (!status.Ok()) {
        std::fprintf(stderr, "mki-llm: %s\n", status.Message().c_str());
        return 2;
    }
    return failures == 0 ? 0 : 1;
}
