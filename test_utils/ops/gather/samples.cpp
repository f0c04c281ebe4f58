#include <optional>

#include "asdops/params/gather.h"
#include "test_utils/ops/shared/weight_samples.h"

namespace Mki::Test::GatherOp {
namespace {

Sample DrawPackedSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Dims indices = source.Shape(source.Rank(1, 4));
    const int64_t depth = indices.back();
    indices.pop_back();
    const int64_t rows = source.Extent(40);
    const AsdOps::OpParam::Gather param = {source.EitherSign(0, 2), source.OneIn(2)};
    Sample sample = {.param = param,
                     .inputs = {WeightSamples::DrawPackedWeight(source, dtype, {rows, depth % 1000}),
                                IndicesInto(source.InputDtype(1, kIndexDtypes), indices, rows, param.wrapNegative)},
                     .dataError = ErrorCode::OUT_OF_RANGE};
    if (!indices.empty()) {
        sample.batch = {.inputs = {std::nullopt, 0}, .output = 0};
    }
    return sample;
}

Sample DrawSample(SampleSource &source)
{
    if (source.Row().family->name == "packed") {
        return DrawPackedSample(source);
    }
    const TensorDType dtype = source.InputDtype(0);
    // y is drawn first, and some of its axes are then given to the indices.
    const Dims y = source.Shape(source.Rank());
    const size_t axis = source.Index(y.size() + 1);
    const size_t afterIndices = axis + source.Index(y.size() - axis + 1);
    const Dims indices(y.begin() + axis, y.begin() + afterIndices);
    Dims x(y.begin(), y.begin() + axis);
    x.push_back(source.Extent(indices.empty() ? 4 : 12));
    for (size_t later = afterIndices; later < y.size(); ++later) {
        x.push_back(y[later]);
    }
    const AsdOps::OpParam::Gather param = {source.EitherSign(axis, x.size()), source.OneIn(2)};
    Sample sample = {.param = param,
                     .inputs = {ExtremeValues(dtype, x),
                                IndicesInto(source.InputDtype(1, kIndexDtypes), indices, x[axis], param.wrapNegative)},
                     .dataError = ErrorCode::OUT_OF_RANGE};
    if (!indices.empty()) {
        sample.batch = {.inputs = {std::nullopt, 0}, .output = axis};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(GatherOperation, DrawSample)

} // namespace Mki::Test::GatherOp
