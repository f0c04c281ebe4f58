#include "test_utils/harness/call_layout.h"

#include <algorithm>

#include "mki/internal/overlap.h"

namespace Mki::Test {
namespace {

using Pair = std::pair<size_t, size_t>;

Status ShareView(LaunchParam &launch, const OutputLayout &layout, size_t output, size_t input)
{
    if (output >= launch.GetOutTensorCount() || !launch.HasInTensor(input)) {
        return InvalidArgument("the call has no ", launch.HasInTensor(input) ? "such output" : "such input");
    }
    if (std::ranges::count(layout.inPlace, output, &Pair::first) > 1 ||
        std::ranges::count(layout.inPlace, input, &Pair::second) > 1) {
        return InvalidArgument("one of the two is in another pair too");
    }
    const Tensor &source = launch.GetInTensor(input);
    TensorDesc &desc = launch.GetOutTensor(output).desc;
    if (desc.dims == source.desc.dims && desc.strides.empty()) {
        desc.strides = source.desc.strides;
    }
    if (!IsSameView({desc, source.data}, source)) {
        return InvalidArgument(desc, " would overlap ", source.desc, " without being the same view");
    }
    return {};
}

Status LayOut(LaunchParam &launch, const OutputLayout &layout)
{
    for (size_t i = 0; i < launch.GetInTensorCount(); ++i) {
        if (launch.HasInTensor(i)) {
            MKI_RETURN_IF_ERROR(CheckReadable(launch.GetInTensor(i)).At(StrCat("input ", i)));
        }
    }
    if (layout.strides.size() > launch.GetOutTensorCount()) {
        return InvalidArgument("there are strides for ", layout.strides.size(), " outputs, but the call has ",
                               launch.GetOutTensorCount());
    }
    for (size_t i = 0; i < layout.strides.size(); ++i) {
        launch.GetOutTensor(i).desc.strides = layout.strides[i];
        MKI_RETURN_IF_ERROR(launch.GetOutDesc(i).Validate().At(StrCat("output ", i)));
    }
    for (const auto &[output, input] : layout.inPlace) {
        MKI_RETURN_IF_ERROR(
            ShareView(launch, layout, output, input).At(StrCat("output ", output, " in place on input ", input)));
    }
    return {};
}

} // namespace

Result<LaunchParam> LayOutCall(const Operation &operation, const LaunchParam &call, const OutputLayout &layout)
{
    LaunchParam launch = call;
    launch.GetOutTensors().clear();
    MKI_RETURN_IF_ERROR(operation.InferShape(launch));
    MKI_RETURN_IF_ERROR(LayOut(launch, layout).At(operation.GetName()));
    return launch;
}

std::optional<size_t> InputUnder(const OutputLayout &layout, size_t output)
{
    const auto found = std::ranges::find(layout.inPlace, output, &Pair::first);
    return found != layout.inPlace.end() ? std::optional(found->second) : std::nullopt;
}

bool IsOverwritten(const OutputLayout &layout, size_t input)
{
    return std::ranges::find(layout.inPlace, input, &Pair::second) != layout.inPlace.end();
}

size_t MisalignmentOf(const Tensor &input) { return reinterpret_cast<uintptr_t>(input.data) % Buffer::kAlignment; }

size_t MisalignmentOf(const TensorDesc &output, const OutputLayout &layout)
{
    if (output.IsPacked()) {
        return 0;
    }
    return static_cast<size_t>(layout.offset) * static_cast<size_t>(ElementSize(output.dtype)) % Buffer::kAlignment;
}

} // namespace Mki::Test
