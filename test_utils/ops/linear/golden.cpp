#include <ATen/ops/from_blob.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/mv.h>

#include <optional>

#include "test_utils/ops/shared/weight_golden.h"

namespace Mki::Test::LinearOp {
using namespace WeightGoldens;
namespace {

constexpr int64_t kGroupOfX = 32;

Status LinearGolden(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const at::Tensor given, UnpackedInput(context, 1));
    at::Tensor weight = Widen(given).t();
    at::Tensor x = Widen(Input(context, 0));
    at::Tensor sizes = x.abs();
    const TensorDesc &desc = context.hostInTensors.at(1).desc;
    if (desc.IsQuantised()) {
        x = x.masked_fill(x.isinf(), kNaN);
        weight = weight.masked_fill(weight.isinf(), kNaN);
    }
    if (desc.IsQuantised() && desc.format != TENSOR_FORMAT_FP8) {
        const double ofMagnitude = DefaultTolerance(context.opDesc.opName, {}, TENSOR_DTYPE_FLOAT).ofMagnitude;
        sizes += LargestInGroup(x, kGroupOfX).mul(kInt8Error).clamp_min(kMinError).div(ofMagnitude);
    }
    const at::Tensor sums = x.matmul(weight);
    const at::Tensor magnitudes = sizes.matmul(weight.abs());
    if (const at::Tensor bias = Input(context, 2); bias.defined()) {
        sums.add_(Widen(bias));
        magnitudes.add_(Widen(bias).abs());
    }
    return ExpectOutput(context, 0, Convert(sums, Output(context, 0).scalar_type()), magnitudes);
}

// LibTorch needs one dtype throughout. The weight is converted beforehand, into memory like that of ours.
Result<Baseline> LinearBaseline(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    MKI_ASSIGN_OR_RETURN(at::Tensor weight, UnpackedInput(context, 1));
    if (const TensorDesc &desc = context.hostInTensors.at(1).desc; desc.IsPacked() || weight.dtype() != x.dtype()) {
        MKI_ASSIGN_OR_RETURN(
            const HostTensor memory,
            HostTensor::Allocate({.dtype = context.hostInTensors.at(0).desc.dtype, .dims = desc.dims}));
        weight = at::from_blob(memory.data, weight.sizes(), [memory](void *) {}, x.options()).copy_(weight);
    }
    const at::Tensor given = Input(context, 2);
    const std::optional<at::Tensor> bias = given.defined() ? std::optional(given.to(x.dtype())) : std::nullopt;
    const at::Tensor y = Output(context, 0);
    at::Tensor sums = y.dtype() == x.dtype() && y.is_contiguous() ? y : x.new_empty(y.sizes());
    const auto finish = [y, sums] {
        if (!y.is_same(sums)) {
            y.copy_(sums);
        }
    };
    Baseline linear = AsBaseline([=]() mutable {
        at::linear_out(sums, x, weight, bias);
        finish();
    });
    if (bias || x.numel() != x.size(-1)) {
        return linear;
    }
    return Fastest({linear, AsBaseline([=, column = sums.view(-1), vector = x.reshape(-1)]() mutable {
                        at::mv_out(column, weight, vector);
                        finish();
                    })});
}

} // namespace

MKI_EXPORT_REFERENCE(LinearOperation, .golden = &LinearGolden, .baseline = &LinearBaseline)

} // namespace Mki::Test::LinearOp
