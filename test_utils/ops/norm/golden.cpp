#include <ATen/TensorOperators.h>
#include <ATen/ops/add.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/silu.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "asdops/params/norm.h"
#include "test_utils/ops/shared/row_golden.h"

namespace Mki::Test::NormOp {
using namespace RowGoldens;
namespace {

using AsdOps::OpParam::Norm;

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
    const at::Tensor gate = Input(context, 4).defined() ? at::silu(Widen(Input(context, 4))) : at::Tensor();
    at::Tensor rows = (param.gateFirst ? Widen(x) * gate : Widen(x)).flatten(FirstRowAxis(param, x));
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
    if (gate.defined() && !param.gateFirst) {
        y = y * gate;
        magnitudes = magnitudes * gate.abs();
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
    return AsBaseline([param, x = Input(context, 0), weight, bias = Input(context, 2), residual,
                       gate = Input(context, 4), y = Output(context, 0),
                       sum = residual.defined() ? Output(context, 1) : at::Tensor(), isFirst = true]() mutable {
        const at::Tensor row = sum.defined() ? at::add_out(sum, x, residual) : x;
        const at::Tensor result = Normalised(param, param.gateFirst ? row * at::silu(gate) : row, weight, bias);
        if (gate.defined() && !param.gateFirst) {
            result.mul_(at::silu(gate));
        }
        // LibTorch's norms only make new tensors. A caller would go on with that one, so the copy is not timed.
        if (std::exchange(isFirst, false)) {
            y.copy_(result);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(NormOperation, .golden = &NormGolden, .baseline = &NormBaseline)

} // namespace Mki::Test::NormOp
