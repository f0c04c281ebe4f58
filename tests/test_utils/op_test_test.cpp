#include <gmock/gmock.h>

#include <vector>

#include "asdops/params/params.h"
#include "test_utils/op_test.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Elewise;
using namespace testing;

const UtOpDesc kAdd = {"ElewiseOperation", Elewise{Elewise::ELEWISE_ADD}};
const TensorDesc kFloats = {TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_ND, {30, 20}};

template <class T> std::vector<T> Elements(const Tensor &tensor)
{
    return {StorageOf<T>(tensor).begin(), StorageOf<T>(tensor).end()};
}

// The random inputs of one run.
template <class T> std::vector<std::vector<T>> InputsOf(MkiOpTest &test)
{
    const TensorDesc desc = {DtypeOf<T>(), TENSOR_FORMAT_ND, {600}};
    std::vector<std::vector<T>> inputs;
    test.Golden([&](const GoldenContext &context) {
        inputs = {Elements<T>(context.hostInTensors[0]), Elements<T>(context.hostInTensors[1])};
        return Status();
    });
    EXPECT_TRUE(test.Run(kAdd, {desc, desc}).Ok());
    return inputs;
}

TEST(OpTest, LaunchesTheKernelAndKeepsItsOutputs)
{
    const std::vector<float> a = {1, 2, 3};
    const std::vector<float> b = {10};
    MkiOpTest test;
    ASSERT_EQ(test.RunOn(kAdd, {ViewOf(a, {3}), ViewOf(b, {})}).Message(), "");
    EXPECT_EQ(test.LastRun().kernel, "AddF32Kernel");
    EXPECT_THAT(Elements<float>(test.LastRun().outputs.at(0)), ElementsAre(11, 12, 13));
}

TEST(OpTest, ReturnsTheFailureOfTheGoldenThatItIsGiven)
{
    MkiOpTest test;
    test.Golden([](const GoldenContext &) { return Status::FailStatus(ErrorCode::CHECK_FAILED, "not so"); });
    EXPECT_EQ(test.Run(kAdd, {kFloats, kFloats}).ToString(), "CHECK_FAILED: AddF32Kernel: not so");
}

TEST(OpTest, MisalignsRandomInputsAsItIsTold)
{
    MkiOpTest test;
    uintptr_t address = 0;
    test.InputOffset(3).Golden([&](const GoldenContext &context) {
        address = reinterpret_cast<uintptr_t>(context.hostInTensors[0].data);
        return Status();
    });
    ASSERT_TRUE(test.Run(kAdd, {kFloats, kFloats}).Ok());
    EXPECT_EQ(address % 64, 3 * sizeof(float));
}

TEST(OpTest, ToleratesWhatItIsToldTo)
{
    MkiOpTest test;
    test.Golden([](const GoldenContext &context) { return context.ExpectOutput(0, context.hostInTensors[0]); });
    EXPECT_EQ(test.Run(kAdd, {kFloats, kFloats}).Code(), ErrorCode::CHECK_FAILED);
    EXPECT_TRUE(test.Tolerate({.atol = 1.001}).Run(kAdd, {kFloats, kFloats}).Ok());
}

TEST(OpTest, DrawsEachInputAnewOverTheWholeRange)
{
    MkiOpTest test;
    const auto floats = InputsOf<float>(test.FloatRand(-30, 70));
    EXPECT_THAT(floats.at(0), AllOf(Each(AllOf(Ge(-30), Le(70))), Contains(Lt(-25)), Contains(Gt(65))));
    EXPECT_NE(floats.at(0), floats.at(1));
    EXPECT_THAT(InputsOf<int32_t>(test.IntRand(-1, 1)).at(0), AllOf(Each(AnyOf(-1, 0, 1)), IsSupersetOf({-1, 0, 1})));
}

TEST(OpTest, RepeatsItsInputsUntilTheSeedChanges)
{
    MkiOpTest test;
    const auto first = InputsOf<float>(test);
    EXPECT_EQ(InputsOf<float>(test), first);
    EXPECT_NE(InputsOf<float>(test.Seed(1)), first);
}

TEST(OpTest, RunsThePinnedKernelOrNone)
{
    MkiOpTest test;
    EXPECT_TRUE(test.Pin("AddF32StridedKernel").Run(kAdd, {kFloats, kFloats}).Ok());
    EXPECT_EQ(test.LastRun().kernel, "AddF32StridedKernel");
    EXPECT_EQ(test.Pin("AddF16Kernel").Run(kAdd, {kFloats, kFloats}).Code(), ErrorCode::UNSUPPORTED);
    EXPECT_THAT(test.LastRun().outputs, IsEmpty());
}

TEST(OpTest, NamesWhatIsWrongWithItsOwnArguments)
{
    MkiOpTest test;
    EXPECT_THAT(test.Run({"Elewize"}, {}).ToString(), AllOf(StartsWith("NOT_FOUND"), HasSubstr("ElewiseOperation")));
    EXPECT_THAT(test.Run(kAdd, {kFloats, {TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_ND, {-1}}}).Message(),
                AllOf(HasSubstr("input 1"), HasSubstr("negative")));
    EXPECT_THAT(test.FloatRand(1, 0).Run(kAdd, {kFloats, kFloats}).Message(), HasSubstr("FloatRand"));
}

} // namespace
} // namespace Mki::Test
