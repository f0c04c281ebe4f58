#include <ATen/TensorOperators.h>

#include "asdops/params/embedding_backward.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::EmbeddingBackwardOp {
namespace {

using AsdOps::OpParam::EmbeddingBackward;

at::Tensor GradRows(const GoldenContext &context)
{
    const at::Tensor grad = Input(context, 0);
    return grad.reshape({Input(context, 1).numel(), grad.size(-1)});
}

// Unlike LibTorch's `embedding_backward`, this adds in the dtype that it is given.
void SumRows(const EmbeddingBackward &param, const at::Tensor &table, const at::Tensor &indices, const at::Tensor &rows)
{
    table.zero_().index_add_(0, indices, rows);
    if (param.scaleGradByFreq) {
        table.div_(indices.bincount({}, param.numWeights).clamp_min_(1).unsqueeze(1));
    }
    if (param.paddingIdx) {
        table.select(0, *param.paddingIdx).zero_();
    }
}

Status EmbeddingBackwardGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<EmbeddingBackward>();
    const at::Tensor indices = Widen(Input(context, 1)).flatten();
    const at::Tensor isValid = indices.ge(0) & indices.lt(param.numWeights);
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(~isValid), ErrorCode::OUT_OF_RANGE));

    const at::Tensor rows = Widen(GradRows(context)).index_select(0, isValid.nonzero().flatten());
    const at::Tensor sums = rows.new_empty({param.numWeights, rows.size(1)});
    const at::Tensor magnitudes = rows.new_empty(sums.sizes());
    SumRows(param, sums, indices.masked_select(isValid), rows);
    SumRows(param, magnitudes, indices.masked_select(isValid), rows.abs());
    return ExpectOutput(context, 0, Convert(sums, Input(context, 0).scalar_type()), magnitudes);
}

Result<Baseline> ZeroAndIndexAdd(const GoldenContext &context)
{
    return AsBaseline([param = context.opDesc.specificParam.Get<EmbeddingBackward>(), table = Output(context, 0),
                       indices = Input(context, 1).flatten(),
                       rows = GradRows(context)] { SumRows(param, table, indices, rows); });
}

} // namespace

MKI_EXPORT_REFERENCE(EmbeddingBackwardOperation, .golden = &EmbeddingBackwardGolden, .baseline = &ZeroAndIndexAdd)

} // namespace Mki::Test::EmbeddingBackwardOp
