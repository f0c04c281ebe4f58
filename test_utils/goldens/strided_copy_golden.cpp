// The operations that only rearrange elements. Each is a view in LibTorch, and its baseline is a copy of that view.
#include <ATen/ExpandUtils.h>
#include <ATen/ops/cat.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "asdops/params/concat.h"
#include "asdops/params/expand.h"
#include "asdops/params/slice.h"
#include "asdops/params/split.h"
#include "asdops/params/transpose.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

namespace OpParam = AsdOps::OpParam;

at::IntArrayRef ListOf(const Dims &dims) { return {dims.data(), dims.size()}; }

at::Tensor Copied(const GoldenContext &context) { return Input(context, 0); }

at::Tensor Transposed(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    std::vector<int64_t> reversed(x.dim());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const Dims &perm = context.opDesc.specificParam.Get<OpParam::Transpose>().perm;
    return x.permute(perm.empty() ? at::IntArrayRef(reversed) : ListOf(perm));
}

at::Tensor Expanded(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    return x.expand(at::infer_size(x.sizes(), ListOf(context.opDesc.specificParam.Get<OpParam::Expand>().dims)));
}

// LibTorch has no negative steps, so those slice a flipped copy, in which place p is −1 − p.
at::Tensor Sliced(const GoldenContext &context)
{
    const auto &[starts, ends, axes, steps] = context.opDesc.specificParam.Get<OpParam::Slice>();
    at::Tensor y = Input(context, 0);
    for (size_t i = 0; i < starts.size(); ++i) {
        const int64_t axis = axes.empty() ? static_cast<int64_t>(i) : axes[i];
        const int64_t extent = y.size(axis);
        const int64_t step = std::clamp(steps.empty() ? 1 : steps[i], -extent - 1, extent + 1);
        // ONNX moves a backward start that lies before the axis onto its first element.
        y = step > 0 ? y.slice(axis, starts[i], ends[i], step)
                     : y.flip(axis).slice(axis, -1 - std::max(starts[i], -extent), -1 - ends[i], -step);
    }
    return y;
}

template <at::Tensor (*View)(const GoldenContext &)> Status ViewGolden(const GoldenContext &context)
{
    return ExpectOutput(context, 0, View(context));
}

template <at::Tensor (*View)(const GoldenContext &)> Result<Baseline> CopyOfView(const GoldenContext &context)
{
    return AsBaseline([y = Output(context, 0), view = View(context)] { y.copy_(view); });
}

Result<Baseline> CopyOfSlice(const GoldenContext &context)
{
    const Dims &steps = context.opDesc.specificParam.Get<OpParam::Slice>().steps;
    if (std::ranges::all_of(steps, [](int64_t step) { return step > 0; })) {
        return CopyOfView<Sliced>(context);
    }
    return AsBaseline([context, y = Output(context, 0)] { y.copy_(Sliced(context)); });
}

void ReadsWhatItWrites(const GoldenContext &, Traffic &traffic)
{
    traffic.bytesRead = std::min(traffic.bytesRead, traffic.bytesWritten);
}

std::vector<at::Tensor> Inputs(const GoldenContext &context)
{
    std::vector<at::Tensor> inputs(context.hostInTensors.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
        inputs[i] = Input(context, i);
    }
    return inputs;
}

Status ConcatGolden(const GoldenContext &context)
{
    return ExpectOutput(context, 0, at::cat(Inputs(context), context.opDesc.specificParam.Get<OpParam::Concat>().axis));
}

Result<Baseline> Cat(const GoldenContext &context)
{
    const int64_t axis = context.opDesc.specificParam.Get<OpParam::Concat>().axis;
    return AsBaseline(
        [axis, y = Output(context, 0), parts = Inputs(context)]() mutable { at::cat_out(y, parts, axis); });
}

std::vector<at::Tensor> PartsOfInput(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<OpParam::Split>();
    return Input(context, 0).split_with_sizes(ListOf(param.sizes), param.axis);
}

Status SplitGolden(const GoldenContext &context)
{
    const std::vector<at::Tensor> parts = PartsOfInput(context);
    for (size_t i = 0; i < parts.size(); ++i) {
        MKI_RETURN_IF_ERROR(ExpectOutput(context, i, parts[i]));
    }
    return {};
}

Result<Baseline> CopyOfParts(const GoldenContext &context)
{
    std::vector<std::pair<at::Tensor, at::Tensor>> copies;
    for (const at::Tensor &part : PartsOfInput(context)) {
        copies.emplace_back(Output(context, copies.size()), part);
    }
    return AsBaseline([copies] {
        for (const auto &[y, part] : copies) {
            y.copy_(part);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(CopyOperation, .golden = &ViewGolden<Copied>, .baseline = &CopyOfView<Copied>)
MKI_EXPORT_REFERENCE(TransposeOperation, .golden = &ViewGolden<Transposed>, .baseline = &CopyOfView<Transposed>)
MKI_EXPORT_REFERENCE(ExpandOperation, .golden = &ViewGolden<Expanded>, .baseline = &CopyOfView<Expanded>)
MKI_EXPORT_REFERENCE(SliceOperation, .golden = &ViewGolden<Sliced>, .baseline = &CopyOfSlice,
                     .adjustTraffic = &ReadsWhatItWrites)
MKI_EXPORT_REFERENCE(ConcatOperation, .golden = &ConcatGolden, .baseline = &Cat)
MKI_EXPORT_REFERENCE(SplitOperation, .golden = &SplitGolden, .baseline = &CopyOfParts)

} // namespace Mki::Test
