// What a call costs apart from its arithmetic. `mki bench` times the arithmetic, on the case files beside this one.
#include <benchmark/benchmark.h>

#include <vector>

#include "asdops/context.h"
#include "asdops/params/params.h"

namespace {

using namespace Mki;
using AsdOps::OpParam::Elewise;

constexpr int64_t kColumns = 5;
constexpr int64_t kShapes = 8;
constexpr int64_t kElements = kShapes * kColumns;

// Few enough plans that cycling through the shapes misses every time, and so also pays for an eviction.
constexpr size_t kFewPlans = 2;

struct Call {
    const char *opName;
    Any param;
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
};

std::vector<float> a(kElements, 1);
std::vector<float> b(kElements, 2);
std::vector<float> y(kElements);
std::vector<int64_t> indices(kShapes);

Call Multiply(int64_t rows)
{
    const Dims dims = {rows, kColumns};
    return {"ElewiseOperation", Elewise{Elewise::ELEWISE_MUL}, {ViewOf(a, dims), ViewOf(b, dims)}, {ViewOf(y, dims)}};
}

Call Gather(int64_t rows)
{
    return {"GatherOperation",
            AsdOps::OpParam::Gather(),
            {ViewOf(a, {kShapes, kColumns}), ViewOf(indices, {rows})},
            {ViewOf(y, {rows, kColumns})}};
}

void CallByName(benchmark::State &state, Call (*make)(int64_t rows), size_t maxPlans)
{
    std::vector<Call> calls;
    for (int64_t rows = 1; rows <= kShapes; ++rows) {
        calls.push_back(make(rows));
    }
    Context context({.maxPlans = maxPlans});
    size_t next = 0;
    for ([[maybe_unused]] const auto iteration : state) {
        const Call &call = calls[next++ % kShapes];
        if (const Status status = context.Run(call.opName, call.param, call.inputs, call.outputs); !status.Ok()) {
            state.SkipWithError(status.ToString());
            break;
        }
    }
    state.counters["missed"] = {static_cast<double>(context.GetPlanCacheStats().misses),
                                benchmark::Counter::kAvgIterations};
}

BENCHMARK_CAPTURE(CallByName, MultiplyCached, Multiply, ContextOptions().maxPlans);
BENCHMARK_CAPTURE(CallByName, MultiplyMissed, Multiply, kFewPlans);
BENCHMARK_CAPTURE(CallByName, GatherCached, Gather, ContextOptions().maxPlans);
BENCHMARK_CAPTURE(CallByName, GatherMissed, Gather, kFewPlans);

} // namespace
