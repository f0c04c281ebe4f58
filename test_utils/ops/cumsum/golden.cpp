#include <ATen/ops/cumsum.h>

#include "asdops/params/cumsum.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::CumsumOp {
namespace {

using AsdOps::OpParam::Cumsum;

// `scan(terms, totals)` is an inclusive forward scan. The exclusive and reverse scans are built from it.
template <class Scan> void CumsumInto(const Cumsum &param, const at::Tensor &x, const at::Tensor &y, const Scan &scan)
{
    const int64_t length = x.size(param.axis);
    at::Tensor terms = param.reverse ? x.flip(param.axis) : x;
    const at::Tensor forward = param.reverse ? y.new_empty(y.sizes()) : y;
    at::Tensor totals = forward;
    if (param.exclusive && length > 0) {
        forward.select(param.axis, 0).zero_();
        terms = terms.narrow(param.axis, 0, length - 1);
        totals = forward.narrow(param.axis, 1, length - 1);
    }
    scan(terms, totals);
    if (param.reverse) {
        y.copy_(forward.flip(param.axis));
    }
}

Status CumsumGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Cumsum>();
    const at::Tensor x = Input(context, 0);
    const auto scan = [&](const at::Tensor &terms, at::Tensor &totals) {
        if (x.scalar_type() != at::kDouble) {
            at::cumsum_out(totals, terms, param.axis);
            return;
        }
        // `cumsum` adds sequentially, which loses more than the float64 tolerance allows. A Hillis-Steele scan adds in
        // a tree.
        totals.copy_(terms);
        const int64_t length = terms.size(param.axis);
        for (int64_t distance = 1; distance < length; distance *= 2) {
            totals.narrow(param.axis, distance, length - distance)
                .add_(totals.narrow(param.axis, 0, length - distance).clone());
        }
    };
    const auto totalsOf = [&](const at::Tensor &terms) {
        const at::Tensor totals = terms.new_empty(terms.sizes());
        CumsumInto(param, terms, totals, scan);
        return totals;
    };
    return ExpectOutput(context, 0, Convert(totalsOf(Widen(x)), x.scalar_type()),
                        x.is_floating_point() ? totalsOf(Widen(x).abs()) : at::Tensor());
}

Result<Baseline> CumsumBaseline(const GoldenContext &context)
{
    return AsBaseline(
        [param = context.opDesc.specificParam.Get<Cumsum>(), x = Input(context, 0), y = Output(context, 0)] {
            CumsumInto(param, x, y, [&](const at::Tensor &terms, at::Tensor &totals) {
                at::cumsum_out(totals, terms, param.axis, terms.scalar_type());
            });
        });
}

} // namespace

MKI_EXPORT_REFERENCE(CumsumOperation, .golden = &CumsumGolden, .baseline = &CumsumBaseline)

} // namespace Mki::Test::CumsumOp
