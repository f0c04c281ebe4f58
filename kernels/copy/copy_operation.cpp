#include "asdops/params/copy.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps::CopyOp {
using namespace Copy;
using namespace Mki;
namespace {

enum Input : uint8_t { X };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    shapes.push_back({launch.GetInDesc(X).dtype, launch.GetInDesc(X).dims});
    return {};
}

CopyView Describe(const LaunchParam &launch) { return CopyView::Between(launch.GetOutDesc(0), launch.GetInDesc(X)); }

} // namespace

OperationSpec CopyOperation()
{
    return {.name = "CopyOperation",
            .param = &kParamTypeOf<OpParam::Copy>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = CopyKernels<Describe>("Copy")};
}

} // namespace AsdOps::CopyOp
