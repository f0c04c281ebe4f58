#include <algorithm>
#include <vector>

#include "asdops/params/gather_elements.h"
#include "test_utils/ops/shared/move_workloads.h"

namespace Mki::Test::GatherElementsOp {
using namespace MoveWorkloads;
namespace {

using AsdOps::OpParam::GatherElements;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.View(ShapeForElements(source));
    const int64_t axis = source.Axis(x.desc.dims);
    const TensorSpec indices = ElementIndices(source, x.desc.dims, axis);
    return {GatherElements{axis}, {x, indices}, StrCat(Describe(indices), " from ", Describe(x), ", axis ", axis)};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

void ReadsOneElementPerIndex(const GoldenContext &context, Cost &cost)
{
    const auto indexBytes = static_cast<int64_t>(context.hostInTensors[1].desc.ByteSize());
    cost.bytesRead = std::min(cost.bytesRead, indexBytes + cost.bytesWritten);
}

} // namespace

MKI_EXPORT_PROFILE(GatherElementsOperation, .accuracy = Always<Accuracy::MOVED>, .adjustCost = ReadsOneElementPerIndex,
                   .workloads = Workloads)

} // namespace Mki::Test::GatherElementsOp
