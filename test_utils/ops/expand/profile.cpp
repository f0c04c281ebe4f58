#include <vector>

#include "asdops/params/expand.h"
#include "test_utils/ops/shared/move_workloads.h"

namespace Mki::Test::ExpandOp {
using namespace MoveWorkloads;
namespace {

using AsdOps::OpParam::Expand;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = source.Shape(2);
    const TensorSpec x = source.Dense(With(dims, source.Integer(0, std::ssize(dims) - 1), 1));
    return {Expand{dims}, {x}, StrCat(Describe(x), " to ", Describe(dims))};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(ExpandOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::ExpandOp
