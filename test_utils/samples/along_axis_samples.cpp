// Reduce, Cumsum and TopK.
#include <algorithm>

#include "asdops/params/cumsum.h"
#include "asdops/params/reduce.h"
#include "asdops/params/top_k.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Reduce;

struct Walk {
    Dims dims;
    size_t axis = 0;
};

// Families for long lines would refuse most shapes of a high rank.
Walk DrawWalk(SampleSource &source, size_t leastRank)
{
    const std::string_view family = source.Row().family->name;
    const bool needsLength = family == "split" || family == "filter";
    Walk walk = {source.Shape(needsLength ? source.Rank(1, 3) : source.Rank(leastRank))};
    walk.axis = source.Axis(walk.dims.size());
    // A GPU sorts each line in a block of its own, and thousands of blocks are slow to emulate.
    if (needsLength || (family == "sort" && !source.GetTarget().IsCpu())) {
        std::iter_swap(std::ranges::max_element(walk.dims), walk.dims.begin() + walk.axis);
    }
    return walk;
}

Sample DrawReduce(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawWalk(source, 0);
    Reduce param = {.reduceType = source.Variant<Reduce::ReduceType>(), .keepDims = source.OneIn(2)};
    const bool takesOne = param.reduceType == Reduce::REDUCE_ARGMAX || param.reduceType == Reduce::REDUCE_ARGMIN;
    bool keepsFirst = false;
    if (!source.OneIn(8)) {
        keepsFirst = true;
        for (const size_t other : source.Permutation(dims.size())) {
            if (other == axis || (!takesOne && source.OneIn(3))) {
                param.axes.push_back(source.EitherSign(other, dims.size()));
                keepsFirst = keepsFirst && other != 0;
            }
        }
    }
    const bool adds = param.reduceType == Reduce::REDUCE_SUM || param.reduceType == Reduce::REDUCE_MEAN;
    Sample sample = {.param = param, .inputs = {adds ? AnyValues(dtype, dims) : ExtremeValues(dtype, dims)}};
    return keepsFirst && !dims.empty() ? sample.BatchOnFirstAxis() : sample;
}

Sample DrawCumsum(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawWalk(source, 1);
    const AsdOps::OpParam::Cumsum param = {source.EitherSign(axis, dims.size()), source.OneIn(2), source.OneIn(2)};
    Sample sample = {.param = param, .inputs = {AnyValues(dtype, dims)}};
    return axis != 0 ? sample.BatchOnFirstAxis() : sample;
}

Sample DrawTopK(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawWalk(source, 1);
    const int64_t k = source.OneIn(4) ? dims[axis] : source.Extent(dims[axis] + 1) - (source.OneIn(8) ? 1 : 0);
    const AsdOps::OpParam::TopK param = {k, source.EitherSign(axis, dims.size()), source.OneIn(2)};
    Sample sample = {.param = param, .inputs = {ExtremeValues(dtype, dims)}};
    return axis != 0 ? sample.BatchOnFirstAxis() : sample;
}

} // namespace

MKI_EXPORT_SAMPLES(ReduceOperation, DrawReduce)
MKI_EXPORT_SAMPLES(CumsumOperation, DrawCumsum)
MKI_EXPORT_SAMPLES(TopKOperation, DrawTopK)

} // namespace Mki::Test
