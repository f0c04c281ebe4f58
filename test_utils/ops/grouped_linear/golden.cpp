#include <ATen/TensorOperators.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros.h>

#include <optional>

#include "test_utils/ops/shared/weight_golden.h"

namespace Mki::Test::GroupedLinearOp {
using namespace WeightGoldens;
namespace {

Status GroupedLinearGolden(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const at::Tensor weight, UnpackedInput(context, 1));
    const at::Tensor experts = Widen(Input(context, 2));
    const at::Tensor bias = Input(context, 3);
    MKI_RETURN_IF_ERROR(
        context.ExpectDataError(AnyOf(experts.lt(-1) | experts.ge(weight.size(0))), ErrorCode::OUT_OF_RANGE));
    at::Tensor x = Input(context, 0);
    x = x.dim() == 2 ? x.unsqueeze(1).expand({-1, experts.size(1), -1}) : x;
    at::Tensor y = at::zeros({experts.size(0), experts.size(1), weight.size(1)}, at::kDouble);
    at::Tensor magnitudes = y.clone();
    for (int64_t expert = 0; expert < weight.size(0); ++expert) {
        if (const at::Tensor isOwn = experts.eq(expert); AnyOf(isOwn)) {
            const auto [sums, sizes] =
                LinearProduct(context, x.index({isOwn}), weight[expert], bias.defined() ? bias[expert] : bias);
            y.index_put_({isOwn}, sums);
            magnitudes.index_put_({isOwn}, sizes);
        }
    }
    if (const at::Tensor given = Input(context, 4); given.defined()) {
        const at::Tensor scales = Widen(given).masked_fill(experts.lt(0) | experts.ge(weight.size(0)), 0).unsqueeze(2);
        y = (y * scales).sum(1);
        magnitudes = (magnitudes * scales.abs()).sum(1);
    }
    return ExpectOutput(context, 0, Convert(y, Output(context, 0).scalar_type()), magnitudes);
}

// It sorts the choices by expert, and makes one product for each expert that has any.
Result<Baseline> GroupedLinearBaseline(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const at::Tensor weight, WeightLikeX(context));
    const at::Tensor experts = Widen(Input(context, 2));
    if (AnyOf(experts.lt(0) | experts.ge(weight.size(0)))) {
        return Fail(ErrorCode::UNSUPPORTED, "LibTorch has no way to skip an expert");
    }
    const at::Tensor bias = Input(context, 3).defined() ? Input(context, 3).to(weight.dtype()) : at::Tensor();
    return AsBaseline([=, x = Input(context, 0), scales = Input(context, 4), y = Output(context, 0)] {
        const at::Tensor order = experts.flatten().argsort();
        const at::Tensor counts = experts.flatten().bincount({}, weight.size(0));
        const at::Tensor rows = x.dim() == 2 ? x.index_select(0, order.floor_divide(experts.size(1)))
                                             : x.flatten(0, 1).index_select(0, order);
        const at::Tensor sorted = x.new_empty({order.size(0), weight.size(1)});
        for (int64_t expert = 0, first = 0; expert < weight.size(0); first += counts.data_ptr<int64_t>()[expert++]) {
            if (const int64_t count = counts.data_ptr<int64_t>()[expert]; count != 0) {
                at::Tensor part = sorted.narrow(0, first, count);
                at::linear_out(part, rows.narrow(0, first, count), weight[expert],
                               bias.defined() ? std::optional(bias[expert]) : std::nullopt);
            }
        }
        const at::Tensor products =
            sorted.new_empty(sorted.sizes()).index_copy_(0, order, sorted).unflatten(0, experts.sizes());
        y.copy_(scales.defined() ? (products * scales.unsqueeze(2)).sum(1) : products);
    });
}

} // namespace

MKI_EXPORT_REFERENCE(GroupedLinearOperation, .golden = &GroupedLinearGolden, .baseline = &GroupedLinearBaseline)

} // namespace Mki::Test::GroupedLinearOp
