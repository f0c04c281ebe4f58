#include <algorithm>

#include "asdops/params/slice.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps::SliceOp {
using namespace Copy;
using namespace Mki;
namespace {

enum Input : uint8_t { X };

// The elements that a slice takes from one axis.
struct Range {
    size_t axis;
    int64_t start = 0;
    int64_t step = 0; ///< 0 unless there is a second element, so that it cannot overflow a stride.
    int64_t count = 0;
};
using Ranges = SVector<Range>;

Range RangeOf(size_t axis, int64_t extent, int64_t start, int64_t end, int64_t step)
{
    if (extent == 0) {
        return {axis};
    }
    const auto resolve = [extent](int64_t place, int64_t low, int64_t high) {
        return std::clamp(place < 0 ? place + extent : place, low, high);
    };
    start = resolve(start, 0, step > 0 ? extent : extent - 1);
    end = step > 0 ? resolve(end, 0, extent) : resolve(end, -1, extent - 1);
    if (step > 0 ? start >= end : start <= end) {
        return {axis};
    }
    const int64_t last = step > 0 ? end - 1 : end + 1;
    const int64_t count = (last - start) / step + 1;
    return {axis, start, count > 1 ? step : 0, count};
}

Result<Ranges> RangesOf(const LaunchParam &launch)
{
    const auto &[starts, ends, givenAxes, steps] = launch.GetParam<OpParam::Slice>();
    const TensorDesc &x = launch.GetInDesc(X);
    const auto fits = [&](const Dims &list) { return list.empty() || list.size() == starts.size(); };
    if (ends.size() != starts.size() || !fits(givenAxes) || !fits(steps)) {
        return InvalidArgument("starts ", starts, ", ends ", ends, ", axes ", givenAxes, " and steps ", steps,
                               " differ in length");
    }
    if (starts.size() > x.Rank()) {
        return InvalidArgument("starts ", starts, " has ", starts.size(), " entries, but x has rank ", x.Rank());
    }
    MKI_ASSIGN_OR_RETURN(const Axes axes, ResolveAxes("axes", givenAxes, x.Rank()));
    Ranges ranges;
    for (size_t i = 0; i < starts.size(); ++i) {
        const size_t axis = axes.empty() ? i : axes[i];
        const int64_t step = steps.empty() ? 1 : steps[i];
        if (step == 0) {
            return InvalidArgument("steps[", i, "] is 0, needs a positive or negative step");
        }
        ranges.push_back(RangeOf(axis, x.dims[axis], starts[i], ends[i], step));
    }
    return ranges;
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_ASSIGN_OR_RETURN(const Ranges ranges, RangesOf(launch));
    shapes.push_back({launch.GetInDesc(X).dtype, launch.GetInDesc(X).dims});
    for (const Range &range : ranges) {
        shapes[0].dims[range.axis] = range.count;
    }
    return {};
}

CopyView Describe(const LaunchParam &launch)
{
    CopyView view = CopyView::Between(launch.GetOutDesc(0), launch.GetInDesc(X));
    for (const Range &range : *RangesOf(launch)) {
        int64_t &stride = view.layout.strides[CopyView::FROM][range.axis];
        view.fromStart += range.start * stride;
        stride *= range.step;
    }
    return view;
}

} // namespace

OperationSpec SliceOperation()
{
    return {.name = "SliceOperation",
            .param = &kParamTypeOf<OpParam::Slice>,
            .inputs = {{"x"}},
            .inferShape = InferShape,
            .kernels = CopyKernels<Describe>("Slice")};
}

} // namespace AsdOps::SliceOp
