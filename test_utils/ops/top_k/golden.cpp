#include <ATen/ops/sort.h>
#include <ATen/ops/topk.h>

#include "asdops/params/top_k.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::TopKOp {
namespace {

using AsdOps::OpParam::TopK;

// `topk` does not give ties to the lower index.
Status TopKGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<TopK>();
    const at::Tensor x = Input(context, 0);
    const at::Tensor indices =
        std::get<1>(Widen(x).sort(/*stable=*/true, param.axis, param.largest)).narrow(param.axis, 0, param.k);
    MKI_RETURN_IF_ERROR(ExpectOutput(context, 1, indices));
    return ExpectOutput(context, 0, x.gather(param.axis, indices));
}

// The baseline is plain `topk`, which may break ties in any order.
Result<Baseline> TopKBaseline(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<TopK>();
    const at::Tensor x = Input(context, 0);
    at::Tensor values = Output(context, 0);
    at::Tensor indices = Output(context, 1);
    Baseline topk = AsBaseline([=]() mutable { at::topk_out(values, indices, x, param.k, param.axis, param.largest); });
    if (param.k < x.size(param.axis)) {
        return topk;
    }
    return Fastest({topk, AsBaseline([=]() mutable {
                        at::sort_out(values, indices, x, /*stable=*/true, param.axis, param.largest);
                    })});
}

} // namespace

MKI_EXPORT_REFERENCE(TopKOperation, .golden = &TopKGolden, .baseline = &TopKBaseline)

} // namespace Mki::Test::TopKOp
