#include "asdops/params/split.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/copy/parts.h"
#include "mki/operation.h"

namespace AsdOps::SplitOp {
using namespace Copy;
using namespace Mki;
namespace {

enum Input : uint8_t { X };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::Split>();
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(param.axis, x.Rank()));
    if (param.sizes.empty()) {
        return InvalidArgument("sizes is empty, needs one entry for each output");
    }
    int64_t total = 0;
    for (const int64_t size : param.sizes) {
        if (size < 0 || __builtin_add_overflow(total, size, &total)) {
            return InvalidArgument("sizes[", shapes.size(), "] is ", size, ", outside 0..", x.dims[axis]);
        }
        shapes.push_back({x.dtype, x.dims});
        shapes.back().dims[axis] = size;
    }
    if (total != x.dims[axis]) {
        return InvalidArgument("sizes ", param.sizes, " add up to ", total, ", but axis ", axis, " of x has extent ",
                               x.dims[axis]);
    }
    return {};
}

} // namespace

OperationSpec SplitOperation()
{
    return {.name = "SplitOperation",
            .param = &kParamTypeOf<OpParam::Split>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = {PartsKernel<OpParam::Split>("SplitKernel")}};
}

} // namespace AsdOps::SplitOp
