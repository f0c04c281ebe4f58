// The typed functions of `mki::torch`, through FlagGems' names, beside ATen's CPU operators.
#include <gtest/gtest.h>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/tensor.h>

#include "flag_gems/operators.h"

namespace Mki::TorchFunctionTests {
namespace {

testing::AssertionResult Close(const at::Tensor &actual, const at::Tensor &expected)
{
    if (actual.dtype() != expected.dtype() || actual.sizes() != expected.sizes()) {
        return testing::AssertionFailure()
               << actual.toString() << actual.sizes() << ", expected " << expected.toString() << expected.sizes();
    }
    return testing::AssertionResult(actual.allclose(expected, 1e-5, 1e-5)) << "the values differ";
}

TEST(TorchFunctions, PromoteDtypesAsATenDoes)
{
    const at::Tensor x = at::randn({3, 4}) * 5;
    const at::Tensor whole = x.to(at::kShort);
    EXPECT_TRUE(Close(flag_gems::add_tensor(whole, x[0], 2.5), whole.add(x[0], 2.5)));
    EXPECT_TRUE(Close(flag_gems::add_scalar(whole, 3, 2), whole.add(3, 2)));
    EXPECT_TRUE(Close(flag_gems::add_scalar(whole, 0.5), whole.add(0.5)));
    EXPECT_TRUE(Close(flag_gems::true_div(whole, whole.abs() + 1), whole.div(whole.abs() + 1)));
    EXPECT_TRUE(Close(flag_gems::sum(x > 0), (x > 0).sum()));
    EXPECT_TRUE(Close(flag_gems::cat({whole, x, x[0].narrow(0, 0, 0)}, 1), at::cat({whole, x}, 1)));
    EXPECT_TRUE(Close(flag_gems::to_copy(x.t(), at::kHalf), x.t().to(at::kHalf)));
    at::Tensor target = whole.clone();
    EXPECT_THROW(flag_gems::add_tensor_inplace(target, x), c10::TypeError);
    EXPECT_TRUE(Close(flag_gems::copy_(target, x[1]), whole[1].expand({3, 4})));
}

TEST(TorchFunctions, MultiplyReduceAndSort)
{
    const at::Tensor x = at::randn({3, 4});
    const at::Tensor square = x.mm(x.t());
    EXPECT_TRUE(Close(flag_gems::mm_tensor(x, x.t()), square));
    EXPECT_TRUE(Close(Torch::Linear(x, x, square[0]), square + square[0]));
    EXPECT_TRUE(Close(flag_gems::addmm(square[0], x, x.t(), 2, 3), square[0].addmm(x, x.t(), 2, 3)));
    EXPECT_TRUE(Close(flag_gems::addmm(square / 0, x, x.t(), 0), square));
    EXPECT_TRUE(Close(flag_gems::sum_dim(x, {0}, true), x.sum(0, true)));
    EXPECT_TRUE(Close(flag_gems::argmax(x.t(), std::nullopt, true), x.t().argmax(std::nullopt, true)));
    EXPECT_TRUE(Close(std::get<1>(flag_gems::max_dim(x, 0, false)), std::get<1>(x.max(0))));
    EXPECT_TRUE(Close(std::get<0>(flag_gems::topk(x, 2)), std::get<0>(x.topk(2))));
    const at::Tensor ties = x > 0;
    EXPECT_TRUE(Close(std::get<1>(flag_gems::sort(ties, 0, true)), std::get<1>(ties.sort(true, 0, true))));
}

TEST(TorchFunctions, NormaliseAndDifferentiateASoftmax)
{
    at::Tensor x = at::randn({3, 4});
    const at::Tensor weight = at::randn({4});
    EXPECT_TRUE(Close(flag_gems::gemma_rms_norm(x, weight), at::rms_norm(x, {4}, weight + 1, 1e-5)));
    EXPECT_TRUE(Close(Torch::LayerNorm(x, weight, weight), at::layer_norm(x, {4}, weight, weight)));
    at::Tensor residual = at::randn({3, 4});
    const at::Tensor sum = x + residual;
    flag_gems::fused_add_rms_norm(x, residual, weight);
    EXPECT_TRUE(Close(residual, sum));
    EXPECT_TRUE(Close(x, at::rms_norm(sum, {4}, weight, 1e-5)));

    const at::Tensor ours = sum.clone().requires_grad_();
    const at::Tensor theirs = sum.clone().requires_grad_();
    flag_gems::softmax(ours, 0, false).backward(x);
    theirs.softmax(0).backward(x);
    EXPECT_TRUE(Close(ours.grad(), theirs.grad()));
    EXPECT_THROW(flag_gems::rms_norm(ours, weight), c10::ValueError);
}

TEST(TorchFunctions, RotateCacheAndAttend)
{
    const at::Tensor q = at::randn({2, 3, 1, 2});
    const at::Tensor cos = at::tensor({1.0F, 0.0F, -1.0F}).view({3, 1});
    const at::Tensor k = std::get<1>(flag_gems::rotary_embedding(q, q, cos, 1 - cos.abs()));
    EXPECT_TRUE(Close(k.select(1, 1), q.select(1, 1).flip(-1) * at::tensor({-1.0F, 1.0F})));
    EXPECT_TRUE(Close(k.select(1, 2), -q.select(1, 2)));

    const auto byHead = [](const at::Tensor &x) { return x.transpose(1, 2); };
    const at::Tensor expected =
        byHead(at::scaled_dot_product_attention(byHead(q), byHead(k), byHead(q), {}, 0, true)).flatten(0, 1);
    const at::Tensor starts = at::tensor({0, 3, 6});
    const at::Tensor tokens = q.flatten(0, 1);
    EXPECT_TRUE(Close(std::get<0>(flag_gems::flash_attn_varlen_func(tokens, k.flatten(0, 1), tokens, 3, starts, 3,
                                                                    starts, {}, {}, 0, {}, true)),
                      expected));
    at::Tensor keys = flag_gems::zeros({2, 4, 1, 2});
    at::Tensor values = flag_gems::zeros({2, 4, 1, 2});
    flag_gems::reshape_and_cache_flash(k.flatten(0, 1), tokens, keys, values, at::tensor({4, 5, 6, 0, 1, 2}), "auto",
                                       {}, {});
    const auto attend = [&](const std::optional<at::Tensor> &slopes) {
        return flag_gems::flash_attn_varlen_func(tokens, keys, values, 3, starts, 3, {}, at::tensor({3, 3}), {}, 0, {},
                                                 true, {}, 0, slopes, false, false, at::tensor({1, 0}).view({2, 1}));
    };
    EXPECT_TRUE(Close(std::get<0>(attend({})), expected));
    EXPECT_THROW(attend(cos), c10::NotImplementedError);
}

} // namespace
} // namespace Mki::TorchFunctionTests
