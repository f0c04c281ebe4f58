// What a program costs apart from its kernels, on a chain of 100 additions of five elements. The counter `node` is the
// time of one.
#include <benchmark/benchmark.h>

#include <vector>

#include "asdops/program_ops.h"

namespace {

using namespace Mki;

constexpr int64_t kNodes = 100;
constexpr int64_t kColumns = 5;
constexpr int64_t kMaxTokens = 2;
constexpr int64_t kElements = kMaxTokens * kColumns;

Program Chain()
{
    Program program("chain", {.max = kMaxTokens});
    const Value step = program.Input("step", TENSOR_DTYPE_FLOAT, {kTokens, kColumns});
    Value sum = step;
    for (int64_t node = 0; node < kNodes; ++node) {
        sum = Ops::Add(sum, step);
    }
    program.Output("sum", sum);
    return program;
}

template <class Run> void Measure(benchmark::State &state, const Run &run)
{
    for ([[maybe_unused]] const auto iteration : state) {
        if (const Status status = run(); !status.Ok()) {
            state.SkipWithError(status.ToString());
            break;
        }
    }
    state.counters["node"] = {kNodes, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

// The kernel's own function, with no checks and nothing to bind.
void KernelsAlone(benchmark::State &state)
{
    const ProgramExplanation::Node node = Chain().Explain({.fuse = false}, 1)->nodes[0];
    std::vector<float> step(kColumns);
    std::vector<float> sum(kColumns);
    LaunchParam call = node.call;
    call.GetInTensor(0).data = call.GetInTensor(1).data = step.data();
    call.GetOutTensor(0).data = sum.data();
    const std::unique_ptr<Kernel> kernel = *node.operation->Plan(call);
    const RunInfo run;
    Measure(state, [&] {
        for (int64_t i = 0; i < kNodes; ++i) {
            MKI_RETURN_IF_ERROR(kernel->GetRow().cpu({call, kernel->GetKernelInfo(), run}));
        }
        return Status();
    });
}

// Every run has new pointers, and with `counts` of 2 also a new token count.
void Replay(benchmark::State &state, int64_t counts)
{
    CompiledProgram compiled = *Chain().Compile({.fuse = false});
    std::vector<float> memory[2] = {std::vector<float>(kElements), std::vector<float>(kElements)};
    int64_t turn = 0;
    Measure(state, [&] {
        const Dims dims = {1 + ++turn % counts, kColumns};
        return compiled.Run({{"step", ViewOf(memory[turn % 2], dims)}, {"sum", ViewOf(memory[1 - turn % 2], dims)}});
    });
    state.counters["arenaBytes"] = static_cast<double>(compiled.GetArenaBytes());
}

BENCHMARK(KernelsAlone);
BENCHMARK_CAPTURE(Replay, NewPointers, 1);
BENCHMARK_CAPTURE(Replay, NewTokenCount, kMaxTokens);

} // namespace
