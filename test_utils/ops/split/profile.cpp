#include <vector>

#include "asdops/params/split.h"
#include "test_utils/ops/shared/move_workloads.h"

namespace Mki::Test::SplitOp {
using namespace MoveWorkloads;
namespace {

using AsdOps::OpParam::Split;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape());
    const int64_t axis = source.Axis(x.desc.dims);
    const Dims sizes = PartsOf(source, x.desc.dims[axis]);
    return {Split{axis, sizes}, {x}, StrCat(Describe(x), " into ", DescribeParts(sizes, axis))};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(SplitOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::SplitOp
