#include <algorithm>
#include <numeric>

#include "asdops/params/concat.h"
#include "asdops/params/copy.h"
#include "asdops/params/expand.h"
#include "asdops/params/slice.h"
#include "asdops/params/split.h"
#include "asdops/params/transpose.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

using namespace AsdOps::OpParam;

// An input with the strides that the row's family is for.
SampleInput InputFor(SampleSource &source, TensorDType dtype, const Dims &dims)
{
    SampleInput input = ExtremeValues(dtype, dims);
    if (source.Row().family->name == "transposing") {
        int64_t stride = 1;
        for (const int64_t extent : dims) {
            input.spec.desc.strides.push_back(std::exchange(stride, stride * std::max<int64_t>(extent, 1)));
        }
    }
    return input;
}

Sample DrawCopy(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    return Sample{Copy{}, {InputFor(source, dtype, source.Shape(source.Rank()))}}.BatchOnFirstAxis();
}

Sample DrawTranspose(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    const Dims perm = source.Permutation(dims.size());
    Transpose param;
    for (const int64_t axis : source.OneIn(4) ? Dims() : perm) {
        param.perm.push_back(source.EitherSign(axis, dims.size()));
    }
    Sample sample = {param, {ExtremeValues(dtype, dims)}};
    if (!dims.empty()) {
        sample.batch.inputs = {param.perm.empty() ? dims.size() - 1 : perm[0]};
    }
    return sample;
}

Sample DrawSlice(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    const Dims axes = source.Permutation(dims.size());
    Slice param;
    Sample sample = {.inputs = {InputFor(source, dtype, dims)}};
    for (size_t i = 0; i < dims.size() && (i == 0 || source.OneIn(2)); ++i) {
        const int64_t extent = dims[axes[i]];
        const int64_t step = source.OneOf<int64_t>({1, 1, 1, 2, 2, 3, -1, -1, -2});
        const int64_t low = source.Integer(-1, extent / 4) - (source.OneIn(2) ? 0 : extent);
        const int64_t high = extent - source.Integer(-1, extent / 4);
        param.starts.push_back(step > 0 ? low : high);
        param.ends.push_back(step > 0 ? high : low);
        param.axes.push_back(source.EitherSign(axes[i], dims.size()));
        param.steps.push_back(step);
    }
    if (param.axes.size() < dims.size()) {
        sample.batch = {{axes.back()}, static_cast<size_t>(axes.back())};
    }
    sample.param = param;
    return sample;
}

Sample DrawExpand(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank());
    const Dims x = source.BroadcastingTo(dims);
    Sample sample = {.inputs = {InputFor(source, dtype, x)}};
    if (!x.empty() && x.size() == dims.size() && x[0] == dims[0]) {
        dims[0] = 1;
        sample.batch.inputs = {0};
    }
    sample.param = Expand{dims};
    return sample;
}

Dims CutsOf(SampleSource &source, int64_t extent)
{
    Dims sizes(source.OneOf({1, 2, 3, 7}), 0);
    for (int64_t &size : sizes) {
        size = &size == &sizes.back() ? extent : source.Integer(0, extent);
        extent -= size;
    }
    return sizes;
}

// Any other axis serves as the batch.
BatchAxes BatchBeside(size_t axis, size_t rank, size_t inputs)
{
    const size_t batch = (axis + 1) % rank;
    return rank > 1 ? BatchAxes{std::vector<std::optional<size_t>>(inputs, batch), batch} : BatchAxes();
}

Sample DrawConcat(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    Sample sample = {Concat{source.EitherSign(axis, dims.size())}};
    for (const int64_t size : CutsOf(source, dims[axis])) {
        dims[axis] = size;
        sample.inputs.push_back(ExtremeValues(dtype, dims));
    }
    sample.batch = BatchBeside(axis, dims.size(), sample.inputs.size());
    return sample;
}

Sample DrawSplit(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    return {Split{source.EitherSign(axis, dims.size()), CutsOf(source, dims[axis])},
            {ExtremeValues(dtype, dims)},
            BatchBeside(axis, dims.size(), 1)};
}

} // namespace

MKI_EXPORT_SAMPLES(CopyOperation, DrawCopy)
MKI_EXPORT_SAMPLES(TransposeOperation, DrawTranspose)
MKI_EXPORT_SAMPLES(SliceOperation, DrawSlice)
MKI_EXPORT_SAMPLES(ExpandOperation, DrawExpand)
MKI_EXPORT_SAMPLES(ConcatOperation, DrawConcat)
MKI_EXPORT_SAMPLES(SplitOperation, DrawSplit)

} // namespace Mki::Test
