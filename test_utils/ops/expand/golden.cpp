#include <ATen/ExpandUtils.h>

#include "asdops/params/expand.h"
#include "test_utils/ops/shared/copy_golden.h"

namespace Mki::Test::ExpandOp {
using namespace CopyGoldens;
namespace {

at::Tensor Expanded(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    return x.expand(
        at::infer_size(x.sizes(), ListOf(context.opDesc.specificParam.Get<AsdOps::OpParam::Expand>().dims)));
}

} // namespace

MKI_EXPORT_REFERENCE(ExpandOperation, .golden = &ViewGolden<Expanded>, .baseline = &CopyOfView<Expanded>)

} // namespace Mki::Test::ExpandOp
