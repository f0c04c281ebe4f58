// `mki::torch` beside ATen's CPU operators, on the device that MKI_TEST_DEVICE names. The GPU bundle compiles this file
// on the GPU machine, so it includes nothing else from tests/.
#include <ATen/ops/embedding.h>
#include <ATen/ops/embedding_backward.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/scalar_tensor.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/StreamGuard.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <limits>

#include "asdops/params/params.h"
#include "bindings/torch/run.h"
#include "flag_gems/operators.h"

namespace Mki {
namespace {

using namespace AsdOps::OpParam;
using Torch::FillScalar;
using Torch::FillScalarInPlace;
using Torch::FillTensor;
using Torch::FillTensorInPlace;

const Elewise kMul = {Elewise::ELEWISE_MUL};
const at::Device kDevice(std::getenv("MKI_TEST_DEVICE") != nullptr ? std::getenv("MKI_TEST_DEVICE") : "cpu");

at::Tensor OnDevice(const at::Tensor &values) { return values.detach().to(kDevice, values.scalar_type(), false, true); }

// Small whole numbers, whose sums and products are exact in every dtype.
at::Tensor Numbers(at::IntArrayRef sizes, at::ScalarType dtype = at::kFloat)
{
    return at::randint(-4, 5, sizes).to(dtype);
}

testing::AssertionResult Equal(const at::Tensor &actual, const at::Tensor &expected)
{
    if (actual.device().type() != kDevice.type() || actual.dtype() != expected.dtype()) {
        return testing::AssertionFailure() << "the result is " << actual.toString();
    }
    return testing::AssertionResult(actual.detach().cpu().equal(expected)) << "the values differ";
}

template <class Error, class Function> testing::AssertionResult Throws(std::string_view text, const Function &function)
{
    try {
        function();
    } catch (const Error &error) {
        const std::string_view message = error.what_without_backtrace();
        return testing::AssertionResult(message.find(text) != std::string_view::npos) << message;
    }
    return testing::AssertionFailure() << "nothing was thrown";
}

template <class Function> uint64_t Launches(const Function &function)
{
    const uint64_t before = Torch::LaunchCount();
    function();
    return Torch::LaunchCount() - before;
}

TEST(TorchRun, TakesViewsAndBroadcasts)
{
    for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16, at::kDouble, at::kInt, at::kLong}) {
        const at::Tensor a = Numbers({6, 7}, dtype);
        const at::Tensor b = Numbers({3}, dtype);
        const auto view = [](const at::Tensor &whole) { return whole.as_strided({5, 3}, {1, 14}, 8); };
        EXPECT_TRUE(Equal(Torch::Run("elewise", kMul, {view(OnDevice(a)), OnDevice(b)})[0], view(a).mul(b)));
    }
}

TEST(TorchRun, KeepsEveryDtype)
{
    for (const at::ScalarType dtype : {at::kChar, at::kByte, at::kShort, at::kBool, at::kHalf, at::kBFloat16}) {
        const at::Tensor x = Numbers({40}, at::kInt).to(dtype);
        const Elewise cast = {Elewise::ELEWISE_CAST, TENSOR_DTYPE_DOUBLE};
        EXPECT_TRUE(Equal(Torch::Run("Elewise", cast, {OnDevice(x)})[0], x.to(at::kDouble)));
    }
}

TEST(TorchRun, TakesAbsentInputsAndGivesEveryOutput)
{
    const at::Tensor x = Numbers({2, 8});
    const std::vector<at::Tensor> outputs = Torch::Run("Norm", Norm(), {OnDevice(x), {}, {}, OnDevice(x)});
    ASSERT_EQ(outputs.size(), 2U);
    EXPECT_TRUE(Equal(outputs[1], x.add(x)));
    const Fill fill = {.value = 3, .dims = {2, 8}};
    EXPECT_TRUE(Equal(Torch::Run("Fill", fill, {}, kDevice)[0], at::full_like(x, 3)));
}

TEST(TorchRun, APackedWeightRemembersItsDescriptor)
{
    const at::Tensor x = Numbers({3, 40});
    const at::Tensor weight = Numbers({20, 40});
    const at::Tensor packed = Torch::Run("PackWeight", PackWeight(), {OnDevice(weight)})[0];
    EXPECT_TRUE(Equal(Torch::Run("Linear", Linear(), {OnDevice(x), packed})[0], x.mm(weight.t())));
    EXPECT_TRUE(Throws<c10::ValueError>("weight has [",
                                        [&] { Torch::Run("Linear", Linear(), {OnDevice(x), OnDevice(packed)}); }));
}

