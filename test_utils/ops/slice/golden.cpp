#include <ATen/ExpandUtils.h>

#include <algorithm>

#include "asdops/params/slice.h"
#include "test_utils/ops/shared/copy_golden.h"

namespace Mki::Test::SliceOp {
using namespace CopyGoldens;
namespace {

at::Tensor Flipped(const at::Tensor &x, int64_t axis)
{
    return x.itemsize() == 1 ? x.view(at::kByte).flip(axis).view(x.scalar_type()) : x.flip(axis); // it lacks float8
}

// LibTorch has no negative steps, so those slice a flipped copy, in which place p is −1 − p.
at::Tensor Sliced(const GoldenContext &context)
{
    const auto &[starts, ends, axes, steps] = context.opDesc.specificParam.Get<AsdOps::OpParam::Slice>();
    at::Tensor y = Input(context, 0);
    for (size_t i = 0; i < starts.size(); ++i) {
        const int64_t axis = axes.empty() ? static_cast<int64_t>(i) : axes[i];
        const int64_t extent = y.size(axis);
        const int64_t step = std::clamp(steps.empty() ? 1 : steps[i], -extent - 1, extent + 1);
        // ONNX moves a backward start that lies before the axis onto its first element.
        y = step > 0 ? y.slice(axis, starts[i], ends[i], step)
                     : Flipped(y, axis).slice(axis, -1 - std::max(starts[i], -extent), -1 - ends[i], -step);
    }
    return y;
}

Result<Baseline> CopyOfSlice(const GoldenContext &context)
{
    const Dims &steps = context.opDesc.specificParam.Get<AsdOps::OpParam::Slice>().steps;
    if (std::ranges::all_of(steps, [](int64_t step) { return step > 0; })) {
        return CopyOfView<Sliced>(context);
    }
    return AsBaseline([context, y = Output(context, 0)] { y.copy_(Sliced(context)); });
}

} // namespace

MKI_EXPORT_REFERENCE(SliceOperation, .golden = &ViewGolden<Sliced>, .baseline = &CopyOfSlice)

} // namespace Mki::Test::SliceOp
