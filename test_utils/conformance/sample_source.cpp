#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "mki/utils/hash.h"
#include "test_utils/sample.h"

namespace Mki::Test {

int64_t SampleSource::Integer(int64_t low, int64_t high)
{
    const uint64_t count = static_cast<uint64_t>(std::max(low, high)) - static_cast<uint64_t>(low) + 1;
    const uint64_t word = generator_();
    return static_cast<int64_t>(static_cast<uint64_t>(low) + (count == 0 ? word : word % count));
}

// Cycles through 0 to `count` - 1, so that `count` consecutive samples cover every choice. Each cycle starts at a
// hashed position, so that two choices, such as dtype and rank, are not correlated.
size_t SampleSource::Deal(size_t count)
{
    const uint64_t start = HashWord(HashWord(++deals_, request_.turn / count), count) >> 32U;
    return (start + request_.turn) % count;
}

TensorDType SampleSource::DtypeAmong(std::span<const DtypeSet> signature, size_t index, DtypeSet allowed)
{
    SVector<TensorDType, kDtypes.size()> choices;
    for (const TensorDType dtype : kDtypes) {
        if (allowed.Contains(dtype) && (index >= signature.size() || signature[index].Contains(dtype))) {
            choices.push_back(dtype);
        }
    }
    const TensorDType dtype = choices.empty() ? TENSOR_DTYPE_UNDEFINED : choices[Deal(choices.size())];
    elementSize_ = elementSize_ != 0 ? elementSize_ : ElementSize(dtype);
    return dtype;
}

TensorFormat SampleSource::Format()
{
    SVector<TensorFormat, kFormatInfos.size()> choices;
    for (const TensorFormat format : Row().signature.formats) {
        choices.push_back(format);
    }
    return choices[Deal(choices.size())];
}

TensorDType SampleSource::InputDtype(size_t input, DtypeSet allowed)
{
    return DtypeAmong(Row().signature.inputs, input, allowed);
}

TensorDType SampleSource::OutputDtype(size_t output, DtypeSet allowed)
{
    return DtypeAmong(Row().signature.outputs, output, allowed);
}

int64_t SampleSource::VariantAmong(std::span<const Enumerator> enumerators)
{
    const int64_t variant = Row().signature.variant;
    return variant != Signature::kAnyVariant ? variant : enumerators[Index(enumerators.size())].value;
}

size_t SampleSource::Rank(size_t least, size_t most)
{
    // A shape of rank 0 has one element, so it cannot serve a request for an empty or a large one.
    constexpr int64_t kFewElements = 1024;
    const bool needsAxis = request_.elements == 0 || request_.elements > kFewElements;
    const size_t rank = least + Deal(std::max(least, most) - least + 1);
    return rank == 0 && needsAxis && most > 0 ? 1 : rank;
}

int64_t SampleSource::Extent(int64_t most)
{
    const auto limit = static_cast<uint64_t>(std::max<int64_t>(most, 1));
    const int64_t power = int64_t{1} << Integer(0, static_cast<int64_t>(std::bit_width(limit)) - 1);
    const int64_t edge = OneIn(4) ? power + (power / 2) : power;
    const int64_t extent = OneIn(4) ? Integer(power, 2 * power) : edge + Integer(-1, 1);
    return std::clamp<int64_t>(extent, 1, static_cast<int64_t>(limit));
}

Dims SampleSource::Shape(size_t rank, int64_t scale)
{
    constexpr int64_t kAroundEmpty = 64;
    Dims dims(rank, 1);
    if (rank == 0) {
        return dims;
    }
    // Threads and caches count bytes, so narrow dtypes need more elements to reach them.
    const int64_t elements =
        request_.elements * scale * 4 / std::clamp<int64_t>(elementSize_ != 0 ? elementSize_ : 4, 1, 4);
    int64_t left = request_.elements == 0 ? kAroundEmpty : elements;
    const bool isEven = OneIn(2);
    const Dims order = Permutation(rank);
    for (size_t i = 0; i + 1 < rank; ++i) {
        const auto share =
            static_cast<int64_t>(std::pow(static_cast<double>(left), 1.0 / static_cast<double>(rank - i)));
        dims[order[i]] = isEven ? std::min(left, Integer(std::max<int64_t>(share / 2, 2), share + 1)) : Extent(left);
        left /= dims[order[i]];
    }
    const auto edge = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(left)));
    dims[order.back()] = OneIn(3) ? left : std::max<int64_t>(edge + Integer(-1, 1), 1);
    if (OneIn(3)) {
        std::iter_swap(std::ranges::max_element(dims), dims.end() - 1);
    }
    if (request_.elements == 0) {
        dims[Index(rank)] = 0;
    }
    return dims;
}

Dims SampleSource::BroadcastingTo(const Dims &dims)
{
    if (!OneIn(3)) {
        return dims;
    }
    Dims narrowed(dims.begin() + (OneIn(2) ? Index(dims.size() + 1) : 0), dims.end());
    for (int64_t &extent : narrowed) {
        extent = OneIn(3) ? 1 : extent;
    }
    return narrowed;
}

size_t SampleSource::Axis(size_t rank) { return rank != 0 && OneIn(3) ? rank - 1 : Index(rank); }

int64_t SampleSource::EitherSign(size_t axis, size_t rank)
{
    return static_cast<int64_t>(axis) - (OneIn(2) ? static_cast<int64_t>(rank) : 0);
}

Dims SampleSource::Permutation(size_t count)
{
    Dims order(count, 0);
    std::iota(order.begin(), order.end(), 0);
    for (size_t i = 1; i < count; ++i) { // std::shuffle differs between standard libraries
        std::swap(order[i], order[Index(i + 1)]);
    }
    return order;
}

Scalar SampleSource::Value(TensorDType dtype)
{
    const std::vector<Scalar> specials = ExtremeValues(dtype, {}).specials;
    if (OneIn(2) || dtype == TENSOR_DTYPE_BOOL) {
        return specials[Index(specials.size())];
    }
    return kAnyFloatDtypes.Contains(dtype) ? Scalar(static_cast<double>(Integer(-1000, 1000)) / 7)
                                           : Scalar(Integer(0, 100));
}

} // namespace Mki::Test
