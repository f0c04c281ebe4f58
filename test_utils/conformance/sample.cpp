#include "test_utils/sample.h"

#include <algorithm>
#include <limits>

#include "test_utils/float_util.h"
#include "test_utils/harness/declarations.h"

namespace Mki::Test {
namespace {

Declarations<SampleGenerator> &Generators()
{
    static Declarations<SampleGenerator> generators("MkiSamplesOf");
    return generators;
}

} // namespace

SampleInput ValuesBetween(TensorDType dtype, const Dims &dims, Scalar low, Scalar high)
{
    return {.spec = {.desc = {.dtype = dtype, .dims = dims}, .source = RandomSource{low, high}}};
}

SampleInput AnyValues(TensorDType dtype, const Dims &dims)
{
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    SampleInput input = ValuesBetween(dtype, dims, -4, 4);
    input.specials = {std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity, 0.0, -0.0};
    std::erase_if(input.specials,
                  [&](const Scalar &special) { return !special.ToBits(dtype).Ok(); }); // E4M3 has no infinity
    VisitDtype(dtype, [&]<class T>() {
        if constexpr (std::integral<T>) {
            const Scalar least = std::numeric_limits<T>::min();
            const Scalar most = std::numeric_limits<T>::max();
            input = sizeof(T) == 1 ? ValuesBetween(dtype, dims, least, most) : ValuesBetween(dtype, dims, -100, 100);
            input.specials = {least, most, 0, std::is_signed_v<T> ? -1 : 1};
        }
    });
    return input;
}

SampleInput ExtremeValues(TensorDType dtype, const Dims &dims)
{
    SampleInput input = AnyValues(dtype, dims);
    if (kAnyFloatDtypes.Contains(dtype)) {
        for (const double magnitude :
             {LargestFinite(dtype), Ulp(dtype, 0), 1.0, 100.0, std::min(30000.0, LargestFinite(dtype))}) {
            input.specials.emplace_back(magnitude);
            input.specials.emplace_back(-magnitude);
        }
    }
    return input;
}

SampleInput IndicesInto(TensorDType dtype, const Dims &dims, int64_t extent, bool mayBeNegative)
{
    const int64_t low = mayBeNegative ? -extent : 0;
    SampleInput input = ValuesBetween(dtype, dims, low, std::max(low, extent - 1));
    const std::vector<Scalar> ends = AnyValues(dtype, dims).specials;
    input.specials = {low - 1, extent, ends.at(0), ends.at(1)};
    return input;
}

Sample &Sample::BatchOnFirstAxis()
{
    size_t rank = 1;
    for (const SampleInput &input : inputs) {
        rank = std::max(rank, input.spec.desc.Rank());
    }
    batch = {};
    for (const SampleInput &input : inputs) {
        batch.inputs.push_back(input.spec.desc.Rank() == rank ? std::optional<size_t>(0) : std::nullopt);
    }
    return *this;
}

void RegisterSamples(std::string_view name, SampleGenerator generator) { Generators().Register(name, generator); }

SampleGenerator FindSamples(std::string_view name) { return Generators().Find(name); }

} // namespace Mki::Test
