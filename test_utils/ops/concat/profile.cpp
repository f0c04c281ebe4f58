#include <algorithm>
#include <vector>

#include "asdops/params/concat.h"
#include "test_utils/ops/shared/move_workloads.h"

namespace Mki::Test::ConcatOp {
using namespace MoveWorkloads;
namespace {

using AsdOps::OpParam::Concat;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = source.Shape();
    const int64_t axis = source.Axis(dims);
    const Dims sizes = PartsOf(source, std::max<int64_t>(dims[axis], 2));
    DrawnCall call = {Concat{axis}, {}, StrCat(Describe(dims), " from ", DescribeParts(sizes, axis))};
    for (const int64_t size : sizes) {
        call.inputs.push_back(source.Dense(With(dims, axis, size)));
    }
    return call;
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(ConcatOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::ConcatOp
