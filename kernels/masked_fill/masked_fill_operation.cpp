// A masked fill is a pointwise selection between a constant and x, so it has no kernels of its own.
#include "asdops/params/masked_fill.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/pointwise/pointwise.h"
#include "mki/operation.h"

namespace AsdOps::MaskedFillOp {
using namespace Pointwise;
using namespace Mki;
namespace {

enum Input : uint8_t { X, MASK };

Result<uint64_t> ValueBits(const LaunchParam &launch)
{
    return launch.GetParam<OpParam::MaskedFill>().value.ToBits(launch.GetInDesc(X).dtype);
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const TensorDesc &mask = launch.GetInDesc(MASK);
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, MASK, "mask", TENSOR_DTYPE_BOOL));
    if (!BroadcastsTo(mask.dims, x.dims)) {
        return InvalidArgument("the mask's dims ", mask.dims, " do not broadcast to x's ", x.dims);
    }
    shapes.push_back({x.dtype, x.dims});
    return ValueBits(launch).GetStatus().At("value");
}

struct Planner {
    using Tiling = PointwiseTiling;

    static PointwiseCall Describe(const LaunchParam &launch)
    {
        return PointwiseCall::Broadcasting(launch, {&launch.GetInDesc(MASK), nullptr, &launch.GetInDesc(X)});
    }

    static Status Tile(const LaunchParam &launch, PointwiseFamily family, Tiling &tiling)
    {
        TilePointwise(Describe(launch), family, launch.GetTarget(), tiling);
        MKI_ASSIGN_OR_RETURN(tiling.constant, ValueBits(launch));
        return {};
    }
};

template <PointwiseKernel Select> Status MaskedFill(const KernelArgs &args)
{
    return Select(args, args.Tiling<PointwiseTiling>(), {args.Out(0), {args.In(MASK), nullptr, args.In(X)}});
}

} // namespace

OperationSpec MaskedFillOperation()
{
    OperationSpec spec = {.name = "MaskedFillOperation",
                          .param = &kParamTypeOf<OpParam::MaskedFill>,
                          .inputs = {{"x"}, {"mask"}},
                          .inferShape = InferShape,
                          .inPlace = {{0, 0}}};
    PointwiseFamilies<Planner>::AddEntries(spec.kernels, "MaskedFill", {}, MaskedFill<SelectOnCpu>,
                                           MKI_CUDA_KERNEL(MaskedFill<SelectOnCuda>));
    return spec;
}

} // namespace AsdOps::MaskedFillOp
