// A fill is a pointwise copy of one repeated element, so it has no kernels of its own.
#include "asdops/params/fill.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/pointwise/pointwise.h"
#include "mki/operation.h"

namespace AsdOps::FillOp {
using namespace Pointwise;
using namespace Mki;
namespace {

enum Input : uint8_t { VALUE };

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::Fill>();
    const TensorDType implied = launch.HasInTensor(VALUE) ? launch.GetInDesc(VALUE).dtype : TENSOR_DTYPE_FLOAT;
    const TensorDesc y = {.dtype = param.dtype != TENSOR_DTYPE_UNDEFINED ? param.dtype : implied, .dims = param.dims};
    MKI_RETURN_IF_ERROR(y.Validate());
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, VALUE, "value", y.dtype));
    if (!launch.HasInTensor(VALUE)) {
        MKI_RETURN_IF_ERROR(param.value.ToBits(y.dtype).GetStatus().At("value"));
    } else if (launch.GetInDesc(VALUE).Numel() != 1) {
        return InvalidArgument("input 0 (value) is ", launch.GetInDesc(VALUE), ", needs one element");
    }
    shapes.push_back({y.dtype, y.dims});
    return {};
}

struct Planner {
    using Tiling = PointwiseTiling;

    static PointwiseCall Describe(const LaunchParam &launch) { return PointwiseCall::Broadcasting(launch, {nullptr}); }

    static Status Tile(const LaunchParam &launch, PointwiseFamily family, Tiling &tiling)
    {
        TilePointwise(Describe(launch), family, launch.GetTarget(), tiling);
        if (!launch.HasInTensor(VALUE)) {
            MKI_ASSIGN_OR_RETURN(tiling.constant,
                                 launch.GetParam<OpParam::Fill>().value.ToBits(launch.GetOutDesc(0).dtype));
        }
        return {};
    }
};

template <PointwiseKernel Copy> Status Fill(const KernelArgs &args)
{
    return Copy(args, args.Tiling<PointwiseTiling>(), {args.Out(0), {args.In(VALUE)}});
}

} // namespace

OperationSpec FillOperation()
{
    OperationSpec spec = {.name = "FillOperation",
                          .param = &kParamTypeOf<OpParam::Fill>,
                          .inputs = {{"value", true}},
                          .inferShape = InferShape};
    PointwiseFamilies<Planner>::AddEntries(spec.kernels, "Fill", {}, Fill<CopyOnCpu>,
                                           MKI_CUDA_KERNEL(Fill<CopyOnCuda>));
    return spec;
}

} // namespace AsdOps::FillOp