TEST(TorchRun, WritesIntoAViewAndBumpsItsVersion)
{
    at::Tensor expected = Numbers({4, 6});
    const at::Tensor whole = OnDevice(expected);
    const at::Tensor column = whole.as_strided({4}, {6}, 2);
    const int64_t version = whole._version();
    Torch::RunInto("Elewise", kMul, {column, column}, {column});
    expected.select(1, 2).square_();
    EXPECT_TRUE(Equal(whole, expected));
    EXPECT_GT(whole._version(), version);
}

TEST(TorchRun, NamesTheArgumentThatItRefuses)
{
    const at::Tensor x = OnDevice(Numbers({3}));
    const auto with = [&](const at::Tensor &other) { return [=] { Torch::Run("Elewise", kMul, {x, other}); }; };
    EXPECT_TRUE(Throws<c10::ValueError>("input 1 is on meta", with(at::empty({3}, at::kMeta))));
    EXPECT_TRUE(Throws<c10::TypeError>("input 1 is ComplexFloat", with(OnDevice(Numbers({3}, at::kComplexFloat)))));
    EXPECT_TRUE(Throws<c10::ValueError>("input 1 is negated", with(x._neg_view())));
    EXPECT_TRUE(Throws<c10::ValueError>("input 1 requires grad", with(OnDevice(x.cpu()).requires_grad_())));
    EXPECT_TRUE(Throws<c10::ValueError>("ElewiseOperation: ", with(OnDevice(Numbers({4})))));
    EXPECT_TRUE(Throws<c10::ValueError>("did you mean", [&] { Torch::Run("Elewize", kMul, {x, x}); }));
    EXPECT_TRUE(Throws<c10::ValueError>("output 0", [&] { Torch::RunInto("Elewise", kMul, {x, x}, {at::Tensor()}); }));
    EXPECT_TRUE(Throws<c10::ValueError>("not a dense", [] { Torch::Run("Copy", Copy(), {Numbers({3}).to_sparse()}); }));
    EXPECT_TRUE(Throws<c10::NotImplementedError>("on meta", [] { Torch::Run("Fill", Fill(), {}, at::kMeta); }));
}

TEST(TorchEmbedding, RunsOurKernelsForwardAndBackward)
{
    for (const int64_t paddingIdx : {-1, 2}) {
        for (const bool scaled : {false, true}) {
            const at::Tensor weight = Numbers({5, 9}).requires_grad_();
            const at::Tensor indices = at::randint(5, {3, 4}, at::kLong);
            const at::Tensor grad = Numbers({3, 4, 9});
            const at::Tensor expected = at::embedding(weight, indices, paddingIdx, scaled);
            expected.backward(grad);

            const at::Tensor ours = OnDevice(weight).requires_grad_();
            at::Tensor rows;
            EXPECT_EQ(Launches([&] { rows = flag_gems::embedding(ours, OnDevice(indices), paddingIdx, scaled); }), 1U);
            EXPECT_EQ(Launches([&] { rows.backward(OnDevice(grad)); }), 1U);
            EXPECT_TRUE(Equal(rows, expected));
            EXPECT_TRUE(ours.grad().cpu().allclose(weight.grad(), 1e-5, 1e-5));
        }
    }
}

TEST(TorchEmbedding, APaddingIndexThatIsNoRowMeansNone)
{
    const at::Tensor grad = Numbers({20, 3}, at::kBFloat16);
    const at::Tensor indices = at::randint(4, {20}, at::kInt);
    for (const int64_t paddingIdx : {-2, -1, 3, 4}) {
        EXPECT_TRUE(Equal(flag_gems::embedding_backward(OnDevice(grad), OnDevice(indices), 4, paddingIdx),
                          at::embedding_backward(grad, indices, 4, paddingIdx, false, false)));
    }
}

TEST(TorchEmbedding, RefusesSparseGradientsAndBadIndices)
{
    const at::Tensor table = OnDevice(Numbers({4, 3}));
    const at::Tensor four = OnDevice(at::randint(4, 5, {4}, at::kLong));
    using c10::NotImplementedError;
    EXPECT_TRUE(Throws<NotImplementedError>("sparse = true", [&] { Torch::Embedding(table, four, -1, false, true); }));
    EXPECT_TRUE(Throws<NotImplementedError>("sparse = true",
                                            [&] { Torch::EmbeddingBackward(table, four, 5, -1, false, true); }));
    EXPECT_TRUE(Throws<c10::ValueError>("rank 2", [&] { Torch::Embedding(four, four); }));
    EXPECT_TRUE(Throws<c10::IndexError>("is 4, outside 0..3", [&] {
        Torch::Embedding(table, four);
        Torch::Synchronize(kDevice);
    }));
}

