// Seeded random calls to every operation. `MKI_LOG_LEVEL=debug` prints each one first, which names one that crashes.
#include <unistd.h>

#include <cstdlib>

#include "asdops/context.h"
#include "mki/utils/log/log.h"
#include "test_utils/guarded_run.h"
#include "tests/core/expect.h"
#include "tests/properties/mutator.h"

namespace Mki {
namespace {

using enum ErrorCode;

std::string Variable(const char *name, const char *otherwise)
{
    const char *text = std::getenv(name);
    return text != nullptr ? text : otherwise;
}

std::string Describe(const LaunchParam &call)
{
    const Target &target = call.GetTarget();
    std::string text = StrCat(call.GetParam().Type()->name, " on ", target.device, " with ", target.workers,
                              " workers and caches of ", target.localBytes, " and ", target.cacheBytes, ", tile ",
                              call.GetTile(), ", requiring {", call.GetRequired(), "}");
    for (const NamedValue &field : call.GetParam().Values()) {
        text += StrCat(", ", field.name, " ", Spell(field.value));
    }
    for (const Tensor &input : call.GetInTensors()) {
        text += StrCat(", input ", input.desc);
    }
    for (const Tensor &output : call.GetOutTensors()) {
        text += StrCat(", output ", output.desc);
    }
    return text;
}

bool IsAnyOf(const Status &status, std::initializer_list<ErrorCode> codes)
{
    return std::ranges::count(codes, status.Code()) != 0;
}

// CUDA's limits on every launch in a plan.
Status CheckLaunchShapes(const Kernel &plan, const Target &target)
{
    for (const auto &[name, value] : plan.GetKernelInfo().TilingValues()) {
        const int64_t most = name.ends_with(".grid")          ? INT32_MAX
                             : name.ends_with(".block")       ? 1024
                             : name.ends_with(".sharedBytes") ? target.localBytes
                                                              : 0;
        if (most != 0 && (std::get<int64_t>(value) < 0 || std::get<int64_t>(value) > most)) {
            return Fail(CHECK_FAILED, name, " is ", Spell(value), ", outside 0..", most);
        }
    }
    return {};
}

// The other integers of a tiling are bits, seeds and the least index that wraps.
bool IsCount(std::string_view name)
{
    return std::ranges::none_of(std::array{"its", "eed", "constant", ".low"},
                                [name](const char *end) { return name.ends_with(end); });
}

// Whether it takes little memory and time, and no other rank. An empty tensor may have any extents.
bool IsCheapToRun(const Kernel &plan, const LaunchParam &call)
{
    const auto isSmall = [](const Tensor &tensor) { return tensor.desc.ByteSize() <= 1 << 18; };
    const auto needsRanks = [](const NamedValue &field) {
        return field.name == "ranks" && std::get<int64_t>(field.value) != 1;
    };
    const bool isCpu = call.GetTarget().IsCpu();
    return std::ranges::all_of(call.GetInTensors(), isSmall) && std::ranges::all_of(call.GetOutTensors(), isSmall) &&
           MostElements(call) <= (isCpu ? 1 << 14 : 1 << 10) && plan.GetKernelInfo().GetScratchBytes() <= 1 << 22 &&
           (!isCpu || call.GetTarget().workers <= 3) && std::ranges::none_of(call.GetParam().Values(), needsRanks);
}

class Properties : public testing::TestWithParam<Operation *> {
protected:
    Case Draw(const KernelRow &row, const Target &target)
    {
        const auto elements = static_cast<int64_t>(generator_() % (uint64_t{4} << generator_() % 8));
        return DrawCase(operation_, row, target, elements, generator_);
    }

    // Floats and packed weights get any bits. So do integers at times, but small ones make more indices valid.
    void Randomize(const Tensor &input)
    {
        const TensorDType dtype = input.desc.dtype;
        if (dtype == TENSOR_DTYPE_BOOL || (kIndexDtypes.Contains(dtype) && generator_() % 4 != 0)) {
            Mki::Test::FillUniformIntegers(input, 0, static_cast<int64_t>(generator_() % 4), generator_);
        } else if (kRealDtypes.Contains(dtype) && generator_() % 2 != 0) {
            Mki::Test::FillUniform(input, 0, 1, generator_);
        } else {
            std::ranges::generate(Mki::Test::StorageOf<uint8_t>(input), std::ref(generator_));
        }
    }

    // The only failure that is left to a launch is an error in the data.
    Status Run(const KernelRow &row, LaunchParam call)
    {
        std::vector<Mki::Test::HostTensor> inputs;
        for (Tensor &input : call.GetInTensors()) {
            input = inputs.emplace_back(*Mki::Test::HostTensor::Allocate(input.desc));
            Randomize(input);
        }
        Mki::Test::OutputLayout layout;
        for (const Tensor &output : call.GetOutTensors()) {
            layout.strides.push_back(output.desc.strides);
        }
        call.SetPin(row.name);
        const Mki::Test::GuardedResult result = Mki::Test::RunGuarded(operation_, call, layout);
        ++runs_;
        const bool isInData = !result.outputs.empty() && IsAnyOf(result.status, {OUT_OF_RANGE, INVALID_ARGUMENT});
        return isInData ? Status() : result.status;
    }

    Status CheckAccepted(const KernelRow &row, const LaunchParam &call, bool mayRun)
    {
        Kernel plan(operation_, row);
        if (const Status status = plan.Init(call); !status.Ok()) {
            const bool needsAbsentGpu = !mayRun && status.Code() == DEVICE_ERROR; // cuBLASLt asks it for a plan
            const bool fitsNoMachine = status.Code() == RESOURCE_EXHAUSTED && MostElements(call) > int64_t{1} << 40;
            return needsAbsentGpu || fitsNoMachine ? Status() : status;
        }
        MKI_RETURN_IF_ERROR(CheckLaunchShapes(plan, call.GetTarget()));
        return mayRun && IsCheapToRun(plan, call) ? Run(row, call) : Status();
    }

