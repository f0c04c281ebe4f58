#include <stdexcept>
#include <thread>

#include "asdops/plugin.h"
#include "mki/version.h"
#include "op_desc/json.h"
#include "tests/c_api/handles.h"
#include "tests/core/scale_operation.h"
#include "tests/host_runner/gpu_fixture.h"

namespace Mki {
namespace {

using testing::ElementsAre, testing::ElementsAreArray, testing::FloatNear, testing::HasSubstr, testing::Pointwise;

class CApiTest : public testing::Test {
protected:
    std::string PlanOutcome(const DlTensors &inputs, const DlTensors &outputs = {}) const
    {
        MkiPlan *plan = nullptr;
        const MkiStatus status =
            MkiCreatePlan(mul_.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(), &plan);
        EXPECT_EQ(plan != nullptr, status == MKI_OK);
        MkiDestroyPlan(plan);
        return Outcome(status);
    }

    std::string Explained(const char *target, const char *key) const
    {
        const DlTensors inputs = {a_, b_};
        char *json = nullptr;
        EXPECT_EQ(Outcome(MkiExplain(mul_.get(), inputs.data(), 2, nullptr, 0, target, &json)), "OK");
        const JsonDocument document = *JsonDocument::Parse(json, "explanation");
        MkiFreeText(json);
        return ToString(*document.Root().Find(key));
    }

