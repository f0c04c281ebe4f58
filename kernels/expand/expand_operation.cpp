#include <algorithm>

#include "asdops/params/expand.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps::ExpandOp {
using namespace Copy;
using namespace Mki;
namespace {

enum Input : uint8_t { X };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const Dims &dims = launch.GetParam<OpParam::Expand>().dims;
    if (std::ranges::any_of(dims, [](int64_t extent) { return extent < 0; })) {
        return InvalidArgument("dims ", dims, " have a negative extent; 1 keeps the extent of x");
    }
    shapes.push_back({x.dtype, x.dims});
    return BroadcastInto(shapes[0].dims, dims);
}

CopyView Describe(const LaunchParam &launch) { return CopyView::Between(launch.GetOutDesc(0), launch.GetInDesc(X)); }

} // namespace

OperationSpec ExpandOperation()
{
    return {.name = "ExpandOperation",
            .param = &kParamTypeOf<OpParam::Expand>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = CopyKernels<Describe>("Expand")};
}

} // namespace AsdOps::ExpandOp
