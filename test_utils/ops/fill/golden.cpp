#include "asdops/params/fill.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::FillOp {
namespace {

using AsdOps::OpParam::Fill;

at::Tensor FillValue(const GoldenContext &context)
{
    if (const at::Tensor given = Input(context, 0); given.defined()) {
        return given.squeeze();
    }
    const auto &param = context.opDesc.specificParam.Get<Fill>();
    return Convert(param.value, param.dtype == TENSOR_DTYPE_UNDEFINED ? at::kFloat : ToAten(param.dtype));
}

Status FillGolden(const GoldenContext &context)
{
    const Dims &dims = context.opDesc.specificParam.Get<Fill>().dims;
    return ExpectOutput(context, 0, FillValue(context).expand({dims.data(), dims.size()}));
}

Result<Baseline> FillInPlace(const GoldenContext &context)
{
    const at::Tensor y = Output(context, 0);
    const at::Scalar value = FillValue(context).item();
    Baseline fill = AsBaseline([=] { y.fill_(value); });
    if (value.toDouble() != 0 || std::signbit(value.toDouble())) {
        return fill;
    }
    return Fastest({fill, AsBaseline([=] { y.zero_(); })});
}

} // namespace

MKI_EXPORT_REFERENCE(FillOperation, .golden = &FillGolden, .baseline = &FillInPlace)

} // namespace Mki::Test::FillOp
