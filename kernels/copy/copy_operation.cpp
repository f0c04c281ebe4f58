#include "asdops/params/copy.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    shapes.push_back({launch.GetInDesc(0).dtype, launch.GetInDesc(0).dims});
    return {};
}

CopyView Describe(const LaunchParam &launch) { return CopyView::Between(launch.GetOutDesc(0), launch.GetInDesc(0)); }

} // namespace

OperationSpec CopyOperation()
{
    return {.name = "CopyOperation",
            .param = &kParamTypeOf<OpParam::Copy>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = CopyKernels<Describe>("Copy")};
}

} // namespace AsdOps
