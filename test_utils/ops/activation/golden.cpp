#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp_min.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/sigmoid.h>
#include <ATen/ops/silu.h>

#include <utility>

#include "asdops/params/activation.h"
#include "test_utils/ops/shared/row_golden.h"

namespace Mki::Test::ActivationOp {
using namespace RowGoldens;
namespace {

using AsdOps::OpParam::Activation;

// Returns the gate and up halves for a gated activation, and otherwise x and an undefined tensor.
std::pair<at::Tensor, at::Tensor> Halves(Activation::ActivationType type, const at::Tensor &x)
{
    if (type != Activation::ACTIVATION_SWIGLU && type != Activation::ACTIVATION_GEGLU) {
        return {x, {}};
    }
    const int64_t half = x.size(-1) / 2;
    return {x.narrow(-1, 0, half), x.narrow(-1, half, half)};
}

// LibTorch's GELUs add 1 to erf or tanh, which leaves nothing of the negative tail even in float64.
at::Tensor Activate(Activation::ActivationType type, const at::Tensor &x)
{
    constexpr double kTanhScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    switch (type) {
    case Activation::ACTIVATION_RELU: return x.relu();
    case Activation::ACTIVATION_SIGMOID: return x.sigmoid();
    case Activation::ACTIVATION_SILU:
    case Activation::ACTIVATION_SWIGLU: return at::silu(x);
    case Activation::ACTIVATION_GELU: return x * (x / -std::numbers::sqrt2).erfc() / 2;
    default: return x * (2 * kTanhScale * (x + 0.044715 * x * x * x)).sigmoid();
    }
}

Status ActivationGolden(const GoldenContext &context)
{
    const auto type = context.opDesc.specificParam.Get<Activation>().activationType;
    const auto [x, up] = Halves(type, Widen(Input(context, 0)));
    return ExpectRounded(context, up.defined() ? Activate(type, x) * up : Activate(type, x));
}

Result<Baseline> ActivationBaseline(const GoldenContext &context)
{
    const auto type = context.opDesc.specificParam.Get<Activation>().activationType;
    return AsBaseline([type, halves = Halves(type, Input(context, 0)), y = Output(context, 0)]() mutable {
        const auto &[x, up] = halves;
        switch (type) {
        case Activation::ACTIVATION_RELU: at::clamp_min_out(y, x, 0); break;
        case Activation::ACTIVATION_SIGMOID: at::sigmoid_out(y, x); break;
        case Activation::ACTIVATION_SILU:
        case Activation::ACTIVATION_SWIGLU: at::silu_out(y, x); break;
        default: at::gelu_out(y, x, type == Activation::ACTIVATION_GELU ? "none" : "tanh");
        }
        if (up.defined()) {
            y.mul_(up);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(ActivationOperation, .golden = &ActivationGolden, .baseline = &ActivationBaseline)

} // namespace Mki::Test::ActivationOp
