// Validation, selection and launching, on a small operation of the tests' own.
#include <array>
#include <vector>

#include "tests/core/expect.h"
#include "tests/core/scale_operation.h"

namespace Mki {
namespace {

class ScaleCall : public testing::Test {
protected:
    ScaleCall()
    {
        launch_.SetParam(Scale());
        launch_.AddInTensor(ViewOf(x_, {3}));
        launch_.AddOutTensor(ViewOf(y_, {3}));
    }

    Tensor &X() { return launch_.GetInTensor(0); }
    Tensor &Y() { return launch_.GetOutTensor(0); }

    // The kernel's name, or the error. Every way of selecting must agree.
    std::string Choose(const Operation &operation) const
    {
        const Result<std::unique_ptr<Kernel>> plan = operation.Plan(launch_);
        const std::unique_ptr<Kernel> best = operation.GetBestKernel(launch_);
        const Explanation explanation = operation.Explain(launch_);
        const KernelRow *row = plan.Ok() ? &(*plan)->GetRow() : nullptr;
        EXPECT_EQ(best != nullptr ? &best->GetRow() : nullptr, row);
        EXPECT_EQ(explanation.chosen, row);
        EXPECT_EQ(explanation.status.ToString(), plan.GetStatus().ToString());
        return plan.Ok() ? row->name : plan.GetStatus().ToString();
    }

    Status PlanAndRun(const RunInfo &run = {}) const
    {
        MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, operation_.Plan(launch_));
        return kernel->Run(launch_, run);
    }

