#include <ATen/TensorOperators.h>
#include <ATen/ops/logsumexp.h>
#include <ATen/ops/sum.h>

#include <limits>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::MergeAttentionOp {
namespace {

Status MergeAttentionGolden(const GoldenContext &context)
{
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const at::Tensor parts = Widen(Input(context, 0));
    const at::Tensor lse = Widen(Input(context, 1)).unsqueeze(3);
    const at::Tensor terms = (parts * lse.softmax(0))
                                 .where(~parts.isinf() | lse.softmax(0).isnan(), parts)
                                 .masked_fill(lse.eq(-kInfinity), 0);
    const at::Tensor all =
        lse.logsumexp(0).masked_fill(lse.eq(kInfinity).any(0), std::numeric_limits<double>::quiet_NaN());
    // A weight also has the error of rounding the difference in its exponent.
    const at::Tensor magnitudes = (terms.abs() * (1 + (lse - all).abs() / 8)).nan_to_num(0, 0, 0).sum(0);
    MKI_RETURN_IF_ERROR(ExpectOutput(context, 0, Convert(terms.sum(0), Input(context, 0).scalar_type()), magnitudes));
    return ExpectOutput(context, 1, Convert(all.squeeze(2), at::kFloat), all.squeeze(2).abs().nan_to_num(0, 0, 0) + 1);
}

Result<Baseline> WeighAndAdd(const GoldenContext &context)
{
    return AsBaseline([parts = Input(context, 0), lse = Input(context, 1), y = Output(context, 0),
                       all = Output(context, 1)]() mutable {
        at::logsumexp_out(all, lse, 0);
        at::sum_out(y, parts * (lse - all).exp_().unsqueeze(3).to(parts.scalar_type()), 0);
    });
}

} // namespace

MKI_EXPORT_REFERENCE(MergeAttentionOperation, .golden = &MergeAttentionGolden, .baseline = &WeighAndAdd)

} // namespace Mki::Test::MergeAttentionOp
