#include <algorithm>
#include <numeric>

#include "asdops/params/concat.h"
#include "asdops/params/copy.h"
#include "asdops/params/embedding_backward.h"
#include "asdops/params/expand.h"
#include "asdops/params/fill.h"
#include "asdops/params/gather.h"
#include "asdops/params/gather_elements.h"
#include "asdops/params/scatter_elements.h"
#include "asdops/params/slice.h"
#include "asdops/params/split.h"
#include "asdops/params/transpose.h"
#include "tools/bench/sweep/workloads.h"

namespace Mki::Tools {
namespace {

using namespace AsdOps::OpParam;

Dims With(Dims dims, int64_t axis, int64_t extent)
{
    dims[axis] = extent;
    return dims;
}

DrawnCall DrawCopy(ShapeSource &source)
{
    const Dims dims = source.Shape();
    const TensorSpec first = source.View(dims);
    const TensorSpec x = first.IsView() ? first : source.View(dims); // views are what most copies are for
    return {Copy{}, {x}, Describe(x)};
}

DrawnCall DrawFill(ShapeSource &source)
{
    const Fill fill = {source.OneOf({0.0, 1.5}), source.Shape(), source.Dtype()};
    return {fill, {}, StrCat(Describe(fill.dims), " with ", fill.value)};
}

DrawnCall DrawTranspose(ShapeSource &source)
{
    const Dims dims = source.Shape(source.OneOf<size_t>({2, 3}));
    Dims perm(dims.size(), 0);
    std::iota(perm.begin(), perm.end(), 0);
    while (std::ranges::is_sorted(perm)) {
        for (int64_t i = 1; i < std::ssize(perm); ++i) {
            std::swap(perm[i], perm[source.Integer(0, i)]);
        }
    }
    return {Transpose{perm}, {source.Dense(dims)}, StrCat(Describe(dims), " by ", perm)};
}

DrawnCall DrawSlice(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape());
    const int64_t axis = source.Axis(x.desc.dims);
    const int64_t extent = x.desc.dims[axis];
    const int64_t step = source.OneOf({1, 1, 1, 1, 2, 2, 3, -1});
    const int64_t length = step == 1 ? source.Integer(TimesIn(extent, 4), extent - 1) : extent;
    const int64_t start = step < 0 ? -1 : source.Integer(0, extent - length);
    const int64_t end = step < 0 ? -extent - 1 : start + length;
    return {Slice{{start}, {end}, {axis}, {step}},
            {x},
            StrCat(Describe(x), ", ", start, ":", end, ":", step, " of axis ", axis)};
}

DrawnCall DrawExpand(ShapeSource &source)
{
    const Dims dims = source.Shape(2);
    const TensorSpec x = source.Dense(With(dims, source.Integer(0, std::ssize(dims) - 1), 1));
    return {Expand{dims}, {x}, StrCat(Describe(x), " to ", Describe(dims))};
}

// Equal parts, a long one with a short one after it, or any.
Dims PartsOf(ShapeSource &source, int64_t extent)
{
    if (source.OneIn(5) && extent > 1) {
        return {extent - 1, 1};
    }
    const bool areEqual = source.OneIn(2);
    Dims sizes;
    for (int64_t left = source.AtMost(extent, {2, 2, 2, 3, 3, 4, 8, 32}); left > 0; --left) {
        const int64_t even = extent / left;
        sizes.push_back(areEqual || left == 1 ? even : source.Integer(TimesIn(even, 4), even));
        extent -= sizes.back();
    }
    return sizes;
}

std::string DescribeParts(const Dims &sizes, int64_t axis)
{
    return StrCat(sizes.size() > 4 ? StrCat(sizes.size(), " parts") : StrCat(sizes), " on axis ", axis);
}

DrawnCall DrawConcat(ShapeSource &source)
{
    const Dims dims = source.Shape();
    const int64_t axis = source.Axis(dims);
    const Dims sizes = PartsOf(source, std::max<int64_t>(dims[axis], 2));
    DrawnCall call = {Concat{axis}, {}, StrCat(Describe(dims), " from ", DescribeParts(sizes, axis))};
    for (const int64_t size : sizes) {
        call.inputs.push_back(source.Dense(With(dims, axis, size)));
    }
    return call;
}

DrawnCall DrawSplit(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape());
    const int64_t axis = source.Axis(x.desc.dims);
    const Dims sizes = PartsOf(source, x.desc.dims[axis]);
    return {Split{axis, sizes}, {x}, StrCat(Describe(x), " into ", DescribeParts(sizes, axis))};
}

