#include "asdops/params/reduce.h"
#include "test_utils/ops/shared/along_axis_samples.h"

namespace Mki::Test::ReduceOp {
using namespace AlongAxisSamples;
namespace {

using AsdOps::OpParam::Reduce;

Sample DrawSample(SampleSource &source)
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

} // namespace

MKI_EXPORT_SAMPLES(ReduceOperation, DrawSample)

} // namespace Mki::Test::ReduceOp
