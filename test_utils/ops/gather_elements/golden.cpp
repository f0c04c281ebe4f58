#include <ATen/TensorOperators.h>
#include <ATen/ops/gather.h>

#include "asdops/params/gather_elements.h"
#include "test_utils/ops/shared/elements_golden.h"

namespace Mki::Test::GatherElementsOp {
using namespace ElementsGoldens;
namespace {

using AsdOps::OpParam::GatherElements;

Status GatherElementsGolden(const GoldenContext &context)
{
    Call<GatherElements> call(context);
    MKI_RETURN_IF_ERROR(call.RedirectBadIndices(context));
    return ExpectOutput(context, 0, Widen(call.x).gather(call.axis, call.indices).to(call.x.dtype()));
}

Result<Baseline> Gather(const GoldenContext &context)
{
    return AsBaseline([call = Call<GatherElements>(context), y = Output(context, 0)]() mutable {
        at::gather_out(y, call.x, call.axis, call.indices);
    });
}

} // namespace

MKI_EXPORT_REFERENCE(GatherElementsOperation, .golden = &GatherElementsGolden, .baseline = &Gather)

} // namespace Mki::Test::GatherElementsOp