TEST(TorchFill, EachFormIsOneLaunch)
{
    const at::Tensor original = Numbers({3, 5}, at::kInt).t();
    const at::Tensor seven = OnDevice(at::scalar_tensor(7, at::kInt));
    at::Tensor self = OnDevice(original);
    at::Tensor made;
    EXPECT_EQ(Launches([&] { made = flag_gems::fill_scalar(self, 5.99); }), 1U);
    EXPECT_TRUE(Equal(made, at::full_like(original, 5)));
    EXPECT_EQ(made.strides(), original.strides());
    EXPECT_EQ(Launches([&] { made = flag_gems::fill_tensor(self, seven); }), 1U);
    EXPECT_TRUE(Equal(made, at::full_like(original, 7)));
    EXPECT_TRUE(Equal(self, original));

    const int64_t version = self._version();
    EXPECT_EQ(Launches([&] { flag_gems::fill_scalar_(self, -9); }), 1U);
    EXPECT_TRUE(Equal(self, at::full_like(original, -9)));
    EXPECT_EQ(Launches([&] { flag_gems::fill_tensor_(self, seven); }), 1U);
    EXPECT_TRUE(Equal(self, at::full_like(original, 7)));
    EXPECT_EQ(self._version(), version + 2);
}

TEST(TorchFill, FollowsAtenOnValuesAndViews)
{
    const at::Tensor original = Numbers({6}, at::kLong);
    at::Tensor self = OnDevice(original);
    constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
    EXPECT_TRUE(Equal(FillScalar(self, kLargest), at::full_like(original, kLargest)));
    EXPECT_TRUE(Equal(FillTensor(self, at::scalar_tensor(-2.5)), at::full_like(original, -2)));
    EXPECT_TRUE(
        Equal(FillTensorInPlace(self, self.as_strided({}, {}, 4)), at::full_like(original, original[4].item())));
    at::Tensor expanded = self.as_strided({3, 6}, {0, 1});
    FillScalarInPlace(expanded, true);
    EXPECT_TRUE(Equal(self, at::full_like(original, 1)));

    EXPECT_TRUE(Throws<c10::ValueError>("rank 0", [&] { FillTensor(self, self); }));
    EXPECT_TRUE(Throws<c10::IndexError>("cannot hold", [&] { FillScalar(self, 1e30); }));
}

TEST(TorchFill, CutsTheGradientAndGivesTheValueItsSum)
{
    const at::Tensor table = OnDevice(Numbers({4, 3})).requires_grad_();
    const at::Tensor value = OnDevice(at::scalar_tensor(2.0)).requires_grad_();
    at::Tensor rows = Torch::Embedding(table, OnDevice(at::randint(4, {5}, at::kLong)));
    const at::Tensor grad = Numbers({5, 3});
    FillTensorInPlace(rows, value).backward(OnDevice(grad));
    EXPECT_TRUE(Equal(table.grad(), at::empty({4, 3}).zero_()));
    EXPECT_TRUE(Equal(value.grad(), grad.sum()));
}

TEST(TorchFill, LeavesALeafAndAnInferenceTensorAsTheyWere)
{
    const at::Tensor original = Numbers({3});
    at::Tensor leaf = OnDevice(original).requires_grad_();
    EXPECT_TRUE(Throws<c10::ValueError>("leaf", [&] { FillScalarInPlace(leaf, 9); }));
    EXPECT_TRUE(Equal(leaf, original));

    at::Tensor inferred = [&] {
        const c10::InferenceMode mode;
        at::Tensor made = OnDevice(original);
        return FillScalarInPlace(made, 8);
    }();
    EXPECT_TRUE(Throws<c10::Error>("inference tensor", [&] { FillScalarInPlace(inferred, 9); }));
    EXPECT_TRUE(Equal(inferred, at::full_like(original, 8)));
}

TEST(TorchStreams, AnErrorInDataStaysWithTheCurrentStream)
{
    if (kDevice.is_cpu()) {
        GTEST_SKIP() << "the CPU has no streams";
    }
    const at::Tensor table = OnDevice(Numbers({4, 3}));
    const at::Tensor four = OnDevice(at::randint(4, 5, {1}, at::kLong));
    Torch::Synchronize(kDevice);
    const c10::Stream side = c10::impl::VirtualGuardImpl(kDevice.type()).getStreamFromGlobalPool(table.device());
    {
        const c10::StreamGuard guard(side);
        Torch::Embedding(table, four);
    }
    side.synchronize();
    EXPECT_NO_THROW(Torch::Synchronize(kDevice));
    const c10::StreamGuard guard(side);
    EXPECT_TRUE(Throws<c10::IndexError>("an earlier call on this stream", [&] { FillScalar(table, 1); }));
    EXPECT_NO_THROW(Torch::Synchronize(kDevice));
}

} // namespace
} // namespace Mki