    float x_[6] = {1, 2, 3, 4, 5, 6};
    float scale_[3] = {10, 100, 1000};
    float y_[6] = {};
    int64_t matrix_[2] = {2, 3};
    int64_t row_[1] = {3};
    DLTensor a_ = DlView(x_, matrix_);
    DLTensor b_ = DlView(scale_, row_);
    DLTensor out_ = DlView(y_, matrix_);
    CallHandle mul_ = NewCall("ElewiseOperation", kMul);
};

TEST_F(CApiTest, HasVersionsAndListsTheOperations)
{
    EXPECT_EQ(MkiGetApiVersion(), MKI_API_VERSION);
    EXPECT_EQ(MkiGetVersion(), Version());
    char *json = nullptr;
    ASSERT_EQ(Outcome(MkiListOperations(&json)), "OK");
    EXPECT_THAT(json, HasSubstr(R"("name": "SoftmaxOperation")"));
    MkiFreeText(json);
}

TEST_F(CApiTest, OnePlanRunsOnAnyMemoryAndInPlace)
{
    const PlanHandle plan = NewPlan(mul_, {a_, b_});
    mul_.reset();
    EXPECT_EQ(RunPlan(plan, {a_, b_}, {out_}), "OK");
    EXPECT_THAT(y_, ElementsAre(10, 200, 3000, 40, 500, 6000));

    int64_t rowMajor[] = {3, 1}; // the same layout as null strides
    out_.strides = rowMajor;
    b_.data = x_;
    b_.byte_offset = 3 * sizeof(float);
    EXPECT_EQ(RunPlan(plan, {out_, b_}, {out_}), "OK");
    EXPECT_THAT(y_, ElementsAre(40, 1000, 18000, 160, 2500, 36000));
}

TEST_F(CApiTest, PlansForTheStridesOfItsTensors)
{
    int64_t columnMajor[] = {1, 2};
    a_.strides = columnMajor;
    const PlanHandle plan = NewPlan(mul_, {a_, b_}, {out_});
    EXPECT_EQ(RunPlan(plan, {a_, b_}, {out_}), "OK");
    EXPECT_THAT(y_, ElementsAre(10, 300, 5000, 20, 400, 6000));
    a_.strides = nullptr;
    EXPECT_THAT(RunPlan(plan, {a_, b_}, {out_}), Fails(MKI_INVALID_ARGUMENT, "input 0 is float32[2, 3], but the plan"));
}

TEST_F(CApiTest, TakesAbsentInputsAndDescribesSeveralOutputs)
{
    float ones[] = {1, 1, 1, 1, 1, 1};
    const DLTensor absent = {}; // NOLINT(bugprone-invalid-enum-default-initialization)
    const DlTensors inputs = {a_, absent, absent, DlView(ones, matrix_)};
    const PlanHandle plan = NewPlan(NewCall("Norm", R"({"normType": "layer_norm", "epsilon": 0})"), inputs);
    size_t count = 0;
    size_t bytes = 0;
    DLTensor sum;
    EXPECT_EQ(Outcome(MkiGetOutputCount(plan.get(), &count)), "OK");
    ASSERT_EQ(Outcome(MkiGetOutput(plan.get(), 1, &sum, &bytes)), "OK");
    EXPECT_EQ(count, 2);
    EXPECT_EQ(bytes, sizeof(ones));
    EXPECT_THAT(std::vector(sum.shape, sum.shape + sum.ndim), ElementsAreArray(matrix_));
    ASSERT_NE(sum.strides, nullptr) << "DLPack forbids that since 1.2";
    EXPECT_THAT(std::vector(sum.strides, sum.strides + sum.ndim), ElementsAre(3, 1));
    EXPECT_THAT(Outcome(MkiGetOutput(plan.get(), 2, &sum, &bytes)), Fails(MKI_INVALID_ARGUMENT, "index is 2"));

    sum.data = ones;
    EXPECT_EQ(RunPlan(plan, inputs, {out_, sum}), "OK");
    EXPECT_THAT(ones, ElementsAre(2, 3, 4, 5, 6, 7));
    const float edge = std::sqrt(1.5F);
    EXPECT_THAT(y_, Pointwise(FloatNear(1e-6F), {-edge, 0.0F, edge, -edge, 0.0F, edge}));
    EXPECT_THAT(RunPlan(plan, inputs, {}), Fails(MKI_INVALID_ARGUMENT, "output 0 has a null data pointer"));
}

TEST_F(CApiTest, PassesAPackedWeightFromPackWeightToLinear)
{
    std::vector<float> weight(2 * 64, 1);
    std::fill(weight.begin() + 64, weight.end(), -2);
    std::vector<float> x(64, 0.5);
    int64_t weightShape[] = {2, 64};
    int64_t xShape[] = {64};
    int64_t yShape[] = {2};
    for (const char *param : {"{}", R"({"format": "int8"})", R"({"format": "int4", "groupSize": 64})"}) {
        const DlTensors plain = {DlView(weight.data(), weightShape)};
        const PlanHandle pack = NewPlan(NewCall("PackWeight", param), plain);
        DLTensor packed;
        size_t bytes = 0;
        ASSERT_EQ(Outcome(MkiGetOutput(pack.get(), 0, &packed, &bytes)), "OK");
        EXPECT_EQ(packed.dtype.code, kDLOpaqueHandle);
        std::vector<std::byte> memory(bytes);
        packed.data = memory.data();
        ASSERT_EQ(RunPlan(pack, plain, {packed}), "OK");

        const DlTensors inputs = {DlView(x.data(), xShape), packed};
        EXPECT_EQ(RunPlan(NewPlan(NewCall("Linear"), inputs), inputs, {DlView(y_, yShape)}), "OK");
        EXPECT_NEAR(y_[0], 32, 0.5) << param;
        EXPECT_NEAR(y_[1], -64, 1) << param;
        EXPECT_THAT(PlanOutcome({packed, packed}), Fails(MKI_INVALID_ARGUMENT, "not packed"));
        int64_t columnMajor[] = {1, 2};
        packed.strides = columnMajor;
        EXPECT_THAT(PlanOutcome({packed, packed}), Fails(MKI_INVALID_ARGUMENT, "no strides"));
    }
}

TEST_F(CApiTest, HonoursPinsPromisesThreadsAndTiles)
{
    const char *name = nullptr;
    EXPECT_EQ(Outcome(MkiPinKernel(mul_.get(), "MulF32StridedKernel")), "OK");
    EXPECT_EQ(Outcome(MkiGetKernelName(NewPlan(mul_, {a_, b_}).get(), &name)), "OK");
    EXPECT_STREQ(name, "MulF32StridedKernel");
    EXPECT_EQ(Outcome(MkiPinKernel(mul_.get(), "MulF16Kernel")), "OK");
    EXPECT_THAT(PlanOutcome({a_, b_}), Fails(MKI_UNSUPPORTED, "float16"));
    EXPECT_THAT(Outcome(MkiPinKernel(mul_.get(), "MulF32Kernal")), Fails(MKI_NOT_FOUND, "MulF32Kernel"));

    EXPECT_EQ(Outcome(MkiPinKernel(mul_.get(), "")), "OK");
    EXPECT_EQ(Explained(nullptr, "chosen"), R"("MulF32Kernel")");
    EXPECT_EQ(Outcome(MkiRequirePromise(mul_.get(), "strided")), "OK");
    EXPECT_EQ(Explained(nullptr, "chosen"), R"("MulF32StridedKernel")");
    EXPECT_THAT(Outcome(MkiRequirePromise(mul_.get(), "fast")), Fails(MKI_INVALID_ARGUMENT, "fast"));

    EXPECT_THAT(Outcome(MkiSetThreads(mul_.get(), 0)), Fails(MKI_INVALID_ARGUMENT, "threads is 0"));
    EXPECT_EQ(Outcome(MkiSetTile(mul_.get(), row_, 1)), "OK");
    EXPECT_THAT(PlanOutcome({a_, b_}), Fails(MKI_INVALID_ARGUMENT, "tile"));
}

TEST_F(CApiTest, ExplainsForAnAbsentGpuAndSaysWhyACallIsInvalid)
{
    EXPECT_EQ(Explained("h100", "device"), R"("cuda:0")");
    row_[0] = 2;
    EXPECT_EQ(Explained(nullptr, "errorKind"), R"("INVALID_ARGUMENT")");
    EXPECT_EQ(Explained(nullptr, "chosen"), "null");
}

TEST_F(CApiTest, NamesTheTensorThatIsWrong)
{
    int64_t backwards[] = {-1};
    int64_t huge[] = {int64_t{1} << 62};
    const auto with = [this](const auto &change) {
        DLTensor changed = b_;
        change(changed);
        return PlanOutcome({a_, changed});
    };
    const auto refused = [](const std::string &text) { return Fails(MKI_INVALID_ARGUMENT, "input 1 (b): " + text); };
    EXPECT_THAT(with([](DLTensor &t) { t.device = {kDLCUDA, 1}; }), refused("it is on cuda:1, but the call is on cpu"));
    EXPECT_THAT(with([](DLTensor &t) { t.device = {kDLMetal, 0}; }), refused("the device has DLPack's type 8"));
    EXPECT_THAT(with([&](DLTensor &t) { t.strides = backwards; }), refused("strides [-1] have a negative"));
    EXPECT_THAT(with([&](DLTensor &t) { t.shape = huge; }), refused("the size"));
    EXPECT_THAT(with([](DLTensor &t) { t.shape = nullptr; }), refused("shape is null"));
    EXPECT_THAT(with([](DLTensor &t) { t.ndim = -1; }), refused("rank is -1"));
    EXPECT_THAT(with([](DLTensor &t) { t.ndim = 9; }), refused("rank is 9"));
    EXPECT_THAT(with([](DLTensor &t) { t.dtype.lanes = 4; }), Fails(MKI_UNSUPPORTED, "(b): dtype is float32x4"));
    EXPECT_THAT(with([](DLTensor &t) { t.dtype = {kDLOpaqueHandle, 64, 1}; }), Fails(MKI_UNSUPPORTED, "opaque64"));
    EXPECT_THAT(PlanOutcome({a_, b_}, {b_}), Fails(MKI_INVALID_ARGUMENT, "output 0: it is float32[3]"));
}

TEST_F(CApiTest, ReportsBadNamesAndParametersAndLeavesNoHandle)
{
    MkiCall *call = mul_.get();
    EXPECT_THAT(Outcome(MkiCreateCall("Sofmax", nullptr, &call)), Fails(MKI_NOT_FOUND, "SoftmaxOperation"));
    EXPECT_EQ(call, nullptr);
    EXPECT_THAT(Outcome(MkiCreateCall("TopK", R"({"kk": 1})", &call)), Fails(MKI_INVALID_ARGUMENT, "\"kk\""));
    EXPECT_THAT(Outcome(MkiCreateCall("TopK", R"({"k": )", &call)), Fails(MKI_INVALID_ARGUMENT, "TopK:1:"));
    EXPECT_THAT(Outcome(MkiLoadPlugin("absent.so")), Fails(MKI_NOT_FOUND, "absent.so"));
    std::thread([] { EXPECT_STREQ(MkiGetLastError(), ""); }).join();
}

TEST_F(CApiTest, GivesACodeForEveryNullPointer)
{
    const PlanHandle plan = NewPlan(mul_, {a_, b_});
    const ContextHandle context = NewContext();
    MkiCall *call = nullptr;
    MkiPlan *made = nullptr;
    char *json = nullptr;
    const char *name = nullptr;
    size_t size = 0;
    const std::pair<std::string, const char *> outcomes[] = {
        {Outcome(MkiListOperations(nullptr)), "json"},
        {Outcome(MkiLoadPlugin(nullptr)), "file"},
        {Outcome(MkiCreateCall(nullptr, nullptr, &call)), "operation"},
        {Outcome(MkiCreateCall("Copy", nullptr, nullptr)), "call"},
        {Outcome(MkiPinKernel(nullptr, "")), "call"},
        {Outcome(MkiPinKernel(mul_.get(), nullptr)), "kernel"},
        {Outcome(MkiRequirePromise(nullptr, "strided")), "call"},
        {Outcome(MkiRequirePromise(mul_.get(), nullptr)), "promise"},
        {Outcome(MkiSetThreads(nullptr, 1)), "call"},
        {Outcome(MkiSetTile(nullptr, row_, 1)), "call"},
        {Outcome(MkiSetTile(mul_.get(), nullptr, 1)), "extents"},
        {Outcome(MkiCreatePlan(nullptr, &a_, 1, nullptr, 0, &made)), "call"},
        {Outcome(MkiCreatePlan(mul_.get(), nullptr, 1, nullptr, 0, &made)), "inputs"},
        {Outcome(MkiCreatePlan(mul_.get(), &a_, 1, nullptr, 0, nullptr)), "plan"},
        {Outcome(MkiExplain(nullptr, &a_, 1, nullptr, 0, nullptr, &json)), "call"},
        {Outcome(MkiExplain(mul_.get(), &a_, 1, nullptr, 0, nullptr, nullptr)), "json"},
        {Outcome(MkiGetKernelName(nullptr, &name)), "plan"},
        {Outcome(MkiGetKernelName(plan.get(), nullptr)), "name"},
        {Outcome(MkiGetScratchBytes(nullptr, &size)), "plan"},
        {Outcome(MkiGetScratchBytes(plan.get(), nullptr)), "bytes"},
        {Outcome(MkiGetOutputCount(nullptr, &size)), "plan"},
        {Outcome(MkiGetOutputCount(plan.get(), nullptr)), "count"},
        {Outcome(MkiGetOutput(nullptr, 0, &out_, &size)), "plan"},
        {Outcome(MkiGetOutput(plan.get(), 0, nullptr, &size)), "tensor"},
        {Outcome(MkiGetOutput(plan.get(), 0, &out_, nullptr)), "bytes"},
        {Outcome(MkiCreateContext(kCpuDevice, nullptr, nullptr)), "context"},
        {Outcome(MkiReserveScratch(nullptr, 1)), "context"},
        {Outcome(MkiUseScratch(nullptr, y_, 1)), "context"},
        {Outcome(MkiRun(nullptr, plan.get(), &a_, 1, &out_, 1)), "context"},
        {Outcome(MkiRun(context.get(), nullptr, &a_, 1, &out_, 1)), "plan"},
        {Outcome(MkiRun(context.get(), plan.get(), &a_, 1, nullptr, 1)), "outputs"},
        {Outcome(MkiSynchronize(nullptr)), "context"},
    };
    for (const auto &[outcome, argument] : outcomes) {
        EXPECT_THAT(outcome, Fails(MKI_INVALID_ARGUMENT, StrCat(": ", argument, " is null")));
    }
    MkiDestroyCall(nullptr);
    MkiDestroyPlan(nullptr);
    MkiDestroyContext(nullptr);
    MkiFreeText(nullptr);
}

TEST_F(CApiTest, UsesTheCallersScratchAndLetsNoExceptionThrough)
{
    OperationSpec scale = ScaleOperation();
    scale.kernels[0].cpu = [](const KernelArgs &) -> Status { throw std::runtime_error("from a plug-in"); };
    ASSERT_TRUE(RegisterPlugin({.operations = {scale}}).Ok());

    const CallHandle call = NewCall("Scale");
    int64_t one[] = {1};
    double numbers[2] = {};
    const DLTensor wide = DlView(numbers, one, {kDLFloat, 64, 1});
    EXPECT_THAT(RunPlan(NewPlan(call, {wide}), {wide}, {wide}), Fails(MKI_INTERNAL_ERROR, "MkiRun: from a plug-in"));

    EXPECT_EQ(Outcome(MkiRequirePromise(call.get(), "strided")), "OK");
    const PlanHandle plan = NewPlan(call, {b_});
    const ContextHandle context = NewContext();
    size_t bytes = 0;
    alignas(16) std::byte scratch[12];
    EXPECT_EQ(Outcome(MkiGetScratchBytes(plan.get(), &bytes)), "OK");
    ASSERT_EQ(bytes, sizeof(scratch));
    EXPECT_EQ(Outcome(MkiUseScratch(context.get(), scratch, bytes - 1)), "OK");
    EXPECT_THAT(RunPlan(plan, {b_}, {DlView(y_, row_)}, context), Fails(MKI_RESOURCE_EXHAUSTED, "12 bytes"));
    EXPECT_EQ(Outcome(MkiUseScratch(context.get(), scratch, bytes)), "OK");
    EXPECT_EQ(RunPlan(plan, {b_}, {DlView(y_, row_)}, context), "OK");
    EXPECT_EQ(y_[2], 2000);
}

using CApiOnAGpu = GpuFixture;

TEST_F(CApiOnAGpu, RunsOnTheCallersStreamAndReportsBadDataAtSynchronize)
{
    constexpr DLDevice kDevice = {kDLCUDA, 0};
    int64_t three[] = {3};
    int64_t two[] = {2};
    auto *y = Allocate<float>(2);
    DlTensors inputs = {DlView(Upload<float>({10, 20, 30}), three), DlView(Upload<int64_t>({2, 0}), two, kInt64)};
    DLTensor output = DlView(y, two);
    inputs[0].device = inputs[1].device = output.device = kDevice;
    const PlanHandle plan = NewPlan(NewCall("Gather"), inputs);
    const ContextHandle context = NewContext(kDevice, stream_.Handle());
    EXPECT_EQ(RunPlan(plan, inputs, {output}, context), "OK");
    EXPECT_THAT(Download(y, 2), ElementsAre(30, 10));
    EXPECT_THAT(RunPlan(plan, inputs, {output}), Fails(MKI_INVALID_ARGUMENT, "but the context is for cpu"));

    inputs[1].data = Upload<int64_t>({1, 7});
    EXPECT_EQ(RunPlan(plan, inputs, {output}, context), "OK");
    EXPECT_THAT(Outcome(MkiSynchronize(context.get())), Fails(MKI_OUT_OF_RANGE, "is 7"));
}

} // namespace
} // namespace Mki
