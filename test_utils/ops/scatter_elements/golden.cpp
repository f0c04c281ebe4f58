#include <ATen/TensorOperators.h>
#include <ATen/ops/scatter.h>
#include <ATen/ops/scatter_add.h>

#include "asdops/params/scatter_elements.h"
#include "test_utils/ops/shared/elements_golden.h"

namespace Mki::Test::ScatterElementsOp {
using namespace ElementsGoldens;
namespace {

using AsdOps::OpParam::ScatterElements;

// On a CPU, LibTorch too makes the updates of a lane in order.
Status ScatterElementsGolden(const GoldenContext &context)
{
    Call<ScatterElements> call(context);
    MKI_RETURN_IF_ERROR(call.RedirectBadIndices(context));
    const at::Tensor updates = Input(context, 2);
    const at::Tensor y =
        call.param.reduction == ScatterElements::SCATTER_ADD
            ? Convert(Widen(call.x).scatter_add(call.axis, call.indices, Widen(updates)), updates.scalar_type())
            : Widen(call.x).scatter(call.axis, call.indices, Widen(updates)).to(updates.dtype());
    return ExpectOutput(context, 0, y.narrow(call.axis, 0, call.extent));
}

Result<Baseline> Scatter(const GoldenContext &context)
{
    return AsBaseline(
        [call = Call<ScatterElements>(context), updates = Input(context, 2), y = Output(context, 0)]() mutable {
            if (call.param.reduction == ScatterElements::SCATTER_ADD) {
                at::scatter_add_out(y, call.x, call.axis, call.indices, updates);
            } else {
                at::scatter_out(y, call.x, call.axis, call.indices, updates);
            }
        });
}

} // namespace

MKI_EXPORT_REFERENCE(ScatterElementsOperation, .golden = &ScatterElementsGolden, .baseline = &Scatter)

} // namespace Mki::Test::ScatterElementsOp
