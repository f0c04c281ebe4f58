#include "asdops/params/concat.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/copy/parts.h"
#include "mki/operation.h"

namespace AsdOps::ConcatOp {
using namespace Copy;
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &first = launch.GetInDesc(0);
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(launch.GetParam<OpParam::Concat>().axis, first.Rank()));
    Dims dims = first.dims;
    int64_t total = 0;
    for (size_t i = 0; i < launch.GetInTensorCount(); ++i) {
        const TensorDesc &part = launch.GetInDesc(i);
        MKI_RETURN_IF_ERROR(ExpectDtype(launch, i, "x", first.dtype));
        if (part.Rank() == first.Rank()) {
            dims[axis] = part.dims[axis];
        }
        if (part.dims != dims) {
            return InvalidArgument("input ", i, " has dims ", part.dims, " and input 0 has ", first.dims,
                                   ", which may differ only on axis ", axis);
        }
        if (__builtin_add_overflow(total, dims[axis], &total)) {
            return InvalidArgument("the extents of axis ", axis, " overflow at input ", i);
        }
    }
    dims[axis] = total;
    shapes.push_back({first.dtype, dims});
    return {};
}

} // namespace

OperationSpec ConcatOperation()
{
    return {.name = "ConcatOperation",
            .param = &kParamTypeOf<OpParam::Concat>,
            .inputs = {{"x"}},
            .repeatsLastInput = true,
            .inferShape = InferShape,
            .kernels = {PartsKernel<OpParam::Concat>("ConcatKernel")}};
}

} // namespace AsdOps::ConcatOp