    Status CheckRefused(const LaunchParam &call, const Status &refusal)
    {
        ++refusals_;
        const bool isClear = IsAnyOf(refusal, {INVALID_ARGUMENT, OUT_OF_RANGE, UNSUPPORTED, RESOURCE_EXHAUSTED}) &&
                             refusal.Message().starts_with(operation_.GetName());
        if (!isClear || operation_.GetBestKernel(call) != nullptr || operation_.Plan(call).Ok()) {
            return Fail(CHECK_FAILED, "the refusal is unclear, or not unanimous: ", refusal.ToString());
        }
        return {};
    }

    Status Check(LaunchParam &call, bool mayRun)
    {
        MKI_LOG(DEBUG) << Describe(call);
        Status status = operation_.InferShape(call);
        if (status.Ok()) {
            mutator_.MutateOutputs(call);
            MKI_LOG(DEBUG) << Describe(call);
            status = operation_.Validate(call);
        }
        if (!status.Ok()) {
            return CheckRefused(call, status);
        }
        bool isAccepted = false;
        for (const KernelRow &row : operation_.GetSpec().kernels) {
            if (Kernel(operation_, row).CanSupport(call)) {
                isAccepted = true;
                MKI_RETURN_IF_ERROR(CheckAccepted(row, call, mayRun).At(row.name));
            }
        }
        plans_ += isAccepted ? 1 : 0;
        return isAccepted ? Status() : CheckRefused(call, operation_.Plan(call).GetStatus());
    }

    void CheckRandomCalls(const Target &target, int64_t calls, bool mayRun)
    {
        const std::vector<KernelRow> &rows = operation_.GetSpec().kernels;
        for (int64_t left = calls * (std::getenv("MKI_TEST_FULL") != nullptr ? 20 : 1); left > 0; --left) {
            alarm(120); // a call that never ends fails too
            LaunchParam call = mutator_.Mutate(Draw(rows[generator_() % rows.size()], target), target);
            const Status status = Check(call, mayRun);
            ASSERT_TRUE(Succeeds(status)) << Describe(call);
        }
        EXPECT_GT(refusals_, calls / 10);
        EXPECT_GT(mayRun ? runs_ : plans_, calls / 10);
    }

    // Plans the call with one extent replaced. Nothing that the plan counts may have wrapped around.
    bool PlansStretched(const KernelRow &row, Case described, int64_t extent, const Target &gpu)
    {
        const Dims extents = ExtentsOf(described);
        if (extents.empty()) {
            return false;
        }
        ReplaceExtent(described, extents[generator_() % extents.size()], extent);
        const Result<LaunchParam> call = DescribeCall(described, gpu);
        Kernel plan(operation_, row);
        if (!call.Ok() || MostElements(*call) < extent || !plan.CanSupport(*call)) {
            return false;
        }
        EXPECT_TRUE(Succeeds(plan.Init(*call))) << Describe(*call);
        EXPECT_TRUE(Succeeds(CheckLaunchShapes(plan, gpu))) << Describe(*call);
        for (const auto &[name, value] : plan.GetKernelInfo().TilingValues()) {
            const auto *number = std::get_if<int64_t>(&value);
            EXPECT_FALSE(number != nullptr && *number < -8 && IsCount(name))
                << name << " is " << *number << " in " << Describe(*call);
        }
        return true;
    }

    void TearDown() override { alarm(0); }

    const Operation &operation_ = *GetParam();
    std::mt19937_64 generator_{HashText(std::stoull(Variable("MKI_TEST_SEED", "0")), operation_.GetName())};
    Mutator mutator_{generator_};
    int64_t refusals_ = 0;
    int64_t plans_ = 0;
    int64_t runs_ = 0;
};

TEST_P(Properties, ARandomCallRunsOrIsRefused)
{
    const Result<Target> target = Target::Named(Variable("MKI_TEST_DEVICE", "cpu"));
    ASSERT_TRUE(Succeeds(target.GetStatus()));
    CheckRandomCalls(target->IsCpu() ? Target::Cpu(2) : *target, target->IsCpu() ? 500 : 100, true);
}

#ifdef MKI_WITH_CUDA
TEST_P(Properties, ARandomCallGetsALegalPlanForAGpuOrIsRefused)
{
    CheckRandomCalls(*Target::Named("h100"), 300, false);
}

TEST_P(Properties, EachGpuFamilyPlansPast16And31Bits)
{
    const Target gpu = *Target::Named("a100");
    for (const KernelRow *row : RowOfEachFamily(operation_, DeviceKind::CUDA)) {
        if (row->family->name == "cublasLt") {
            continue; // it plans only on a GPU that is there
        }
        for (const int64_t extent : {int64_t{65'600}, (int64_t{1} << 31) + 64, (int64_t{1} << 32) + 64}) {
            int64_t plans = 0;
            for (int64_t attempt = 0; attempt < 1000 && plans < 12 && !HasFailure(); ++attempt) {
                plans += PlansStretched(*row, Draw(*row, gpu), extent, gpu) ? 1 : 0;
            }
            EXPECT_GT(plans, 0) << row->name << " planned no extent of " << extent;
        }
    }
}
#endif

INSTANTIATE_TEST_SUITE_P(Of, Properties, testing::ValuesIn(GetOperations().begin(), GetOperations().end()),
                         [](const auto &test) { return std::string(test.param->GetSpec().param->name); });

} // namespace
} // namespace Mki
