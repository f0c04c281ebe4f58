// Eight threads share the registry and plans. `./dev test --sanitize` runs this under ThreadSanitizer, which misreads
// OpenMP, so every call has an executor. That build has only the operations that are called here.
#include <atomic>
#include <latch>
#include <numeric>
#include <thread>
#include <vector>

#include "asdops/context.h"
#include "asdops/params/gather.h"
#include "asdops/params/mat_mul.h"
#include "asdops/params/reduce.h"
#include "asdops/params/softmax.h"
#include "asdops/plugin.h"
#include "tests/core/expect.h"
#include "tests/core/scale_operation.h"
#include "tests/tuning/own_folder.h"

namespace Mki {
namespace {

using namespace AsdOps::OpParam;
using Floats = std::vector<float>;

constexpr int32_t kThreads = 8;
constexpr int32_t kWorkers = 3;
constexpr int64_t kSide = 256;
constexpr int64_t kFewRows = 32;
constexpr int64_t kLong = 1 << 17;

void OnThreads(int64_t count, FunctionRef<void(int64_t)> work)
{
    std::latch start(count);
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int64_t number = 0; number < count; ++number) {
        threads.emplace_back([&, number] {
            start.arrive_and_wait();
            work(number);
        });
    }
}

struct ThreadPerTask : Executor {
    void ParallelFor(int64_t tasks, TaskFunction run) override
    {
        ++uses;
        OnThreads(tasks, run);
    }

    int64_t uses = 0;
};

Floats Table(int64_t rows, int64_t columns, int64_t (*value)(int64_t row, int64_t column))
{
    Floats table(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i) {
        table[i] = static_cast<float>(value(i / columns, i % columns));
    }
    return table;
}

struct Job {
    const char *opName;
    Any param;
    std::vector<Tensor> inputs;
    Dims dims;
    Floats expected;

    LaunchParam Into(Floats &y) const
    {
        y.assign(expected.size(), -1);
        LaunchParam launch;
        launch.SetTarget(Target::Cpu(kWorkers));
        launch.SetParam(param);
        launch.GetInTensors().assign(inputs.begin(), inputs.end());
        launch.AddOutTensor(ViewOf(y, dims));
        return launch;
    }

    std::unique_ptr<Kernel> Plan() const
    {
        Floats y;
        return *AutoGen::GetOpByName(opName)->Plan(Into(y));
    }
};

class Threads : public OwnFolder {
protected:
    Threads() { std::iota(reversed_.rbegin(), reversed_.rend(), 0); }

    // By name, or with the plans that are given.
    void RunJobs(std::span<const std::unique_ptr<Kernel>> plans = {}) const
    {
        ThreadPerTask executor;
        Context context({.executor = &executor});
        Floats y;
        for (size_t i = 0; i < jobs_.size(); ++i) {
            const LaunchParam launch = jobs_[i].Into(y);
            EXPECT_TRUE(
                Succeeds(plans.empty() ? context.Run(jobs_[i].opName, launch) : context.Run(*plans[i], launch)));
            EXPECT_TRUE(y == jobs_[i].expected) << jobs_[i].opName;
            EXPECT_GT(std::exchange(executor.uses, 0), 0) << jobs_[i].opName << " stayed on one thread";
        }
    }

    void ChangeWhatIsShared() const
    {
        EXPECT_TRUE(Succeeds(StartTracing(folder_ / "trace.json")));
        EXPECT_TRUE(Succeeds(StartRecording({.folder = folder_})));
        EXPECT_TRUE(Succeeds(WriteTuning(folder_ / "tuning", {})));
        EXPECT_TRUE(Succeeds(LoadTuning(folder_ / "tuning")));
        EXPECT_TRUE(Succeeds(RegisterPlugin({.operations = {ScaleOperation()}})));
        RunJobs();
        ClearTuning();
        StopRecording();
        StopTracing();
    }

    Floats ramp_ = Table(kSide, kSide, [](int64_t row, int64_t column) { return row + column; });
    Floats twice_ = Table(kSide, kSide, [](int64_t row, int64_t column) { return int64_t{row == column ? 2 : 0}; });
    Floats ones_ = Floats(kLong, 1);
    std::vector<int64_t> reversed_ = std::vector<int64_t>(kSide);
    // The one long row of Softmax and of Reduce is shared out through the scratch, and MatMul packs into it.
    std::vector<Job> jobs_ = {
        {"Gather",
         Gather(),
         {ViewOf(ramp_, {kSide, kSide}), ViewOf(reversed_, {kSide})},
         {kSide, kSide},
         Table(kSide, kSide, [](int64_t row, int64_t column) { return kSide - 1 - row + column; })},
        {"Softmax", Softmax(), {ViewOf(ones_, {kLong})}, {kLong}, Floats(kLong, 1.0F / kLong)},
        {"Reduce", Reduce{Reduce::REDUCE_SUM}, {ViewOf(ones_, {kLong})}, {}, {kLong}},
        {"MatMul",
         MatMul(),
         {ViewOf(ramp_, {kFewRows, kSide}), ViewOf(twice_, {kSide, kSide})},
         {kFewRows, kSide},
         Table(kFewRows, kSide, [](int64_t row, int64_t column) { return 2 * (row + column); })},
    };
};

// It comes first, so that the threads also race to build the registry.
TEST_F(Threads, CallByNameFromTheirFirstCallOn)
{
    OnThreads(kThreads, [&](int64_t) { RunJobs(); });
}

TEST_F(Threads, SharePlans)
{
    std::vector<std::unique_ptr<Kernel>> plans(jobs_.size());
    std::ranges::transform(jobs_, plans.begin(), &Job::Plan);
    OnThreads(kThreads, [&](int64_t) { RunJobs(plans); });
}

TEST_F(Threads, GoOnWhileOneLoadsPluginsTuningAndRecorders)
{
    std::atomic<bool> isDone = false;
    OnThreads(kThreads, [&](int64_t number) {
        if (number == 0) {
            ChangeWhatIsShared();
            isDone = true;
        }
        while (!isDone) {
            RunJobs();
        }
    });
}

// A race inside the library, which shows that ThreadSanitizer watches it.
TEST_F(Threads, DISABLED_WriteToOneOutput)
{
    Floats y;
    const LaunchParam launch = jobs_[1].Into(y);
    OnThreads(2, [&](int64_t) {
        ThreadPerTask executor;
        EXPECT_TRUE(Succeeds(Context({.executor = &executor}).Run(jobs_[1].opName, launch)));
    });
}

} // namespace
} // namespace Mki
