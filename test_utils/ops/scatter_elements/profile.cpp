#include <vector>

#include "asdops/params/scatter_elements.h"
#include "test_utils/ops/shared/move_workloads.h"

namespace Mki::Test::ScatterElementsOp {
using namespace MoveWorkloads;
namespace {

using AsdOps::OpParam::ScatterElements;

DrawnCall DrawWorkload(ShapeSource &source, ScatterElements::Reduction reduction)
{
    const Dims dims = ShapeForElements(source);
    const int64_t axis = source.Axis(dims);
    const TensorSpec indices = ElementIndices(source, dims, axis);
    const int64_t extent = source.OneIn(3) ? source.Magnitude(1, dims[axis]) : dims[axis];
    const TensorSpec x = source.Dense(With(dims, axis, extent));
    return {ScatterElements{axis, reduction},
            {x, {indices.desc, RandomSource{0, extent - 1}}, source.Dense(indices.desc.dims)},
            StrCat(Describe(indices), " into ", Describe(x), ", axis ", axis)};
}

std::vector<Workload> Workloads() { return EachFunction<ScatterElements::Reduction>(kRealDtypes, 2, DrawWorkload); }

// The contract fixes the order of the additions.
Accuracy AccuracyOf(const Any &param)
{
    return param.Get<ScatterElements>().reduction == ScatterElements::SCATTER_ADD ? Accuracy::CORRECTLY_ROUNDED
                                                                                  : Accuracy::MOVED;
}

} // namespace

MKI_EXPORT_PROFILE(ScatterElementsOperation, .accuracy = AccuracyOf, .workloads = Workloads)

} // namespace Mki::Test::ScatterElementsOp
