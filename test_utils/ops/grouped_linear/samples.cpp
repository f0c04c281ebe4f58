#include <algorithm>

#include "asdops/params/grouped_linear.h"
#include "test_utils/ops/shared/weight_samples.h"

namespace Mki::Test::GroupedLinearOp {
using namespace WeightSamples;
namespace {

// T, N and K. An emulated GPU takes as long over a tile with one element as over a full one.
Dims DrawExtents(SampleSource &source)
{
    if (source.WantsRealSizes()) {
        return {source.OneOf({1, 9, 200}), source.OneOf({512, 1024, 1030}), source.OneOf({512, 1024, 1440})};
    }
    const bool isCpu = source.GetTarget().IsCpu();
    const Dims extents = source.Shape(3, isCpu ? 4 : 1);
    return {extents[0] % (isCpu ? 300 : 40), extents[1] % (isCpu ? 600 : 71), extents[2] % (isCpu ? 2500 : 200)};
}

Sample DrawSample(SampleSource &source)
{
    const auto anyFloat = [&] { return source.OneOf({TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16}); };
    const TensorDType dtype = source.InputDtype(0);
    const Dims extents = DrawExtents(source);
    const int64_t tokens = extents[0];
    const int64_t experts =
        source.GetTarget().IsCpu() || source.WantsRealSizes() ? source.OneOf({1, 3, 8}) : source.Integer(1, 3);
    const int64_t k = source.OneOf({1, 2, 2, 3});
    const Dims dims = {experts, extents[1], extents[2]};
    const TensorDType ofWeight = dtype == TENSOR_DTYPE_FLOAT ? anyFloat() : dtype;
    SampleInput weight = AnyValues(ofWeight, dims);
    if (!source.Row().signature.formats.Contains(TENSOR_FORMAT_PACKED)) {
        weight = DrawPackedWeight(source, ofWeight, dims);
    } else if (!source.OneIn(3)) {
        weight.spec.pack = AsdOps::OpParam::PackWeight();
    }
    const int64_t depth = weight.spec.CallDesc().dims.back();
    SampleInput chosen = IndicesInto(source.InputDtype(2, kIndexDtypes), {tokens, k}, experts);
    chosen.spec.source = RandomSource{source.OneIn(3) ? -1 : 0, experts - 1};
    Sample sample = {.param = AsdOps::OpParam::GroupedLinear{source.OneIn(3) ? anyFloat() : TENSOR_DTYPE_UNDEFINED},
                     .inputs = {AnyValues(dtype, source.OneIn(2) ? Dims{tokens, depth} : Dims{tokens, k, depth}),
                                weight, chosen,
                                source.OneIn(2) ? AnyValues(anyFloat(), {experts, extents[1]}) : SampleInput()},
                     .batch = {{0, std::nullopt, 0}, 0},
                     .dataError = ErrorCode::OUT_OF_RANGE};
    if (source.OneIn(2)) {
        sample.inputs.push_back(AnyValues(anyFloat(), {tokens, k}));
        sample.batch.inputs.insert(sample.batch.inputs.end(), {std::nullopt, 0});
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(GroupedLinearOperation, DrawSample)

} // namespace Mki::Test::GroupedLinearOp