// Most are lookups of rows. Either the table or the result is the larger.
DrawnCall DrawGather(ShapeSource &source)
{
    const Dims dims = source.Shape();
    const int64_t axis = source.OneIn(2) ? 0 : source.Axis(dims);
    const int64_t fewer = source.Magnitude(TimesIn(dims[axis], 64), dims[axis]);
    const bool isTableLarger = source.OneIn(2);
    const TensorSpec x = source.View(With(dims, axis, isTableLarger ? dims[axis] : fewer));
    const int64_t count = isTableLarger ? fewer : dims[axis];
    return {Gather{axis},
            {x, source.Indices({count}, x.desc.dims[axis])},
            StrCat(count, " from ", Describe(x), ", axis ", axis)};
}

// One for each element, or one for each slice, as `index.expand_as` gives.
TensorSpec ElementIndices(ShapeSource &source, const Dims &dims, int64_t axis)
{
    const int64_t count = source.OneIn(2) ? dims[axis] : source.Magnitude(1, dims[axis]);
    TensorSpec indices = source.Indices(With(dims, axis, count), dims[axis]);
    if (axis + 1 < std::ssize(dims) && source.OneIn(2)) {
        indices.desc.strides = With(Dims(dims.size(), 0), axis, 1);
    }
    return indices;
}

// The indices of a call that picks elements outweigh the elements.
Dims ShapeForElements(ShapeSource &source)
{
    return source.Shape(source.OneOf<size_t>({1, 2, 2, 2, 3}), TimesIn(source.Elements(), 2));
}

DrawnCall DrawGatherElements(ShapeSource &source)
{
    const TensorSpec x = source.View(ShapeForElements(source));
    const int64_t axis = source.Axis(x.desc.dims);
    const TensorSpec indices = ElementIndices(source, x.desc.dims, axis);
    return {GatherElements{axis}, {x, indices}, StrCat(Describe(indices), " from ", Describe(x), ", axis ", axis)};
}

DrawnCall DrawScatter(ShapeSource &source, ScatterElements::Reduction reduction)
{
    const Dims dims = ShapeForElements(source);
    const int64_t axis = source.Axis(dims);
    const TensorSpec indices = ElementIndices(source, dims, axis);
    const int64_t extent = source.OneIn(3) ? source.Magnitude(1, dims[axis]) : dims[axis];
    const TensorSpec x = source.Dense(With(dims, axis, extent));
    return {ScatterElements{axis, reduction},
            {x, {indices.desc, RandomSource{0, extent - 1}}, source.Dense(indices.desc.dims)},
            StrCat(Describe(indices), " into ", Describe(x), ", axis ", axis)};
}

// The tokens may all fall on one or two rows, as padding and segment numbers do.
DrawnCall DrawEmbeddingBackward(ShapeSource &source)
{
    const Dims dims = source.Shape(2, source.Elements());
    const int64_t fewer = source.Magnitude(TimesIn(dims[0], 64), dims[0]);
    const bool isTableLarger = source.OneIn(2);
    const int64_t rows = isTableLarger ? dims[0] : fewer;
    const int64_t tokens = isTableLarger ? fewer : dims[0];
    const int64_t used = std::min(rows, source.OneOf<int64_t>({1, 2, rows, rows, rows, rows}));
    return {EmbeddingBackward{rows},
            {source.Dense({tokens, dims[1]}), source.Indices({tokens}, used)},
            StrCat(tokens, "x", dims[1], " into ", used < rows ? StrCat(used, " of ") : "", rows, " rows")};
}

} // namespace

void AddMoves(std::vector<Workload> &workloads)
{
    AddEachFunction<ScatterElements::Reduction>(workloads, "ScatterElements", kRealDtypes, 2, DrawScatter);
    workloads.insert(workloads.end(), {{"Copy", "", kRealDtypes, 2, DrawCopy},
                                       {"Fill", "", kRealDtypes, 1, DrawFill},
                                       {"Transpose", "", kRealDtypes, 3, DrawTranspose},
                                       {"Slice", "", kRealDtypes, 2, DrawSlice},
                                       {"Expand", "", kRealDtypes, 2, DrawExpand},
                                       {"Concat", "", kRealDtypes, 2, DrawConcat},
                                       {"Split", "", kRealDtypes, 2, DrawSplit},
                                       {"Gather", "", kRealDtypes, 3, DrawGather},
                                       {"GatherElements", "", kRealDtypes, 2, DrawGatherElements},
                                       {"EmbeddingBackward", "", kRealDtypes, 2, DrawEmbeddingBackward}});
}

} // namespace Mki::Tools
