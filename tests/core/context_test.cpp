// The registry, and calls by name.
#include <cstdlib>
#include <iostream>
#include <vector>

#include "asdops/context.h"
#include "asdops/params/params.h"
#include "tests/core/expect.h"

namespace Mki {
namespace {

using AsdOps::OpParam::Elewise;

TEST(Registry, FindsAnOperationAsPeopleSpellIt)
{
    for (const char *name : {"MaskedFillOperation", "maskedfill", "MASKEDFILLOPERATION"}) {
        ASSERT_NE(AutoGen::GetOpByName(name), nullptr) << name;
        EXPECT_EQ(AutoGen::GetOpByName(name)->GetName(), "MaskedFillOperation");
    }
    EXPECT_EQ(AutoGen::GetOpByName(""), nullptr);
    EXPECT_TRUE(Fails(FindOperation("Gahter").GetStatus(), ErrorCode::NOT_FOUND, R"(did you mean "GatherOperation"?)"));
    EXPECT_TRUE(std::ranges::is_sorted(GetOperations(), {}, &Operation::GetName));
}

TEST(Registry, SendsTheNameOfAFunctionToItsOperation)
{
    const std::pair<const char *, const char *> hints[] = {{"Gelu", "ActivationOperation with activationType"},
                                                           {"add", "ElewiseOperation with elewiseType"},
                                                           {"LayerNorm", "NormOperation with normType \"LAYER_NORM\""},
                                                           {"Conv", "the choices are ActivationOperation, "}};
    for (const auto &[name, hint] : hints) {
        EXPECT_TRUE(Fails(FindOperation(name).GetStatus(), ErrorCode::NOT_FOUND, hint));
    }
}

TEST(Context, FindsAnOverlapAmongThousandsOfOutputs)
{
    constexpr int64_t kParts = 3000;
    std::vector<float> x(2 * kParts, 1);
    std::vector<float> y(x.size());
    AsdOps::OpParam::Split split;
    std::vector<Tensor> parts;
    for (int64_t i = 0; i < kParts; ++i) {
        split.sizes.push_back(2);
        parts.push_back(ViewOf(std::span(y).subspan(i * 7 % kParts * 2, 2), {2}));
    }
    const Tensor input = ViewOf(x, {2 * kParts});
    Context context;
    EXPECT_TRUE(Succeeds(context.Run("Split", split, {&input, 1}, parts)));
    EXPECT_EQ(y, x);
    parts[2500] = ViewOf(std::span(y).subspan(1, 2), {2});
    EXPECT_TRUE(IsInvalid(context.Run("Split", split, {&input, 1}, parts), "output 2500 overlaps output"));
    parts[2500] = ViewOf(std::span(x).last(2), {2});
    EXPECT_TRUE(IsInvalid(context.Run("Split", split, {&input, 1}, parts), "output 2500 overlaps input 0"));
}

TEST(Context, DropsPlansWhoseStateOutgrowsItsLimit)
{
    constexpr size_t kLimit = size_t{3} << 20;
    Context context({.maxPlanBytes = kLimit});
    if (!context.Pin("MatMul", "MatMulF32OneDnnKernel").Ok()) {
        GTEST_SKIP() << "built without oneDNN";
    }
    const std::vector<float> factor(size_t{256} * 128, 1);
    std::vector<float> y(factor.size());
    for (int64_t rows = 128; rows < 136; ++rows) {
        ASSERT_TRUE(
            Succeeds(context.Run("MatMul", AsdOps::OpParam::MatMul{},
                                 {ViewOf(factor, {rows, 128}), ViewOf(factor, {128, 128})}, {ViewOf(y, {rows, 128})})));
        EXPECT_GT(context.GetPlanCacheStats().stateBytes, 0U);
        EXPECT_LE(context.GetPlanCacheStats().stateBytes, kLimit);
    }
    EXPECT_LE(context.GetPlanCacheStats().plans, 3U);
}

TEST(Registry, EveryRowIsReachedByItsOwnName)
{
    for (const Operation *operation : GetOperations()) {
        for (const KernelRow &row : operation->GetSpec().kernels) {
            EXPECT_EQ(*operation->FindKernel(row.name), &row) << row.name;
        }
    }
}

// Multiplies or adds 1, 2, ... `count` and itself, and checks the result if there is one.
Status CallOnItself(Context &context, int64_t count, Elewise::ElewiseType function = Elewise::ELEWISE_MUL)
{
    std::vector<float> x;
    std::vector<float> expected;
    for (int64_t i = 1; i <= count; ++i) {
        x.push_back(static_cast<float>(i));
        expected.push_back(static_cast<float>(function == Elewise::ELEWISE_MUL ? i * i : i + i));
    }
    std::vector<float> y(count);
    MKI_RETURN_IF_ERROR(
        context.Run("Elewise", Elewise{function}, {ViewOf(x, {count}), ViewOf(x, {count})}, {ViewOf(y, {count})}));
    EXPECT_EQ(y, expected);
    return {};
}

std::string Stats(const Context &context)
{
    const PlanCacheStats stats = context.GetPlanCacheStats();
    return StrCat(stats.plans, " plans, ", stats.hits, " hits, ", stats.misses, " misses");
}

TEST(Context, KeepsAPlanForEachShapeAndParameter)
{
    Context context;
    for (int round = 0; round < 2; ++round) {
        EXPECT_TRUE(Succeeds(CallOnItself(context, 3)));
        EXPECT_TRUE(Succeeds(CallOnItself(context, 4)));
        EXPECT_TRUE(Succeeds(CallOnItself(context, 3, Elewise::ELEWISE_ADD)));
        context = Context(std::move(context));
    }
    EXPECT_EQ(Stats(context), "3 plans, 3 hits, 3 misses");
}

TEST(Context, DropsTheLeastRecentlyUsedPlan)
{
    Context context({.maxPlans = 2});
    for (const int64_t count : {1, 2, 1, 3, 1, 2}) {
        EXPECT_TRUE(Succeeds(CallOnItself(context, count)));
    }
    EXPECT_EQ(Stats(context), "2 plans, 2 hits, 4 misses");
    EXPECT_FALSE(CallOnItself(context, 1, Elewise::ELEWISE_UNDEFINED).Ok());
    EXPECT_TRUE(Succeeds(CallOnItself(context, 1)));
    EXPECT_EQ(Stats(context), "2 plans, 3 hits, 5 misses") << "a refused call costs no plan";
}

TEST(Context, AlwaysKeepsOnePlan)
{
    Context context({.maxPlans = 0});
    for (const int64_t count : {1, 2, 2}) {
        EXPECT_TRUE(Succeeds(CallOnItself(context, count)));
    }
    EXPECT_EQ(Stats(context), "1 plans, 1 hits, 2 misses");
}

TEST(Context, APinHoldsForCallsThatWereAlreadyPlanned)
{
    Context context;
    EXPECT_TRUE(Succeeds(CallOnItself(context, 3)));
    EXPECT_TRUE(Succeeds(context.Pin("Elewise", "MulF16Kernel")));
    EXPECT_TRUE(
        Fails(CallOnItself(context, 3), ErrorCode::UNSUPPORTED, "MulF16Kernel: input 0 is float32, needs float16"));
    EXPECT_TRUE(Fails(context.Pin("Elewise", "MulF23Kernel"), ErrorCode::NOT_FOUND, "did you mean"));
    EXPECT_FALSE(CallOnItself(context, 3).Ok());
    EXPECT_TRUE(Succeeds(context.Pin("Elewise", "")));
    EXPECT_TRUE(Succeeds(CallOnItself(context, 3)));
}

TEST(Context, NeverRunsACallForAnotherDevice)
{
    Target absent = *Target::Named("h100");
    absent.device.ordinal = 999;
    Context onGpu({.target = absent});
    EXPECT_TRUE(Fails(CallOnItself(onGpu, 3), ErrorCode::DEVICE_ERROR, "no CUDA device"));
    EXPECT_TRUE(Fails(onGpu.Synchronize(), ErrorCode::DEVICE_ERROR, "no CUDA device"));
    EXPECT_TRUE(IsInvalid(onGpu.Run("Elewise", LaunchParam()), "the call is for cpu, but the context is for cuda:999"));
}

// A call that needs scratch: a draw from weights of which only the last is not zero.
Status Draw(Context &context, int64_t count)
{
    std::vector<float> weights(count);
    weights.back() = 1;
    int64_t drawn[1] = {};
    MKI_RETURN_IF_ERROR(
        context.Run("Multinomial", AsdOps::OpParam::Multinomial(), {ViewOf(weights, {count})}, {ViewOf(drawn, {1})}));
    EXPECT_EQ(drawn[0], count - 1);
    return {};
}

TEST(Context, GrowsItsOwnScratchButNotTheCallers)
{
    Context context;
    for (const int64_t count : {1 << 12, 1 << 18, 1 << 12}) {
        EXPECT_TRUE(Succeeds(Draw(context, count)));
    }
    EXPECT_TRUE(Fails(context.ReserveScratch(SIZE_MAX), ErrorCode::RESOURCE_EXHAUSTED, "cannot allocate"));
    EXPECT_TRUE(Succeeds(Draw(context, 1 << 18)));

    std::vector<std::byte> own(1 << 22);
    context.UseScratch(std::span(own).first(8));
    EXPECT_TRUE(Fails(Draw(context, 1 << 18), ErrorCode::RESOURCE_EXHAUSTED, "has 8 from UseScratch"));
    context.UseScratch(own);
    EXPECT_TRUE(Succeeds(Draw(context, 1 << 18)));
    EXPECT_FALSE(own == std::vector<std::byte>(own.size()));
}

TEST(Context, PassesItsExecutorToKernels)
{
    struct Backwards : Executor {
        void ParallelFor(int64_t tasks, TaskFunction run) override
        {
            for (; tasks > 0; ++done) {
                run(--tasks);
            }
        }
        int64_t done = 0;
    } executor;
    Context context({.target = Target::Cpu(4), .executor = &executor});
    EXPECT_TRUE(Succeeds(CallOnItself(context, 1 << 20)));
    EXPECT_GT(executor.done, 1);
}

// The variable is read at first use, so each of these needs a new process.
[[noreturn]] void CallWithPins(const char *pins)
{
    setenv("MKI_PIN", pins, 1);
    Context context;
    std::cerr << "elewise " << CallOnItself(context, 3).ToString() << ", draw " << Draw(context, 3).ToString();
    std::exit(0);
}

TEST(PinVariable, BindsOnlyItsOwnOperationUnlessItIsMisspelled)
{
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const testing::ExitedWithCode exits(0);
    EXPECT_EXIT(CallWithPins("MulF16Kernel"), exits, "elewise UNSUPPORTED.*draw OK");
    EXPECT_EXIT(CallWithPins("MulF16Kernel, mulf32kernel"), exits, "elewise OK, draw OK");
    EXPECT_EXIT(CallWithPins("MulF32Kernel,Mulf23"), exits, "elewise NOT_FOUND.*draw NOT_FOUND");
}

} // namespace
} // namespace Mki
