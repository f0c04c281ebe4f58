// Activation, Softmax and Norm.
#include <algorithm>

#include "asdops/params/activation.h"
#include "asdops/params/norm.h"
#include "asdops/params/softmax.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Activation;
using AsdOps::OpParam::Norm;
using AsdOps::OpParam::Softmax;

Sample DrawActivation(SampleSource &source)
{
    const auto type = source.Variant<Activation::ActivationType>();
    const bool isGated = type == Activation::ACTIVATION_SWIGLU || type == Activation::ACTIVATION_GEGLU;
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank(isGated ? 1 : 0));
    if (isGated) {
        dims.back() *= 2;
    }
    Sample sample = {.param = Activation{type}, .inputs = {ExtremeValues(dtype, dims)}};
    if (source.OneIn(3)) {
        sample.inputs[0].spec.source = RandomSource{-16, 16};
    }
    return isGated && dims.size() == 1 ? sample : sample.BatchOnFirstAxis();
}

// Rows that span `axis`, and all later axes if `isInner`, and that the row's family is likely to take.
std::pair<Dims, size_t> DrawRows(SampleSource &source, bool isInner)
{
    const std::string_view family = source.Row().family->name;
    Dims dims = source.Shape(source.Rank(family == "across" ? 2 : 0));
    size_t axis = source.Axis(dims.size());
    if (family == "across" && !source.GetTarget().IsCpu() && !source.OneIn(4)) {
        dims = {source.OneIn(8) ? source.Integer(64, 70) : source.Extent(12), source.Integer(256, 300)};
        axis = 0;
        if (isInner) {
            std::swap(dims[0], dims[1]);
            axis = 1;
        }
    } else if (family == "split" && !dims.empty()) {
        std::iter_swap(std::ranges::max_element(dims), dims.begin() + axis);
    }
    return {dims, axis};
}

Sample DrawSoftmax(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawRows(source, false);
    Sample sample = {.param = Softmax{source.EitherSign(axis, dims.size()), source.OneIn(2)},
                     .inputs = {ExtremeValues(dtype, dims)}};
    if (source.OneIn(3)) {
        sample.inputs[0].spec.source = RandomSource{-60, 60};
    }
    if (dims.size() > 1) {
        const size_t batch = axis == 0 ? dims.size() - 1 : 0;
        sample.batch = {{batch}, batch};
    }
    return sample;
}

Sample DrawNorm(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawRows(source, true);
    const Dims row(dims.begin() + axis, dims.end());
    const auto maybe = [&](const Dims &of) { return source.OneIn(3) ? SampleInput() : AnyValues(dtype, of); };
    std::vector<SampleInput> inputs = {AnyValues(dtype, dims), maybe(row), maybe(row), maybe(dims)};
    if (source.OneIn(3)) {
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
                        inputs[1].spec.desc.IsPresent() && source.OneIn(3) ? 1.0F : 0.0F};
    Sample sample = {.param = param, .inputs = inputs};
    return axis == 0 ? sample : sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(ActivationOperation, DrawActivation)
MKI_EXPORT_SAMPLES(SoftmaxOperation, DrawSoftmax)
MKI_EXPORT_SAMPLES(NormOperation, DrawNorm)

} // namespace Mki::Test
