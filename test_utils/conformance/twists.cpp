#include "test_utils/conformance/twists.h"

#include <algorithm>
#include <numeric>

#include "mki/internal/overlap.h"

namespace Mki::Test {
namespace {

// With a cache this small, a few thousand elements already get non-temporal stores, or need several cache blocks.
constexpr int64_t kSmallCacheBytes = int64_t{4} * 1024;

// Any mix of transposed axes, a step along the narrowest one, padding after one, and a repeated one.
Dims DrawStrides(SampleSource &source, const Dims &dims, bool mayRepeat)
{
    const size_t rank = dims.size();
    Dims order(rank, 0);
    std::iota(order.begin(), order.end(), 0);
    order = source.OneIn(3) ? source.Permutation(rank) : order;
    const size_t padded = source.Axis(rank);
    Dims strides(rank, 0);
    int64_t stride = source.OneIn(3) ? source.Integer(2, 3) : 1;
    for (size_t i = rank; i-- > 0;) {
        strides[order[i]] = stride;
        stride *= std::max<int64_t>(dims[order[i]], 1);
        stride += i == padded ? source.OneOf({0, 1, 3, 16}) : 0;
    }
    if (mayRepeat && rank != 0 && source.OneIn(4)) {
        strides[source.Axis(rank)] = 0;
    }
    return strides;
}

bool IsRandom(const TensorSpec &spec) { return std::holds_alternative<RandomSource>(spec.source); }

bool AddStrides(SampleSource &source, const LaunchParam &call, Case &described)
{
    bool isStrided = false;
    for (TensorSpec &input : described.inTensors) {
        if (IsRandom(input) && !source.OneIn(3)) {
            input.desc.strides = DrawStrides(source, input.desc.dims, true);
            isStrided = isStrided || !input.desc.IsContiguous();
        }
    }
    for (Tensor output : call.GetOutTensors()) {
        output.desc.strides =
            source.OneIn(2) && !output.desc.IsPacked() ? DrawStrides(source, output.desc.dims, false) : Dims();
        isStrided = isStrided || !output.desc.IsContiguous();
        described.outStrides.push_back(output.desc.strides);
    }
    return isStrided;
}

bool Misalign(SampleSource &source, Case &described)
{
    const auto draw = [&source] { return source.OneOf({0, 1, 1, 2, 3, 4, 7, 8, 15}); };
    described.outOffset = draw();
    bool isMisaligned = described.outOffset != 0;
    for (TensorSpec &input : described.inTensors) {
        input.offset = IsRandom(input) ? draw() : input.offset;
        isMisaligned = isMisaligned || input.offset != 0;
    }
    return isMisaligned;
}

bool ShareMemory(SampleSource &source, const Operation &operation, const LaunchParam &call, Case &described)
{
    const auto &allowed = operation.GetSpec().inPlace;
    for (const int64_t choice : source.Permutation(allowed.size())) {
        const auto [output, input] = allowed[choice];
        const auto isTaken = [&](const auto &pair) { return pair.first == output || pair.second == input; };
        if (output >= call.GetOutTensorCount() || !call.HasInTensor(input) ||
            std::ranges::any_of(described.inPlace, isTaken)) {
            continue;
        }
        const TensorDesc &in = described.inTensors[input].desc;
        const TensorDesc &out = call.GetOutDesc(output);
        if (in.dtype == out.dtype && in.dims == out.dims && !MayOverlapItself(in)) {
            described.inPlace.emplace_back(output, input);
            if (output < described.outStrides.size()) {
                described.outStrides[output].clear();
            }
        }
    }
    return !described.inPlace.empty();
}

// Returns an offset into the storage. The ends of each axis are likelier, since first and last vectors have code of
// their own.
int64_t DrawPosition(SampleSource &source, const TensorSpec &spec)
{
    const Dims strides = spec.desc.Strides();
    int64_t position = spec.offset;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
        const int64_t last = spec.desc.dims[axis] - 1;
        position += strides[axis] * (source.OneIn(3) ? source.OneOf<int64_t>({0, last}) : source.Integer(0, last));
    }
    return position;
}

bool PlantSpecials(SampleSource &source, const Sample &sample, Case &described)
{
    bool isPlanted = false;
    for (size_t i = 0; i < sample.inputs.size(); ++i) {
        TensorSpec &spec = described.inTensors[i];
        const std::vector<Scalar> &specials = sample.inputs[i].specials;
        auto *random = std::get_if<RandomSource>(&spec.source);
        if (random == nullptr || specials.empty() || spec.desc.Numel() == 0 || source.OneIn(4)) {
            continue;
        }
        // Sometimes one special value is planted, so that no NaN in its row hides it. Otherwise all are, so that they
        // may meet those of the other inputs.
        const Dims order = source.Permutation(specials.size());
        for (size_t count = source.OneIn(3) ? 1 : specials.size(); count-- > 0;) {
            random->set.emplace_back(DrawPosition(source, spec), specials[order[count]]);
        }
        isPlanted = true;
    }
    return isPlanted;
}

// Extents that divide the output, that do not, and that exceed it.
bool AddTile(SampleSource &source, const LaunchParam &call, Case &described)
{
    for (const int64_t extent : call.GetOutTensorCount() != 0 ? call.GetOutDesc(0).dims : Dims()) {
        const int64_t whole = std::max<int64_t>(extent, 1);
        described.tile.push_back(
            source.OneOf<int64_t>({whole, whole + 3, 16, source.Integer(1, whole), source.Integer(1, whole)}));
    }
    return !described.tile.empty();
}

} // namespace

Twists ApplyTwists(const Twists &wanted, const Sample &sample, const Operation &operation, const LaunchParam &call,
                   SampleSource &source, Case &described)
{
    const Twists applied = {.strides = wanted.strides && AddStrides(source, call, described),
                            .misalignment = wanted.misalignment && Misalign(source, described),
                            .inPlace = wanted.inPlace && ShareMemory(source, operation, call, described),
                            .specials = wanted.specials && PlantSpecials(source, sample, described),
                            .smallCache = wanted.smallCache,
                            .tile = wanted.tile && AddTile(source, call, described)};
    if (applied.smallCache) {
        described.cacheBytes = kSmallCacheBytes;
    }
    return applied;
}

} // namespace Mki::Test
