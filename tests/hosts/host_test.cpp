// What the process around the library may do: limit its CPUs, fork, run its own OpenMP team, set the floating-point
// mode, and go on for a long time.
#include <dlfcn.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cmath>
#include <deque>
#include <fstream>
#include <thread>

#include "asdops/context.h"
#include "asdops/params/elewise.h"
#include "asdops/params/gather.h"
#include "asdops/params/top_k.h"
#include "mki/internal/cgroups.h"
#include "mki/internal/host_cache.h"
#include "mki/internal/thread_budget.h"
#include "test_utils/case_runner.h"
#include "tests/core/drawn_case.h"
#include "tests/core/expect.h"
#include "tests/tuning/own_folder.h"

namespace Mki {
namespace {

using namespace AsdOps::OpParam;
using testing::ExitedWithCode;

constexpr int32_t kWorkers = 3;

using Outputs = std::vector<std::vector<uint8_t>>;

Result<Outputs> Compute(Context &context, const Test::LoadedCase &loaded)
{
    LaunchParam launch = loaded.call;
    MKI_RETURN_IF_ERROR(loaded.operation->InferShape(launch));
    Outputs outputs;
    for (Tensor &output : launch.GetOutTensors()) {
        output.dataSize = output.desc.ByteSize();
        output.data = outputs.emplace_back(output.dataSize).data();
    }
    MKI_RETURN_IF_ERROR(context.Run(loaded.operation->GetName(), launch));
    return outputs;
}

// A call that is shared among threads, and what it gives on one undisturbed thread. The sweep vouches for that.
struct Job {
    Test::LoadedCase loaded;
    Outputs expected;
};

std::optional<Job> DrawJob(const Operation &operation, const KernelRow &row)
{
    struct InOrder : Executor {
        void ParallelFor(int64_t tasks, TaskFunction run) override
        {
            wasUsed = true;
            Mki::ParallelFor(nullptr, 1, tasks, run);
        }
        bool wasUsed = false;
    };
    std::mt19937_64 generator;
    for (int64_t attempt = 0; attempt < 200; ++attempt) {
        const Target target = Target::Cpu(kWorkers);
        const Case described = DrawCase(operation, row, target, 40'000 + 1000 * attempt, generator);
        if (const auto call = DescribeCall(described, target);
            !call.Ok() || !Kernel(operation, row).CanSupport(*call)) {
            continue;
        }
        Test::LoadedCase loaded = *Test::LoadCase(described, target);
        InOrder executor;
        Context context({.executor = &executor});
        if (Result<Outputs> outputs = Compute(context, loaded); outputs.Ok() && executor.wasUsed) {
            return Job{std::move(loaded), std::move(*outputs)};
        }
    }
    return std::nullopt;
}

// One for each family of CPU kernels, oneDNN's included.
const std::deque<Job> &Jobs()
{
    static const std::deque<Job> kJobs = [] {
        std::deque<Job> jobs;
        for (const Operation *operation : GetOperations()) {
            if (std::ranges::count(operation->GetSpec().param->fields(), "ranks", &FieldInfo::name) != 0) {
                continue; // a collective works on the calling thread
            }
            for (const KernelRow *row : RowOfEachFamily(*operation, DeviceKind::CPU)) {
                if (std::optional<Job> job = DrawJob(*operation, *row)) {
                    jobs.push_back(std::move(*job));
                } else {
                    ADD_FAILURE() << row->name << " shared out no call";
                }
            }
        }
        return jobs;
    }();
    return kJobs;
}

// The kernels that fail, or give other bits, in a new context on OpenMP's threads.
std::string Faults()
{
    Context context;
    std::string faults;
    for (const Job &job : Jobs()) {
        if (const Result<Outputs> outputs = Compute(context, job.loaded); !outputs.Ok() || *outputs != job.expected) {
            faults += StrCat(job.loaded.call.GetPin(), " ", outputs.GetStatus().Message(), "\n");
        }
    }
    return faults;
}

TEST(OpenMp, IsGnusWhereThatIsAskedFor)
{
    if (std::getenv("MKI_TEST_GNU_OPENMP") == nullptr) {
        GTEST_SKIP() << "Any runtime will do";
    }
    EXPECT_EQ(dlsym(RTLD_DEFAULT, "__kmpc_fork_call"), nullptr) << "LLVM's runtime is loaded";
}

[[noreturn]] void ExitWithThreadCountOnOneCpu(int32_t setByHost = 0)
{
    cpu_set_t cpus = {};
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof(cpus), &cpus);
    if (setByHost != 0) {
        omp_set_num_threads(setByHost);
    }
    _exit(Target::Cpu().workers);
}

TEST(ThreadCount, FollowsTheAffinityUnlessTheHostNamesOne)
{
    GTEST_FLAG_SET(death_test_style, "threadsafe"); // a new process, which runs this test up to its own line
    unsetenv("OMP_NUM_THREADS");
    EXPECT_EXIT(ExitWithThreadCountOnOneCpu(), ExitedWithCode(1), "");
    EXPECT_EXIT(ExitWithThreadCountOnOneCpu(251), ExitedWithCode(251), "");
    setenv("OMP_NUM_THREADS", "2", 1);
    EXPECT_EXIT(ExitWithThreadCountOnOneCpu(), ExitedWithCode(2), "");
    unsetenv("OMP_NUM_THREADS");
}

TEST(ThreadCount, FollowsTheQuotaUnlessTheHostNamesOne)
{
    unsetenv("OMP_NUM_THREADS");
    const int32_t cpus = omp_get_num_procs();
    omp_set_num_threads(cpus + 1);
    EXPECT_EQ(Detail::ThreadBudget(1).Count(), cpus + 1);
    omp_set_num_threads(cpus); // OpenMP's default
    EXPECT_EQ(Detail::ThreadBudget(1).Count(), 1);
    EXPECT_EQ(Detail::ThreadBudget(cpus + 1).Count(), cpus);
    EXPECT_EQ(Detail::ThreadBudget(std::nullopt).Count(), cpus);
}

class Quota : public OwnFolder {
protected:
    // The quota, or 0 for none, once the file has that text.
    int64_t With(const char *file, const char *text) const
    {
        std::filesystem::create_directories((folder_ / file).parent_path());
        std::ofstream(folder_ / file) << text << '\n';
        return Detail::CpuQuota(folder_).value_or(0);
    }
};

TEST_F(Quota, IsTheTightestOfAGroupAndItsAncestorsInVersion2)
{
    EXPECT_EQ(With("proc/self/cgroup", "0::/pods/web"), 0);
    EXPECT_EQ(With("proc/self/mountinfo", R"(30 24 0:26 / /my\040groups rw shared:4 - cgroup2 cgroup2 rw)"), 0);
    EXPECT_EQ(With("my groups/pods/web/cpu.max", "max 100000"), 0);
    EXPECT_EQ(With("my groups/pods/other/cpu.max", "100000 100000"), 0);
    EXPECT_EQ(With("my groups/pods/cpu.max", "800000 100000"), 8);
    EXPECT_EQ(With("my groups/pods/web/cpu.max", "250000 100000"), 3);
    EXPECT_EQ(With("my groups/cpu.max", "1000 100000"), 1);
    EXPECT_EQ(With("my groups/cpu.max", "1000 0"), 3);
}

TEST_F(Quota, IsFoundInAContainerThatMountsItsOwnGroupInVersion1)
{
    EXPECT_EQ(With("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/"), 0);
    EXPECT_EQ(With("proc/self/mountinfo", "31 24 0:27 /docker/abc /cg/set ro - cgroup cgroup rw,cpuset\n"
                                          "32 24 0:28 /docker/abc /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
                                          "a short line"),
              0);
    EXPECT_EQ(With("cg/cpu/cpu.cfs_period_us", "100000"), 0);
    EXPECT_EQ(With("cg/cpu/cpu.cfs_quota_us", "-1"), 0);
    EXPECT_EQ(With("cg/cpu/cpu.cfs_quota_us", "400000"), 4);
    EXPECT_EQ(With("proc/self/cgroup", "4:cpu,cpuacct:/docker/elsewhere"), 0);
}

class L3 : public Quota {
protected:
    int64_t MebibytesWith(const std::string &file, const char *text, int32_t threads)
    {
        With(("sys/devices/system/cpu/cpu0/cache/" + file).c_str(), text);
        return Detail::L3Bytes(threads, folder_).value_or(0) >> 20;
    }
};

TEST_F(L3, CountsOnceForEachGroupOfCpusThatTheThreadsFill)
{
    EXPECT_EQ(MebibytesWith("index3/size", "32768K", 2), 0);
    EXPECT_EQ(MebibytesWith("index3/shared_cpu_map", "000000ff,00000000,000000ff", 2), 0);
    EXPECT_EQ(MebibytesWith("index3/level", "2", 2), 0);
    EXPECT_EQ(MebibytesWith("index3/level", "3", 2), 32);
    EXPECT_EQ(MebibytesWith("index3/level", "3", 16), 32);
    EXPECT_EQ(MebibytesWith("index3/level", "3", 17), 64);
    EXPECT_EQ(MebibytesWith("index3/size", "unknown", 2), 0);
}

// The alarm turns a child that hangs into one that fails.
[[noreturn]] void ExitWithFaults(FunctionRef<std::string()> find)
{
    alarm(60);
    const std::string faults = find();
    std::fputs(faults.c_str(), stderr);
    _exit(faults.empty() ? 0 : 1);
}

class Fork : public OwnFolder {
protected:
    Fork() { GTEST_FLAG_SET(death_test_style, "fast"); } // a bare fork
};

TEST_F(Fork, LeavesAChildThatComputesWithEveryFamily)
{
    ASSERT_EQ(Faults(), ""); // which starts OpenMP's threads
    EXPECT_EXIT(ExitWithFaults([] { return Faults(); }), ExitedWithCode(0), "");
    EXPECT_EQ(Faults(), "");
}

TEST_F(Fork, LeavesNoLockHeldByAThreadThatTheChildLacks)
{
    const auto takeLocks = [] {
        ClearTuning();
        StopRecording();
        return std::string();
    };
    std::atomic<bool> hasStarted = false;
    const std::jthread busy([&](const std::stop_token &stop) {
        for (; !stop.stop_requested(); hasStarted = true) {
            takeLocks();
        }
    });
    while (!hasStarted) {
        std::this_thread::yield();
    }
    for (int child = 0; child < 30; ++child) {
        ASSERT_EXIT(ExitWithFaults(takeLocks), ExitedWithCode(0), "");
    }
}

TEST(ParallelRegion, OfTheHostMayMakeCallsWithOrWithoutNesting)
{
    ASSERT_FALSE(Jobs().empty());
    for (const int levels : {2, 1}) {
        omp_set_max_active_levels(levels);
        std::vector<std::string> faults(2, "it did not run");
#pragma omp parallel num_threads(2)
        faults[omp_get_thread_num()] = Faults();
        EXPECT_EQ(faults, std::vector<std::string>(2)) << levels << " levels";
    }
}

// All of a thread's floating-point mode, without the flags that say what has happened.
std::vector<uint32_t> FloatMode()
{
    std::vector<uint32_t> mode = {static_cast<uint32_t>(std::fegetround()), static_cast<uint32_t>(fegetexcept())};
#ifdef __x86_64__
    mode.push_back(__builtin_ia32_stmxcsr() & ~0x3FU);
#endif
    return mode;
}

void FlushSubnormals()
{
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040U);
#endif
}

// Products that are subnormal, inexact, infinite and invalid, on every thread.
bool MultipliesAsIeeeDoesByDefault()
{
    constexpr int64_t kRows = 1 << 15;
    constexpr float kAfterOne = 1 + 0x1p-23F;
    std::vector<float> a;
    for (int64_t row = 0; row < kRows; ++row) {
        a.insert(a.end(), {0x1p-140F, kAfterOne, 0x1p127F, INFINITY});
    }
    const std::vector<float> b = {0.5F, kAfterOne, 4, 0};
    std::vector<uint32_t> y(a.size());
    const Tensor out = {ViewOf(a, {kRows, 4}).desc, y.data(), y.size() * sizeof(float)};
    bool isRight = Context({.target = Target::Cpu(kWorkers)})
                       .Run("Elewise", Elewise{Elewise::ELEWISE_MUL}, {ViewOf(a, {kRows, 4}), ViewOf(b, {4})}, {out})
                       .Ok();
    for (size_t i = 0; i < y.size(); i += 4) {
        isRight = isRight && y[i] == 0x100 && y[i + 1] == 0x3F800002 && y[i + 2] == 0x7F800000 &&
                  (y[i + 3] & 0x7FFFFFFFU) > 0x7F800000;
    }
    return isRight;
}

TEST(FloatingPointMode, OfEachThreadChangesNoResultAndIsLeftAsFound)
{
    ASSERT_FALSE(Jobs().empty());
    const auto onEveryThread = [](void (*change)()) {
        std::vector<std::vector<uint32_t>> modes(kWorkers);
        change(); // LLVM's runtime undoes what this thread changes inside a region
#pragma omp parallel num_threads(kWorkers)
        {
            change();
            modes[omp_get_thread_num()] = FloatMode();
        }
        return modes;
    };
    const auto keep = +[] {};
    for (void (*change)() : {keep, +[] { std::fesetround(FE_UPWARD); }, FlushSubnormals,
                             +[] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }}) {
        const auto found = onEveryThread(change);
        EXPECT_TRUE(MultipliesAsIeeeDoesByDefault());
        EXPECT_EQ(Faults(), "");
        EXPECT_EQ(FloatMode(), found[0]);
        EXPECT_EQ(onEveryThread(keep), found);
        onEveryThread([] { std::fesetenv(FE_DFL_ENV); });
    }
}

