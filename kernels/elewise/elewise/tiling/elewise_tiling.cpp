#include "kernels/elewise/elewise/tiling/elewise_tiling.h"

#include "kernels/shared/pointwise/elewise_functions.h"

namespace AsdOps::ElewiseOp {
using namespace Mki;

PointwiseCall ElewisePlanner::Describe(const LaunchParam &launch)
{
    const ElewiseTraits &traits = kElewiseTraits[launch.GetParam<OpParam::Elewise>().elewiseType];
    PointwiseCall::Inputs inputs;
    for (size_t i = 0; i < traits.arity; ++i) {
        inputs.push_back(&launch.GetInDesc(i));
    }
    PointwiseCall call = PointwiseCall::Broadcasting(launch, inputs);
    call.cost = traits.cost;
    return call;
}

Status ElewisePlanner::Tile(const LaunchParam &launch, PointwiseFamily family, Tiling &tiling)
{
    TilePointwise(Describe(launch), family, launch.GetTarget(), tiling.pointwise);
    const TensorDesc &y = launch.GetOutDesc(0);
    if (launch.GetParam<OpParam::Elewise>().elewiseType == OpParam::Elewise::ELEWISE_DIV &&
        kIndexDtypes.Contains(y.dtype) && y.Numel() != 0) {
        tiling.divisors = ValueCheck::OfDivisors(launch.GetInDesc(B), launch.GetTarget());
    }
    return {};
}

} // namespace AsdOps::ElewiseOp
