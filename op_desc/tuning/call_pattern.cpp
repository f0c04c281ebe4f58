#include <algorithm>
#include <bit>

#include "mki/paged_cache.h"
#include "op_desc/param_json.h"
#include "op_desc/tuning.h"

namespace Mki {
namespace {

struct InputAxis {
    size_t input;
    size_t axis;
};

bool HasStrides(const TensorDesc &desc, const Dims &strides)
{
    return desc.strides.empty() || desc.IsContiguous() ? strides.empty() : desc.strides == strides;
}

Dims StridesUnlessRowMajor(const TensorDesc &desc) { return HasStrides(desc, {}) ? Dims() : desc.strides; }

// The first axis that is longer than 1, short of the last, which holds a token's features.
size_t TokenAxisOf(const Dims &dims)
{
    const auto *found = std::find_if(dims.begin(), dims.end() - 1, [](int64_t extent) { return extent > 1; });
    return found != dims.end() - 1 ? found - dims.begin() : 0;
}

// Whether one more on each of those axes gives a valid call with one more token, and no other change.
bool AddsToken(const Operation &operation, LaunchParam launch, std::span<const InputAxis> axes, size_t tokenAxis)
{
    Dims wanted = launch.GetOutDesc(0).dims;
    ++wanted[tokenAxis];
    launch.GetOutTensors().clear();
    for (const auto [input, axis] : axes) {
        ++launch.GetInTensor(input).desc.dims[axis];
    }
    return operation.InferShape(launch).Ok() && launch.GetOutDesc(0).dims == wanted;
}

// Operations do not say which extents count tokens, so this asks their shape functions. A weight may have an extent
// that equals the token count by chance, which is why the fewest axes that will do are taken.
std::vector<InputAxis> FindTokenAxes(const Operation &operation, const LaunchParam &launch, size_t tokenAxis)
{
    std::vector<InputAxis> candidates;
    for (size_t input = 0; input < launch.GetInTensorCount(); ++input) {
        const Dims &dims = launch.GetInDesc(input).dims;
        const auto *found = std::ranges::find(dims, launch.GetOutDesc(0).dims[tokenAxis]);
        if (found != dims.end()) {
            candidates.push_back({input, static_cast<size_t>(found - dims.begin())});
        }
    }
    std::vector<InputAxis> fewest;
    const auto consider = [&](const std::vector<InputAxis> &axes) {
        if ((fewest.empty() || axes.size() < fewest.size()) && AddsToken(operation, launch, axes, tokenAxis)) {
            fewest = axes;
        }
    };
    consider(candidates);
    constexpr size_t kMaxToChooseFrom = 8;
    for (size_t subset = 1; candidates.size() <= kMaxToChooseFrom && subset >> candidates.size() == 0; ++subset) {
        std::vector<InputAxis> axes;
        for (size_t i = 0; i < candidates.size(); ++i) {
            if ((subset >> i & 1U) != 0) {
                axes.push_back(candidates[i]);
            }
        }
        consider(axes);
    }
    return fewest;
}

void WidenTokens(const Operation &operation, const LaunchParam &launch, CallPattern &pattern)
{
    const Dims &dims = launch.GetOutDesc(0).dims;
    if (dims.empty()) {
        return;
    }
    const size_t tokenAxis = TokenAxisOf(dims);
    if (dims[tokenAxis] < 2) { // its range would hold nothing else
        return;
    }
    for (const auto [input, axis] : FindTokenAxes(operation, launch, tokenAxis)) {
        pattern.inTensors[input].dims[axis] = CallPattern::kTokens;
        pattern.mostTokens = static_cast<int64_t>(std::bit_ceil<uint64_t>(dims[tokenAxis]));
        pattern.leastTokens = pattern.mostTokens / 2 + 1;
    }
}

// `tokens` is 0 until an extent has given it.
bool CoversInput(const TensorDesc &pattern, const TensorDesc &desc, int64_t &tokens)
{
    // A quantised weight is the same whatever it was made from, and a recording makes it from float32.
    if ((pattern.dtype != desc.dtype && !desc.IsQuantised()) || pattern.format != desc.format ||
        pattern.groupSize != desc.groupSize || pattern.Rank() != desc.Rank()) {
        return false;
    }
    for (size_t axis = 0; axis < desc.Rank(); ++axis) {
        const int64_t wanted = pattern.dims[axis];
        const int64_t extent = desc.dims[axis];
        if (wanted == CallPattern::kTokens) {
            if (extent == 0 || (tokens != 0 && extent != tokens)) {
                return false;
            }
            tokens = extent;
        } else if (wanted != CallPattern::kAnyExtent && wanted != extent) {
            return false;
        }
    }
    return HasStrides(desc, pattern.strides);
}

} // namespace

CallPattern CallPattern::Around(const Operation &operation, const LaunchParam &launch)
{
    const Target &target = launch.GetTarget();
    CallPattern pattern = {.opName = std::string(operation.GetName()),
                           .param = ToJson(launch.GetParam()),
                           .threads = target.IsCpu() ? target.workers : 0};
    for (const Tensor &input : launch.GetInTensors()) {
        pattern.inTensors.push_back(input.desc);
        pattern.inTensors.back().strides = StridesUnlessRowMajor(input.desc);
    }
    while (!pattern.inTensors.empty() && !pattern.inTensors.back().IsPresent()) {
        pattern.inTensors.pop_back();
    }
    for (const Tensor &output : launch.GetOutTensors()) {
        pattern.outStrides.push_back(StridesUnlessRowMajor(output.desc));
    }
    while (!pattern.outStrides.empty() && pattern.outStrides.back().empty()) {
        pattern.outStrides.pop_back();
    }
    const PagedCache *paged = operation.GetSpec().pagedCache;
    if (paged != nullptr) { // a recording has fewer pages than the engine
        for (const size_t cache : paged->caches) {
            if (launch.HasInTensor(cache)) {
                pattern.inTensors[cache].dims[0] = kAnyExtent;
            }
        }
    }
    if (launch.GetOutTensorCount() != 0 && (paged == nullptr || !paged->areOutputs)) {
        WidenTokens(operation, launch, pattern);
    }
    return pattern;
}

bool CallPattern::CoversTensors(const LaunchParam &launch) const
{
    int64_t tokens = 0;
    for (size_t i = 0; i < std::max(inTensors.size(), launch.GetInTensorCount()); ++i) {
        const bool isWanted = i < inTensors.size() && inTensors[i].IsPresent();
        if (isWanted != launch.HasInTensor(i) ||
            (isWanted && !CoversInput(inTensors[i], launch.GetInDesc(i), tokens))) {
            return false;
        }
    }
    for (size_t i = 0; i < launch.GetOutTensorCount(); ++i) {
        if (!HasStrides(launch.GetOutDesc(i), i < outStrides.size() ? outStrides[i] : Dims())) {
            return false;
        }
    }
    return tokens >= leastTokens && tokens <= mostTokens;
}

bool operator==(const CallPattern &a, const CallPattern &b)
{
    return a.opName == b.opName && a.inTensors == b.inTensors && a.outStrides == b.outStrides &&
           a.leastTokens == b.leastTokens && a.mostTokens == b.mostTokens && a.threads == b.threads &&
           ToString(a.param) == ToString(b.param);
}

} // namespace Mki