    const Operation operation_{ScaleOperation()};
    alignas(16) std::array<float, 6> x_ = {1, 2, 3, 4, 5, 6};
    std::array<float, 6> y_ = {};
    alignas(16) std::array<std::byte, 32> scratch_ = {};
    LaunchParam launch_;
};

using Validation = ScaleCall;
using Selection = ScaleCall;
using Launch = ScaleCall;

TEST_F(Validation, InferShapeAddsOutputsAndKeepsStridesOnlyForTheSameDims)
{
    Y().desc = {TENSOR_DTYPE_INT8, TENSOR_FORMAT_ND, {3}, {2}};
    ASSERT_TRUE(Succeeds(operation_.InferShape(launch_)));
    EXPECT_EQ(ToString(Y().desc), "float32[3] with strides [2]");
    X().desc.dims = {2};
    ASSERT_TRUE(Succeeds(operation_.InferShape(launch_)));
    EXPECT_EQ(ToString(Y().desc), "float32[2]");
    launch_.GetOutTensors().clear();
    ASSERT_TRUE(Succeeds(operation_.InferShape(launch_)));
    EXPECT_EQ(ToString(Y().desc), "float32[2]");
}

TEST_F(Validation, NamesTheOperationAndTheCause)
{
    using Call = LaunchParam;
    const std::pair<void (*)(Call &), const char *> spoilers[] = {
        {[](Call &call) { call.SetParam({}); }, "the parameter is not set, needs OpParam::Scale"},
        {[](Call &call) { call.SetParam(ScaleTiling()); }, "the parameter is ScaleTiling"},
        {[](Call &call) { call.SetTarget(Target::Cpu(0)); }, "the target has 0 workers"},
        {[](Call &call) { call.SetTarget({}); }, "the target has no cache sizes"},
        {[](Call &call) { call.GetInTensors().clear(); }, "input 0 (x) is missing"},
        {[](Call &call) { call.GetInTensors().resize(3); }, "the call has 3 inputs, takes at most 2"},
        {[](Call &call) { call.AddInTensor({{.dims = {1}}}); }, "input 1 (bias) has no dtype"},
        {[](Call &call) { call.GetInTensor(0).desc.dims = {-3}; }, "input 0 (x): dims [-3] have a negative extent"},
        {[](Call &call) { call.GetInTensor(0).desc.dims = {}; }, "x needs rank 1"},
        {[](Call &call) { call.AddOutTensor({}); }, "the call has 2 outputs, needs 1"},
        {[](Call &call) { call.GetOutTensor(0).desc.dims = {4}; }, "output 0: it is float32[4], needs float32[3]"},
        {[](Call &call) { call.GetOutTensor(0).desc.strides = {0}; },
         "output 0: float32[3] with strides [0] overlaps itself"},
    };
    const std::unique_ptr<Kernel> kernel = operation_.GetKernelByName("ScaleF32StridedKernel");
    for (const auto &[spoil, message] : spoilers) {
        Call call = launch_;
        spoil(call);
        EXPECT_TRUE(IsInvalid(operation_.Plan(call).GetStatus(), StrCat("ScaleOperation: ", message)));
        EXPECT_TRUE(IsInvalid(kernel->Init(call), message));
        EXPECT_EQ(operation_.GetBestKernel(call), nullptr) << message;
    }
}

TEST_F(Selection, TakesTheFirstRowThatAccepts)
{
    EXPECT_EQ(Choose(operation_), "ScaleF32Kernel");
    X().desc.strides = {2};
    EXPECT_EQ(Choose(operation_), "ScaleF32StridedKernel");
}

TEST_F(Selection, PassesOverRowsWithoutThePromiseOrTheDevice)
{
    launch_.SetRequired(Promise::STRIDED);
    EXPECT_EQ(Choose(operation_), "ScaleF32StridedKernel");
    launch_.SetRequired({});
    launch_.SetTarget(*Target::Named("h100"));
    EXPECT_EQ(Choose(operation_), "ScaleF32StridedKernel");
    launch_.SetRequired({Promise::STRIDED, Promise::IN_PLACE});
    EXPECT_EQ(Choose(operation_), "UNSUPPORTED: ScaleOperation: no kernel accepts this call. "
                                  "ScaleF32Kernel: it has no cuda implementation in this build; "
                                  "ScaleF32StridedKernel: it does not promise inPlace");
}

TEST_F(Selection, NamesTheDtypesThatHaveKernels)
{
    X().desc.dtype = Y().desc.dtype = TENSOR_DTYPE_INT8;
    EXPECT_EQ(Choose(operation_), "UNSUPPORTED: ScaleOperation: no kernel accepts this call. "
                                  "Input 0 (x) is int8, and there are kernels for float32 or float64");
}

TEST_F(Selection, APinIsObeyedOrRefusedButNeverPassedOver)
{
    launch_.SetPin("scalef32stridedkernel");
    EXPECT_EQ(Choose(operation_), "ScaleF32StridedKernel");
    EXPECT_EQ(operation_.Explain(launch_).decidedBy, DecidedBy::PIN);
    launch_.SetPin("ScaleF64Kernel");
    EXPECT_EQ(Choose(operation_), "UNSUPPORTED: ScaleOperation: the pinned kernel refuses. "
                                  "ScaleF64Kernel: input 0 is float32, needs float64");
    launch_.SetPin("ScaleF46");
    EXPECT_TRUE(Fails(operation_.Plan(launch_).GetStatus(), ErrorCode::NOT_FOUND, "did you mean \"ScaleF"));
    EXPECT_EQ(operation_.GetKernelByName("ScaleF46"), nullptr);
}

TEST_F(Selection, AnOperationsPinsYieldToTheCallsOwn)
{
    const Operation pinned(ScaleOperation(), {"ScaleF64Kernel", "ScaleF32StridedKernel"});
    EXPECT_EQ(Choose(pinned), "ScaleF32StridedKernel");
    launch_.SetPin("ScaleF32Kernel");
    EXPECT_EQ(Choose(pinned), "ScaleF32Kernel");
}

TEST_F(Selection, ExplainGivesEveryVerdictAndTheTilingWithoutMemory)
{
    X() = {{TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_ND, {100}, {7}}};
    launch_.GetOutTensors().clear();
    const Explanation explanation = operation_.Explain(launch_);
    std::string text =
        StrCat(explanation.decidedBy, ", ", explanation.scratchBytes, ", ", explanation.outTensors.at(0));
    for (const Candidate &candidate : explanation.candidates) {
        text += StrCat("; ", candidate.accepted, " ", candidate.reason);
    }
    for (const NamedValue &field : explanation.tiling) {
        text += StrCat(field.name, "=", Spell(field.value), " ");
    }
    EXPECT_EQ(text, "order, 400, float32[100]; false input 0 is float32, needs float64; false a stride is 7, needs 1; "
                    "true count=100 xStride=7 yStride=1 ");
}

TEST_F(Launch, OnePlanServesOtherMemory)
{
    const std::unique_ptr<Kernel> kernel = operation_.GetBestKernel(launch_);
    EXPECT_EQ(kernel->GetTilingSize(launch_), sizeof(ScaleTiling));
    ASSERT_TRUE(Succeeds(kernel->Init(launch_)));
    ASSERT_TRUE(Succeeds(kernel->Run(launch_)));
    X().data = &x_[3];
    Y().data = &y_[3];
    ASSERT_TRUE(Succeeds(kernel->Run(launch_)));
    EXPECT_EQ(y_, (std::array<float, 6>{2, 4, 6, 8, 10, 12}));
}

TEST_F(Launch, NeedsAPlanAndLosesItWhenInitFails)
{
    const std::unique_ptr<Kernel> kernel = operation_.GetBestKernel(launch_);
    EXPECT_TRUE(IsInvalid(kernel->Run(launch_), "call Init before Run"));
    ASSERT_TRUE(Succeeds(kernel->Init(launch_)));
    LaunchParam tooLong = launch_;
    tooLong.GetInTensor(0).desc.dims = tooLong.GetOutTensor(0).desc.dims = {1001};
    EXPECT_TRUE(Fails(kernel->Init(tooLong), ErrorCode::RESOURCE_EXHAUSTED, "ScaleOperation: x is too long"));
    EXPECT_TRUE(IsInvalid(kernel->Run(launch_), "call Init before Run"));
}

TEST_F(Launch, RefusesAnotherCallOrBadMemoryAndWritesNothing)
{
    using Call = LaunchParam;
    const std::pair<void (*)(Call &), const char *> spoilers[] = {
        {[](Call &call) { call.SetParam(Scale{3}); }, "differs from the plan in its parameters"},
        {[](Call &call) { call.SetTarget(Target::Cpu(Target::kMaxWorkers)); }, "in its target"},
        {[](Call &call) { call.SetPin("ScaleF64Kernel"); }, "in its pin, tile or required promises"},
        {[](Call &call) { call.SetRequired(Promise::STRIDED); }, "in its pin, tile or required promises"},
        {[](Call &call) { call.GetInTensors().clear(); }, "the launch has 0 inputs and 1 outputs"},
        {[](Call &call) { call.GetInTensor(0).desc.dims = {2}; }, "input 0 is float32[2], but the plan is for"},
        {[](Call &call) { call.GetOutTensor(0).desc.strides = {2}; }, "output 0 is float32[3] with strides [2], but"},
        {[](Call &call) { call.GetInTensor(0).data = nullptr; }, "input 0 has a null data pointer"},
        {[](Call &call) { call.GetOutTensor(0).dataSize = 11; }, "dataSize of 11 bytes, but float32[3] needs 12"},
        {[](Call &call) { call.GetOutTensor(0).data = static_cast<char *>(call.GetOutTensor(0).data) + 2; },
         "output 0 is not aligned to its 4-byte elements"},
        {[](Call &call) { call.GetOutTensor(0).data = static_cast<float *>(call.GetInTensor(0).data) + 2; },
         "output 0 overlaps input 0 without being the same view"},
    };
    const std::unique_ptr<Kernel> kernel = *operation_.Plan(launch_);
    for (const auto &[spoil, message] : spoilers) {
        Call call = launch_;
        spoil(call);
        EXPECT_TRUE(IsInvalid(kernel->Run(call), message));
    }
    EXPECT_EQ(x_, (std::array<float, 6>{1, 2, 3, 4, 5, 6}));
    EXPECT_EQ(y_, (std::array<float, 6>{}));
}

TEST_F(Launch, AnEmptyTensorNeedsNoMemory)
{
    X() = Y() = {{TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_ND, {0}}};
    EXPECT_TRUE(Succeeds(PlanAndRun()));
}

TEST_F(Launch, WorksInPlaceOnlyWhereOperationAndKernelAllowIt)
{
    Y() = X();
    ASSERT_TRUE(Succeeds(PlanAndRun()));
    EXPECT_EQ(x_, (std::array<float, 6>{2, 4, 6, 4, 5, 6}));
    launch_.SetPin("ScaleF32StridedKernel");
    EXPECT_TRUE(IsInvalid(PlanAndRun({.scratch = scratch_}), "ScaleF32StridedKernel does not work in place"));
    launch_.SetPin({});
    launch_.AddInTensor(X());
    EXPECT_TRUE(IsInvalid(PlanAndRun(), "output 0 is the same memory as input 1"));
}

TEST_F(Launch, InterleavedViewsDoNotOverlap)
{
    X() = ViewOf(x_, {3}, {2});
    Y() = ViewOf(std::span(x_).subspan(1), {3}, {2});
    ASSERT_TRUE(Succeeds(PlanAndRun({.scratch = scratch_})));
    EXPECT_EQ(x_, (std::array<float, 6>{1, 2, 3, 6, 5, 10}));
}

TEST_F(Launch, RefusesScratchThatIsShortMisalignedOrATensor)
{
    launch_.SetPin("ScaleF32StridedKernel");
    const std::span<std::byte> scratch = scratch_;
    EXPECT_TRUE(Fails(PlanAndRun(), ErrorCode::RESOURCE_EXHAUSTED, "has 0 bytes of scratch, needs 12"));
    EXPECT_TRUE(Fails(PlanAndRun({.scratch = scratch.first(11)}), ErrorCode::RESOURCE_EXHAUSTED, "has 11 bytes"));
    EXPECT_TRUE(IsInvalid(PlanAndRun({.scratch = scratch.subspan(8)}), "scratch is not aligned to 16 bytes"));
    EXPECT_TRUE(IsInvalid(PlanAndRun({.scratch = as_writable_bytes(std::span(x_))}), "input 0 overlaps the scratch"));
    EXPECT_TRUE(Succeeds(PlanAndRun({.scratch = scratch.first(12)})));
}

TEST_F(Launch, TasksGoToTheCallersExecutor)
{
    struct FirstTaskOnly : Executor {
        void ParallelFor(int64_t, TaskFunction run) override { run(0); }
    } executor;
    ASSERT_TRUE(Succeeds(PlanAndRun({.executor = &executor})));
    EXPECT_EQ(y_, (std::array<float, 6>{2}));
}

TEST_F(Launch, AGpuCallNeverRunsOnTheCpu)
{
    launch_.SetTarget(*Target::Named("a100"));
    const Status status = PlanAndRun({.scratch = scratch_});
    EXPECT_TRUE(Target::Of(launch_.GetTarget().device).Ok()
                    ? IsInvalid(status, "needs a stream of that device")
                    : Fails(status, ErrorCode::DEVICE_ERROR, "ScaleOperation: no CUDA device"));
    EXPECT_EQ(y_, (std::array<float, 6>{}));
}

} // namespace
} // namespace Mki
