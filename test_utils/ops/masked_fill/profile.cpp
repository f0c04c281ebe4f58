#include <limits>
#include <vector>

#include "asdops/params/masked_fill.h"
#include "test_utils/ops/shared/row_workloads.h"

namespace Mki::Test::MaskedFillOp {
using namespace RowWorkloads;
namespace {

using AsdOps::OpParam::MaskedFill;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape());
    const TensorSpec mask = RandomBools(BroadcastingTo(source, x.desc.dims));
    return {
        MaskedFill{-std::numeric_limits<double>::infinity()}, {x, mask}, StrCat(Describe(x), " by ", Describe(mask))};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(MaskedFillOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::MaskedFillOp
