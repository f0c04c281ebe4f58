#include <ATen/TensorOperators.h>
#include <ATen/ops/_log_softmax.h>
#include <ATen/ops/_softmax.h>

#include "asdops/params/softmax.h"
#include "test_utils/ops/shared/row_golden.h"

namespace Mki::Test::SoftmaxOp {
using namespace RowGoldens;
namespace {

using AsdOps::OpParam::Softmax;

Status SoftmaxGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Softmax>();
    const at::Tensor x = Widen(Input(context, 0));
    if (!param.log) {
        return ExpectRounded(context, x.softmax(param.axis));
    }
    // This allows only for the golden's own error: it rounds a sum near 1 to float64 before taking its logarithm.
    return ExpectRounded(context, x.log_softmax(param.axis), x.new_full(x.sizes(), 0x1p-26));
}

Result<Baseline> SoftmaxBaseline(const GoldenContext &context)
{
    // LibTorch's kernels ignore the strides of their output.
    const at::Tensor y = Output(context, 0);
    return AsBaseline([param = context.opDesc.specificParam.Get<Softmax>(), x = Input(context, 0), y,
                       packed = y.contiguous()]() mutable {
        param.log ? at::_log_softmax_out(packed, x, param.axis, false) : at::_softmax_out(packed, x, param.axis, false);
        if (!packed.is_same(y)) {
            y.copy_(packed);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(SoftmaxOperation, .golden = &SoftmaxGolden, .baseline = &SoftmaxBaseline)

} // namespace Mki::Test::SoftmaxOp
