#include <algorithm>
#include <vector>

#include "asdops/params/top_k.h"
#include "test_utils/ops/shared/draw_workloads.h"

namespace Mki::Test::TopKOp {
using namespace DrawWorkloads;
namespace {

using AsdOps::OpParam::TopK;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const size_t rank = source.OneOf<size_t>({1, 2, 2, 2, 3});
    const TensorSpec x = source.View(source.Shape(rank, std::min(source.Elements(), kMaxRanked)));
    const int64_t axis = source.OneIn(2) ? std::ssize(x.desc.dims) - 1 : source.Axis(x.desc.dims);
    const int64_t extent = x.desc.dims[axis];
    const TopK param = {source.OneIn(6) ? extent : source.AtMost(extent, {1, 2, 5, 8, 50, 100, 1000}), axis,
                        !source.OneIn(4)};
    return {
        param, {x}, StrCat(param.largest ? "largest " : "smallest ", param.k, " of ", Describe(x), ", axis ", axis)};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(TopKOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::TopKOp
