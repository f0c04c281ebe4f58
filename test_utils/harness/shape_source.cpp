#include "test_utils/workload.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace Mki::Test {

ShapeSource::ShapeSource(uint64_t seed, TensorDType dtype, int64_t leastBytes, int64_t mostBytes)
    : generator_(seed), dtype_(dtype), elements_(TimesIn(Magnitude(leastBytes, mostBytes), ElementSize(dtype)))
{
}

int64_t ShapeSource::Integer(int64_t low, int64_t high)
{
    return low + static_cast<int64_t>(generator_() % static_cast<uint64_t>(std::max(low, high) - low + 1));
}

int64_t ShapeSource::Magnitude(int64_t low, int64_t high)
{
    const auto doublings = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(TimesIn(high, low))));
    const int64_t least = low << Integer(0, doublings - 1);
    return Integer(least, std::min(high, (2 * least) - 1));
}

int64_t ShapeSource::AtMost(int64_t most, std::initializer_list<int64_t> choices)
{
    return choices.begin()[Integer(0, std::ranges::upper_bound(choices, most) - choices.begin() - 1)];
}

int64_t ShapeSource::Width(int64_t most)
{
    constexpr int64_t kWidest = 200000; // a vocabulary
    switch (Integer(0, 3)) {
    case 0: return AtMost(most, {2, 3, 4, 5, 7, 8, 12, 16, 21});
    case 1: return Magnitude(std::min<int64_t>(most, 17), std::min(most, kWidest));
    default: return AtMost(most, {8, 32, 64, 80, 128, 256, 512, 768, 1024, 2048, 4096, 11008, 32000});
    }
}

Dims ShapeSource::Shape(size_t rank, int64_t elements)
{
    Dims dims(rank, 1);
    for (size_t axis = rank - 1; axis > 0; --axis) {
        dims[axis] = axis == rank - 1 ? Width(elements) : Magnitude(std::min<int64_t>(elements, 2), elements);
        elements = TimesIn(elements, dims[axis]);
    }
    dims[0] = elements;
    return dims;
}

Dims ShapeSource::Shape(size_t leastRank)
{
    return Shape(std::max(leastRank, OneOf<size_t>({1, 2, 2, 2, 2, 3, 3, 4})), elements_);
}

int64_t ShapeSource::Axis(const Dims &dims)
{
    const int64_t last = std::ssize(dims) - 1;
    const int64_t axis = OneIn(2) ? last : Integer(0, last - 1);
    return dims[axis] > 1 ? axis : last;
}

TensorSpec ShapeSource::Dense(const Dims &dims, double low, double high) const
{
    return {{.dtype = dtype_, .dims = dims}, RandomSource{low, high}};
}

TensorSpec ShapeSource::View(const Dims &dims, double low, double high)
{
    TensorSpec spec = Dense(dims, low, high);
    if (dims.size() < 2 || !OneIn(4)) {
        return spec;
    }
    TensorDesc stored = spec.desc;
    const int64_t first = Integer(0, std::ssize(dims) - 2);
    const bool isTransposed = !OneIn(3);
    if (isTransposed) {
        std::swap(stored.dims[first], stored.dims[first + 1]);
    } else {
        stored.dims.back() += Magnitude(1, dims.back());
    }
    spec.desc.strides = stored.Strides();
    if (isTransposed) {
        std::swap(spec.desc.strides[first], spec.desc.strides[first + 1]);
    }
    return spec.desc.IsContiguous() ? Dense(dims, low, high) : spec;
}

TensorSpec ShapeSource::Indices(const Dims &dims, int64_t extent)
{
    return {{.dtype = OneIn(3) ? TENSOR_DTYPE_INT32 : TENSOR_DTYPE_INT64, .dims = dims}, RandomSource{0, extent - 1}};
}

TensorSpec RandomBools(const Dims &dims) { return {{.dtype = TENSOR_DTYPE_BOOL, .dims = dims}, RandomSource{0, 1}}; }

int64_t TimesIn(int64_t whole, int64_t part) { return std::max<int64_t>(whole / part, 1); }

std::string Describe(const Dims &dims)
{
    std::string text;
    for (const int64_t extent : dims) {
        text += StrCat(text.empty() ? "" : "x", extent);
    }
    return dims.empty() ? "a scalar" : text;
}

std::string Describe(const TensorSpec &spec)
{
    const Dims &strides = spec.desc.strides;
    std::string extents = Describe(spec.desc.dims);
    if (spec.desc.IsContiguous()) {
        return extents;
    }
    if (std::ranges::count(strides, 0) != 0) {
        return extents + " repeated";
    }
    return extents + (std::ranges::is_sorted(strides, std::greater()) ? " padded" : " transposed");
}

} // namespace Mki::Test
