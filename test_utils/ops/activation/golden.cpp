#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp_min.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/sigmoid.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include <limits>
#include <utility>

#include "asdops/params/activation.h"
#include "test_utils/ops/shared/row_golden.h"

namespace Mki::Test::ActivationOp {
using namespace RowGoldens;
namespace {

using AsdOps::OpParam::Activation;

// Returns the gate and up halves for a gated activation, and otherwise x and an undefined tensor.
std::pair<at::Tensor, at::Tensor> Halves(Activation::ActivationType type, const at::Tensor &x, const at::Tensor &up)
{
    if (up.defined() || (type != Activation::ACTIVATION_SWIGLU && type != Activation::ACTIVATION_GEGLU &&
                         type != Activation::ACTIVATION_GEGLU_ERF)) {
        return {x, up};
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
    case Activation::ACTIVATION_RELU2: return x.relu().square();
    case Activation::ACTIVATION_SOFTPLUS: return x.relu() + (-x.abs()).exp().log1p();
    case Activation::ACTIVATION_GEGLU_ERF:
    case Activation::ACTIVATION_GELU: return x * (x / -std::numbers::sqrt2).erfc() / 2;
    default: return x * (2 * kTanhScale * (x + 0.044715 * x * x * x)).sigmoid();
    }
}

bool HasSettings(const Activation &param) { return param.alpha != 1 || param.limit || param.upOffset != 0; }

at::Tensor ClampedSwiGlu(const Activation &param, const at::Tensor &x, const at::Tensor &up)
{
    const double limit = param.limit.value_or(std::numeric_limits<float>::infinity());
    const at::Tensor gate = x.clamp_max(limit);
    return gate * (gate * param.alpha).sigmoid_() * (up.clamp(-limit, limit) + param.upOffset);
}

Status ActivationGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Activation>();
    const auto [x, up] = Halves(param.activationType, Input(context, 0), Input(context, 1));
    if (HasSettings(param)) {
        return ExpectRounded(context, ClampedSwiGlu(param, Widen(x), Widen(up)));
    }
    const at::Tensor y = Activate(param.activationType, Widen(x));
    return ExpectRounded(context, up.defined() ? y * Widen(up) : y);
}

Result<Baseline> ActivationBaseline(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Activation>();
    const auto type = param.activationType;
    const auto halves = Halves(type, Input(context, 0), Input(context, 1));
    if (HasSettings(param)) {
        return AsBaseline([=, y = Output(context, 0)] { y.copy_(ClampedSwiGlu(param, halves.first, halves.second)); });
    }
    return AsBaseline([type, halves, y = Output(context, 0)]() mutable {
        const auto &[x, up] = halves;
        switch (type) {
        case Activation::ACTIVATION_RELU: at::clamp_min_out(y, x, 0); break;
        case Activation::ACTIVATION_SIGMOID: at::sigmoid_out(y, x); break;
        case Activation::ACTIVATION_SILU:
        case Activation::ACTIVATION_SWIGLU: at::silu_out(y, x); break;
        case Activation::ACTIVATION_RELU2: at::clamp_min_out(y, x, 0).square_(); break;
        case Activation::ACTIVATION_SOFTPLUS: at::softplus_out(y, x); break;
        case Activation::ACTIVATION_GELU:
        case Activation::ACTIVATION_GEGLU_ERF: at::gelu_out(y, x, "none"); break;
        default: at::gelu_out(y, x, "tanh");
        }
        if (up.defined()) {
            y.mul_(up);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(ActivationOperation, .golden = &ActivationGolden, .baseline = &ActivationBaseline)

} // namespace Mki::Test::ActivationOp
