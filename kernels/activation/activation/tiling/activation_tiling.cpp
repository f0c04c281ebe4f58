#include "kernels/activation/activation/tiling/activation_tiling.h"

#include "kernels/shared/pointwise/activation_functions.h"

namespace AsdOps::ActivationOp {
using namespace Mki;
namespace {

const ActivationTraits &TraitsOf(const LaunchParam &launch)
{
    return kActivationTraits[launch.GetParam<OpParam::Activation>().activationType];
}

} // namespace

PointwiseCall ActivationPlanner::Describe(const LaunchParam &launch)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const TensorDesc &y = launch.GetOutDesc(0);
    const TensorDesc view = {x.dtype, x.format, y.dims, x.Strides()};
    PointwiseCall::Inputs inputs;
    inputs.resize(TraitsOf(launch).isGated ? 2 : 1, &view);
    inputs.back() = launch.HasInTensor(UP) ? &launch.GetInDesc(UP) : &view;
    PointwiseCall call = PointwiseCall::Broadcasting(launch, inputs);
    call.cost = TraitsOf(launch).cost;
    return call;
}

Status ActivationPlanner::Tile(const LaunchParam &launch, PointwiseFamily family, Tiling &tiling)
{
    TilePointwise(Describe(launch), family, launch.GetTarget(), tiling.pointwise);
    const auto &param = launch.GetParam<OpParam::Activation>();
    tiling.pointwise.settings = {param.alpha, param.limit.value_or(std::numeric_limits<float>::infinity()),
                                 param.upOffset};
    if (const TensorDesc &x = launch.GetInDesc(X);
        TraitsOf(launch).isGated && !launch.HasInTensor(UP) && x.Numel() != 0) {
        tiling.upBytes = x.dims.back() / 2 * x.Strides().back() * ElementSize(x.dtype);
    }
    return {};
}

} // namespace AsdOps::ActivationOp
