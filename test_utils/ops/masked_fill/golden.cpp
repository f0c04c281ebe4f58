#include <ATen/ops/where.h>

#include "asdops/params/masked_fill.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::MaskedFillOp {
namespace {

at::Tensor MaskedValue(const GoldenContext &context)
{
    return Convert(context.opDesc.specificParam.Get<AsdOps::OpParam::MaskedFill>().value,
                   Input(context, 0).scalar_type());
}

Status MaskedFillGolden(const GoldenContext &context)
{
    return ExpectOutput(context, 0, at::where(Input(context, 1), MaskedValue(context), Input(context, 0)));
}

Result<Baseline> WhereOrCopyAndFill(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    const at::Tensor mask = Input(context, 1);
    const at::Tensor value = MaskedValue(context);
    at::Tensor y = Output(context, 0);
    const bool isInPlace = y.data_ptr() == x.data_ptr();
    return Fastest(
        {AsBaseline([=]() mutable { at::where_out(y, mask, value, x); }),
         AsBaseline([=, number = value.item()] { (isInPlace ? y : y.copy_(x)).masked_fill_(mask, number); })});
}

} // namespace

MKI_EXPORT_REFERENCE(MaskedFillOperation, .golden = &MaskedFillGolden, .baseline = &WhereOrCopyAndFill)

} // namespace Mki::Test::MaskedFillOp
