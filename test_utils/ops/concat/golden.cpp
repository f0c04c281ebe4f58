#include <ATen/ExpandUtils.h>
#include <ATen/ops/cat.h>

#include <vector>

#include "asdops/params/concat.h"
#include "test_utils/ops/shared/copy_golden.h"

namespace Mki::Test::ConcatOp {
using namespace CopyGoldens;
namespace {

std::vector<at::Tensor> Inputs(const GoldenContext &context)
{
    std::vector<at::Tensor> inputs(context.hostInTensors.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
        inputs[i] = Input(context, i);
    }
    return inputs;
}

Status ConcatGolden(const GoldenContext &context)
{
    return ExpectOutput(context, 0,
                        at::cat(Inputs(context), context.opDesc.specificParam.Get<AsdOps::OpParam::Concat>().axis));
}

Result<Baseline> Cat(const GoldenContext &context)
{
    const int64_t axis = context.opDesc.specificParam.Get<AsdOps::OpParam::Concat>().axis;
    return AsBaseline(
        [axis, y = Output(context, 0), parts = Inputs(context)]() mutable { at::cat_out(y, parts, axis); });
}

} // namespace

MKI_EXPORT_REFERENCE(ConcatOperation, .golden = &ConcatGolden, .baseline = &Cat)

} // namespace Mki::Test::ConcatOp
