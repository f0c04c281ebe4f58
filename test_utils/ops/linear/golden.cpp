#include <ATen/ops/linear.h>
#include <ATen/ops/mv.h>

#include <optional>

#include "test_utils/ops/shared/weight_golden.h"

namespace Mki::Test::LinearOp {
using namespace WeightGoldens;
namespace {

Status LinearGolden(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const at::Tensor weight, UnpackedInput(context, 1));
    const auto [sums, magnitudes] = LinearProduct(context, Input(context, 0), weight, Input(context, 2));
    return ExpectOutput(context, 0, Convert(sums, Output(context, 0).scalar_type()), magnitudes);
}

Result<Baseline> LinearBaseline(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    MKI_ASSIGN_OR_RETURN(const at::Tensor weight, WeightLikeX(context));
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
