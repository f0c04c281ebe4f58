#include <algorithm>
#include <utility>
#include <vector>

#include "asdops/params/norm.h"
#include "test_utils/ops/shared/row_samples.h"

namespace Mki::Test::NormOp {
using namespace RowSamples;
namespace {

using AsdOps::OpParam::Norm;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawRows(source, true);
    const Dims row(dims.begin() + axis, dims.end());
    const auto maybe = [&](const Dims &of) { return source.OneIn(3) ? SampleInput() : AnyValues(dtype, of); };
    std::vector<SampleInput> inputs = {AnyValues(dtype, dims), maybe(row), maybe(row), maybe(dims)};
    const bool isWidened = source.Row().family->name == "widened";
    if (isWidened) {
        inputs[source.Integer(1, 2)].spec = AnyValues(source.OneOf({dtype, TENSOR_DTYPE_FLOAT}), row).spec;
        inputs.push_back(maybe(dims));
    }
    const bool gateFirst = isWidened && inputs[4].spec.desc.IsPresent() && source.OneIn(2);
    if (!gateFirst && source.OneIn(3)) {
        inputs[0].spec.source = RandomSource{1000, 1010};
    }
    if (source.Row().family->name == "across") { // only a transposed x has its rows side by side
        Dims &strides = inputs[0].spec.desc.strides;
        for (int64_t stride = 1; const int64_t extent : dims) {
            strides.push_back(std::exchange(stride, stride * std::max<int64_t>(extent, 1)));
        }
    }
    const Norm param = {source.Variant<Norm::NormType>(), source.OneOf({1e-5F, 1e-12F, 0.5F}),
                        source.EitherSign(axis, dims.size()),
                        inputs[1].spec.desc.IsPresent() && source.OneIn(3) ? 1.0F : 0.0F, gateFirst};
    Sample sample = {.param = param, .inputs = inputs};
    return axis == 0 ? sample : sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(NormOperation, DrawSample)

} // namespace Mki::Test::NormOp
