#include <algorithm>

#include "asdops/params/cumsum.h"
#include "asdops/params/multinomial.h"
#include "asdops/params/reduce.h"
#include "asdops/params/sample.h"
#include "asdops/params/top_k.h"
#include "tools/bench/sweep/workloads.h"
#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

using namespace AsdOps::OpParam;

// The check of a call that ranks sorts all of it, which for the largest would take many seconds.
constexpr int64_t kMaxRanked = int64_t{1} << 21;

DrawnCall DrawReduce(ShapeSource &source, Reduce::ReduceType type)
{
    const TensorSpec x = source.View(source.Shape());
    Dims axes = {source.Axis(x.desc.dims)};
    if (type != Reduce::REDUCE_ARGMAX && type != Reduce::REDUCE_ARGMIN && source.OneIn(3)) {
        const int64_t kept = source.Integer(-1, std::ssize(x.desc.dims) - 1); // as a batch norm's channels, or none
        axes.clear();
        for (int64_t axis = 0; axis < std::ssize(x.desc.dims); ++axis) {
            if (axis != kept || x.desc.Rank() == 1) {
                axes.push_back(axis);
            }
        }
    }
    return {Reduce{type, axes}, {x}, StrCat(Describe(x), ", axes ", axes)};
}

DrawnCall DrawCumsum(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape(), -1, 1);
    const Cumsum param = {source.Axis(x.desc.dims), source.OneIn(6), source.OneIn(6)};
    return {param,
            {x},
            StrCat(Describe(x), ", axis ", param.axis, param.exclusive ? ", exclusive" : "",
                   param.reverse ? ", reverse" : "")};
}

DrawnCall DrawTopK(ShapeSource &source)
{
    const size_t rank = source.OneOf<size_t>({1, 2, 2, 2, 3});
    const TensorSpec x = source.View(source.Shape(rank, std::min(source.Elements(), kMaxRanked)));
    const int64_t axis = source.OneIn(2) ? std::ssize(x.desc.dims) - 1 : source.Axis(x.desc.dims);
    const int64_t extent = x.desc.dims[axis];
    const TopK param = {source.OneIn(6) ? extent : source.AtMost(extent, {1, 2, 5, 8, 50, 100, 1000}), axis,
                        !source.OneIn(4)};
    return {
        param, {x}, StrCat(param.largest ? "largest " : "smallest ", param.k, " of ", Describe(x), ", axis ", axis)};
}

// [rows, choices], where the choices are actions, classes or a vocabulary.
Dims ShapeOfChoices(ShapeSource &source, int64_t mostRows)
{
    const int64_t elements = std::min(source.Elements(), kMaxRanked);
    const int64_t choices = source.AtMost(elements, {4, 18, 65, 256, 1000, 8192, 32000, 50257, 128256, 151936});
    return {std::min(TimesIn(elements, choices), mostRows), choices};
}

DrawnCall DrawMultinomial(ShapeSource &source)
{
    const Dims dims = ShapeOfChoices(source, 4096);
    const bool replaces = !source.OneIn(3);
    const int64_t most = replaces ? 4 * dims[1] : std::min<int64_t>(dims[1] / 2, 64);
    const int64_t draws = source.AtMost(most, {1, 1, 4, 16, 64, 1024, 16384});
    return {Multinomial{.numSamples = static_cast<uint32_t>(draws), .replacement = replaces},
            {source.Dense(dims, 0, 1)},
            StrCat(draws, " from each row of ", Describe(dims), replaces ? "" : ", without replacement")};
}

DrawnCall DrawSample(ShapeSource &source)
{
    const Dims dims = ShapeOfChoices(source, 256);
    DrawnCall call = {Sample{}, {source.Dense(dims, -10, 10)}, Describe(dims)};
    const auto addSetting = [&](const char *name, TensorDType dtype, bool isUsed, Scalar value) {
        call.inputs.push_back(isUsed ? TensorSpec{{.dtype = dtype, .dims = {dims[0]}}, FillSource{value}}
                                     : TensorSpec());
        if (isUsed) {
            AppendTo(call.description, StrCat(name, " ", value));
        }
    };
    const bool isGreedy = source.OneIn(6);
    addSetting("temperature", TENSOR_DTYPE_FLOAT, true, isGreedy ? 0 : source.OneOf({0.7, 1.0}));
    addSetting("top-k", TENSOR_DTYPE_INT32, !isGreedy && source.OneIn(2), 50);
    addSetting("top-p", TENSOR_DTYPE_FLOAT, !isGreedy && source.OneIn(2), 0.9);
    addSetting("min-p", TENSOR_DTYPE_FLOAT, !isGreedy && source.OneIn(4), 0.05);
    return call;
}

} // namespace

void AddReductionsAndDraws(std::vector<Workload> &workloads)
{
    AddEachFunction<Reduce::ReduceType>(workloads, "Reduce", kRealDtypes, 2, DrawReduce);
    workloads.insert(workloads.end(), {{"Cumsum", "", kRealDtypes, 3, DrawCumsum},
                                       {"TopK", "", kRealDtypes, 3, DrawTopK},
                                       {"Multinomial", "", kFloatDtypes, 3, DrawMultinomial},
                                       {"Sample", "", kFloatDtypes, 3, DrawSample}});
}

} // namespace Mki::Tools
