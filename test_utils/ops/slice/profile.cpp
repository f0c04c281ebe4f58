#include <algorithm>
#include <vector>

#include "asdops/params/slice.h"
#include "test_utils/profile.h"

namespace Mki::Test::SliceOp {
namespace {

using AsdOps::OpParam::Slice;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape());
    const int64_t axis = source.Axis(x.desc.dims);
    const int64_t extent = x.desc.dims[axis];
    const int64_t step = source.OneOf({1, 1, 1, 1, 2, 2, 3, -1});
    const int64_t length = step == 1 ? source.Integer(TimesIn(extent, 4), extent - 1) : extent;
    const int64_t start = step < 0 ? -1 : source.Integer(0, extent - length);
    const int64_t end = step < 0 ? -extent - 1 : start + length;
    return {Slice{{start}, {end}, {axis}, {step}},
            {x},
            StrCat(Describe(x), ", ", start, ":", end, ":", step, " of axis ", axis)};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

void ReadsWhatItWrites(const GoldenContext &, Cost &cost)
{
    cost.bytesRead = std::min(cost.bytesRead, cost.bytesWritten);
}

} // namespace

MKI_EXPORT_PROFILE(SliceOperation, .accuracy = Always<Accuracy::MOVED>, .adjustCost = ReadsWhatItWrites,
                   .workloads = Workloads)

} // namespace Mki::Test::SliceOp