int64_t ResidentBytes() { return std::stoll(Detail::ReadWords("/proc/self/statm").at(1)) * sysconf(_SC_PAGESIZE); }

TEST(Memory, DoesNotGrowOverAMillionCallsThatAreAllNew)
{
    std::vector<float> x(64, 1);
    std::vector<float> y(x.size());
    const std::vector<int64_t> picks(8, 5); // outside a table of fewer rows
    std::vector<int64_t> indices(picks.size());
    Context context;
    int64_t failures = 0;
    const auto call = [&](int64_t first, int64_t last) {
        for (int64_t step = first; step < last; step += 4) {
            const int64_t n = 1 + step / 4 % 8;
            const Tensor in = ViewOf(x, {1, n, 8}, {step, 8, 1}); // the unused stride makes the call a new one
            const Elewise add = {Elewise::ELEWISE_ADD};
            for (const Status &status :
                 {context.Run("Elewise", add, {in, in}, {ViewOf(y, {1, n, 8})}),
                  context.Run("Elewise", add, {in, in}, {ViewOf(y, {n})}),
                  context.Run("Gather", Gather{1}, {in, ViewOf(picks, {n})}, {ViewOf(y, {1, n, 8})}),
                  context.Run("TopK", TopK(), {in}, {ViewOf(y, {1, n, 1}), ViewOf(indices, {1, n, 1})})}) {
                failures += status.Ok() ? 0 : 1;
            }
        }
    };
    constexpr int64_t kWarmUp = 32'000;
    constexpr int64_t kCalls = kWarmUp + 1'000'000;
    call(0, kWarmUp);
    const int64_t before = ResidentBytes();
    call(kWarmUp, kCalls);
    EXPECT_LT(ResidentBytes() - before, 1 << 20); // a byte for each call
    EXPECT_EQ(context.GetPlanCacheStats().misses, kCalls);
    EXPECT_EQ(failures, kCalls / 32 * (8 + 5)); // each wrong output, and five of eight gathers
}

} // namespace
} // namespace Mki
