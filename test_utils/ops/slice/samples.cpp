#include "asdops/params/slice.h"
#include "test_utils/ops/shared/copy_samples.h"

namespace Mki::Test::SliceOp {
using namespace CopySamples;
namespace {

using AsdOps::OpParam::Slice;

Sample DrawSample(SampleSource &source)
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

} // namespace

MKI_EXPORT_SAMPLES(SliceOperation, DrawSample)

} // namespace Mki::Test::SliceOp
