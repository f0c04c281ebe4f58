// The harness must be able to fail: each test plants one fault in a kernel that doubles its input.
#include <gmock/gmock.h>

#include <vector>

#include "test_utils/reference.h"

namespace Mki::Test {
namespace {

using testing::HasSubstr;

enum class Fault : uint8_t { NONE, WRONG, UNWRITTEN, PAST_END, BEFORE_START, INPUT, GAP, SCRATCH_READ, PAST_SCRATCH };
MKI_ENUM(Fault, NONE, WRONG, UNWRITTEN, PAST_END, BEFORE_START, INPUT, GAP, SCRATCH_READ, PAST_SCRATCH);

struct Doubling {
    Fault fault = Fault::NONE;
};
MKI_FIELDS(Doubling, fault);

constexpr int64_t kCount = 5;

Status DoubleWithFault(const KernelArgs &args)
{
    const Fault fault = args.launch.GetParam<Doubling>().fault;
    const int64_t stride = args.launch.GetOutDesc(0).Strides()[0];
    const auto *x = args.In<float>(0);
    auto *y = args.Out<float>(0);
    for (int64_t i = fault == Fault::UNWRITTEN ? 1 : 0; i < kCount; ++i) {
        y[i * stride] = 2 * x[i];
    }
    switch (fault) {
    case Fault::WRONG: y[3] += 1; break;
    case Fault::PAST_END: y[kCount] = 0; break;
    case Fault::BEFORE_START: y[-1] = 0; break;
    case Fault::INPUT: const_cast<float *>(x)[2] = 0; break;
    case Fault::GAP: y[1] = 0; break;
    case Fault::SCRATCH_READ: y[4] += *args.Scratch<float>(); break;
    case Fault::PAST_SCRATCH: args.Scratch<float>()[1] = 0; break;
    default: break;
    }
    return {};
}

const Operation &DoublingOperation()
{
    static constexpr KernelFamily kFamily = {.name = "doubling",
                                             .tiling =
                                                 [](const LaunchParam &, KernelInfo &info) {
                                                     info.SetScratchBytes(sizeof(float));
                                                     return Status();
                                                 },
                                             .promises = {Promise::STRIDED, Promise::IN_PLACE}};
    static const Operation kOperation({.name = "DoublingOperation",
                                       .param = &kParamTypeOf<Doubling>,
                                       .inputs = {{"x"}},
                                       .inferShape =
                                           [](const LaunchParam &, Shapes &shapes) {
                                               shapes.push_back({TENSOR_DTYPE_FLOAT, {kCount}});
                                               return Status();
                                           },
                                       .inPlace = {{0, 0}},
                                       .kernels = {{"DoublingKernel", &kFamily, {}, &DoubleWithFault}}});
    return kOperation;
}

class GuardedRun : public testing::Test {
protected:
    std::string Verdict(Fault fault, const OutputLayout &layout = {})
    {
        RegisterReference({"DoublingOperation", [](const GoldenContext &context) {
                               const std::vector<float> doubled = {0, 4, 6, 8, 10};
                               return context.ExpectOutput(0, ViewOf(doubled, {kCount}));
                           }});
        const GuardedResult result = RunGuarded(DoublingOperation(), Call(fault), layout);
        const GoldenContext context = ContextOfRun(DoublingOperation(), Call(fault), result);
        const Status status = result.status.Ok() ? CheckAgainstGolden(context) : result.status;
        return status.Ok() ? "passed" : status.ToString();
    }

    LaunchParam Call(Fault fault)
    {
        LaunchParam call;
        call.SetParam(Doubling{fault});
        call.AddInTensor(ViewOf(input_, {kCount}));
        return call;
    }

    std::vector<float> input_ = {0, 2, 3, 4, 5};
};

TEST_F(GuardedRun, PassesACorrectKernelInEveryLayout)
{
    EXPECT_EQ(Verdict(Fault::NONE), "passed");
    EXPECT_EQ(Verdict(Fault::NONE, {.strides = {{3}}}), "passed");
    EXPECT_EQ(Verdict(Fault::NONE, {.offset = 3}), "passed");
    EXPECT_EQ(Verdict(Fault::NONE, {.inPlace = {{0, 0}}}), "passed");
}

TEST_F(GuardedRun, CatchesAWrongValue)
{
    EXPECT_THAT(Verdict(Fault::WRONG),
                HasSubstr("CHECK_FAILED: output 0: 1 of 5 elements differ; the worst, at [3], is 9, expected 8"));
}

TEST_F(GuardedRun, CatchesAnUnwrittenElementThatShouldBeZero)
{
    EXPECT_THAT(Verdict(Fault::UNWRITTEN), HasSubstr("at [0], is nan, expected 0"));
}

TEST_F(GuardedRun, CatchesAWriteOnEitherSideOfAnOutput)
{
    EXPECT_THAT(Verdict(Fault::PAST_END), HasSubstr("output 0: the kernel wrote past the end, at byte 20 of 20"));
    EXPECT_THAT(Verdict(Fault::PAST_END, {.inPlace = {{0, 0}}}), HasSubstr("output 0: the kernel wrote past the end"));
    EXPECT_THAT(Verdict(Fault::BEFORE_START), HasSubstr("output 0: the kernel wrote before the start"));
}

TEST_F(GuardedRun, CatchesAWriteBetweenTheElementsOfAStridedOutput)
{
    EXPECT_THAT(Verdict(Fault::GAP, {.strides = {{2}}}), HasSubstr("changed a gap between its elements, at byte 4"));
}

TEST_F(GuardedRun, CatchesAChangedInput)
{
    EXPECT_THAT(Verdict(Fault::INPUT), HasSubstr("input 0: the kernel changed it"));
}

TEST_F(GuardedRun, CatchesMisuseOfScratch)
{
    EXPECT_THAT(Verdict(Fault::SCRATCH_READ), HasSubstr("at [4], is nan"));
    EXPECT_THAT(Verdict(Fault::PAST_SCRATCH), HasSubstr("the scratch: the kernel wrote past the end"));
}

TEST_F(GuardedRun, LeavesTheCallersInputsAlone)
{
    const std::vector<float> before = input_;
    Verdict(Fault::INPUT);
    Verdict(Fault::NONE, {.inPlace = {{0, 0}}});
    EXPECT_EQ(input_, before);
}

TEST_F(GuardedRun, RefusesALayoutThatTheCallCannotHave)
{
    EXPECT_THAT(Verdict(Fault::NONE, {.inPlace = {{0, 1}}}), HasSubstr("the call has no such input"));
    EXPECT_THAT(Verdict(Fault::NONE, {.inPlace = {{0, 0}}, .strides = {{2}}}),
                HasSubstr("without being the same view"));
    EXPECT_THAT(Verdict(Fault::NONE, {.strides = {{0}}}), HasSubstr("overlaps itself"));
    input_.pop_back();
    EXPECT_THAT(Verdict(Fault::NONE), HasSubstr("input 0: it has 16 bytes of data"));
}

TEST_F(GuardedRun, AResidentCallLaunchesManyTimesOnItsOwnCopyOfWhatItOverwrites)
{
    const Result<ResidentCall> call = ResidentCall::Prepare(DoublingOperation(), Call(Fault::NONE), {{{0, 0}}});
    ASSERT_TRUE(call.Ok());
    ASSERT_TRUE(call->Launch().Ok());
    ASSERT_TRUE(call->Launch().Ok());
    EXPECT_EQ(StorageOf<float>(call->GetLaunch().GetOutTensor(0))[4], 20);
    EXPECT_EQ(input_[4], 5);
}

} // namespace
} // namespace Mki::Test
