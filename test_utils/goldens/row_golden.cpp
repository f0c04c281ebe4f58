// Activation, Softmax and Norm.
#include <ATen/TensorOperators.h>
#include <ATen/ops/_log_softmax.h>
#include <ATen/ops/_softmax.h>
#include <ATen/ops/add.h>
#include <ATen/ops/clamp_min.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/sigmoid.h>
#include <ATen/ops/silu.h>

#include <numbers>

#include "asdops/params/activation.h"
#include "asdops/params/norm.h"
#include "asdops/params/softmax.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Activation;
using AsdOps::OpParam::Norm;
using AsdOps::OpParam::Softmax;

Status ExpectRounded(const GoldenContext &context, const at::Tensor &exact, const at::Tensor &magnitudes = {})
{
    return ExpectOutput(context, 0, Convert(exact, Input(context, 0).scalar_type()), magnitudes);
}

// The gate and up of a gated form. Otherwise x and nothing.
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

Status SoftmaxGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Softmax>();
    const at::Tensor x = Widen(Input(context, 0));
    if (!param.log) {
        return ExpectRounded(context, x.softmax(param.axis));
    }
    // This allows only for the golden's own error: it rounds a sum near 1 to float64 before taking its logarithm.
    return ExpectRounded(context, x.log_softmax(param.axis), x.new_full(x.sizes(), 0x1p-26));
}

Result<Baseline> SoftmaxBaseline(const GoldenContext &context)
{
    // LibTorch's kernels ignore the strides of their output.
    const at::Tensor y = Output(context, 0);
    return AsBaseline([param = context.opDesc.specificParam.Get<Softmax>(), x = Input(context, 0), y,
                       packed = y.contiguous()]() mutable {
        param.log ? at::_log_softmax_out(packed, x, param.axis, false) : at::_softmax_out(packed, x, param.axis, false);
        if (!packed.is_same(y)) {
            y.copy_(packed);
        }
    });
}

int64_t FirstRowAxis(const Norm &param, const at::Tensor &x)
{
    return std::max<int64_t>(param.beginAxis < 0 ? param.beginAxis + x.dim() : param.beginAxis, 0);
}

Status NormGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Norm>();
    at::Tensor x = Input(context, 0);
    if (const at::Tensor residual = Input(context, 3); residual.defined()) {
        x = Convert(Widen(x) + Widen(residual), x.scalar_type());
        GoldenContext exactly = context;
        exactly.tolerance = {.atol = context.tolerance.atol.value_or(0), .rtol = context.tolerance.rtol.value_or(0)};
        MKI_RETURN_IF_ERROR(ExpectOutput(exactly, 1, x));
    }
    at::Tensor rows = Widen(x).flatten(FirstRowAxis(param, x));
    const bool isLayer = param.normType == Norm::LAYER_NORM;
    if (isLayer) {
        rows = rows - rows.mean(-1, true);
    }
    const at::Tensor meanSquare = rows.square().mean(-1, true);
    const at::Tensor root = (meanSquare + double{param.epsilon}).sqrt();
    at::Tensor y = (rows / root).reshape(x.sizes());
    // The error of a mean is in proportion to the row's spread, also for an element that is near the mean.
    at::Tensor magnitudes = ((isLayer ? rows.abs() + meanSquare.sqrt() : rows.abs()) / root).reshape(x.sizes());
    if (const at::Tensor weight = Input(context, 1); weight.defined()) {
        const at::Tensor gain = Widen(weight) + double{param.weightOffset};
        y = y * gain;
        magnitudes = magnitudes * gain.abs();
    }
    if (const at::Tensor bias = Input(context, 2); bias.defined()) {
        y = y + Widen(bias);
    }
    return ExpectRounded(context, y, magnitudes);
}

at::Tensor Normalised(const Norm &param, const at::Tensor &x, const at::Tensor &weight, const at::Tensor &bias)
{
    const at::IntArrayRef row = x.sizes().slice(FirstRowAxis(param, x));
    if (param.normType == Norm::LAYER_NORM) {
        return at::layer_norm(x, row, weight, bias, param.epsilon);
    }
    const at::Tensor y = at::rms_norm(x, row, weight.defined() ? std::optional(weight) : std::nullopt, param.epsilon);
    return bias.defined() ? y.add_(bias) : y;
}

Result<Baseline> NormBaseline(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Norm>();
    const at::Tensor residual = Input(context, 3);
    const at::Tensor weight = param.weightOffset != 0 ? Input(context, 1) + param.weightOffset : Input(context, 1);
    return AsBaseline([param, x = Input(context, 0), weight, bias = Input(context, 2), residual, y = Output(context, 0),
                       sum = residual.defined() ? Output(context, 1) : at::Tensor(), isFirst = true]() mutable {
        const at::Tensor result = Normalised(param, sum.defined() ? at::add_out(sum, x, residual) : x, weight, bias);
        // LibTorch's norms only make new tensors. A caller would go on with that one, so the copy is not timed.
        if (std::exchange(isFirst, false)) {
            y.copy_(result);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(ActivationOperation, .golden = &ActivationGolden, .baseline = &ActivationBaseline)
MKI_EXPORT_REFERENCE(SoftmaxOperation, .golden = &SoftmaxGolden, .baseline = &SoftmaxBaseline)
MKI_EXPORT_REFERENCE(NormOperation, .golden = &NormGolden, .baseline = &NormBaseline)

} // namespace Mki::Test
