#include <algorithm>
#include <optional>

#include "asdops/params/adjust_logits.h"
#include "test_utils/sample.h"

namespace Mki::Test::AdjustLogitsOp {
namespace {

// Ids are drawn with replacement, so they often repeat.
Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const int64_t elements = source.Shape(1)[0];
    const int64_t rows = elements == 0 ? 0 : source.Integer(1, 3);
    const int64_t vocabulary = rows == 0 ? 5 : std::max<int64_t>(elements / rows, 1);
    const int64_t history =
        source.Extent(std::min<int64_t>(2 * vocabulary, source.GetTarget().IsCpu() ? 3000 : 150)) - 1;
    const int64_t biases = source.Extent(40) - 1;
    const auto integers = [&](const Dims &dims, int64_t low, int64_t high) {
        return ValuesBetween(source.OneOf({TENSOR_DTYPE_INT32, TENSOR_DTYPE_INT64}), dims, low, high);
    };
    const auto floats = [](const Dims &dims, double low, double high) {
        SampleInput input = ValuesBetween(TENSOR_DTYPE_FLOAT, dims, low, high);
        input.specials = AnyValues(TENSOR_DTYPE_FLOAT, {}).specials;
        return input;
    };
    const bool hasTokens = !source.OneIn(4);
    const bool hasBiases = !source.OneIn(3);
    const auto setting = [&](const SampleInput &input) {
        return hasTokens && !source.OneIn(4) ? input : SampleInput();
    };
    Sample sample = {
        .param = AsdOps::OpParam::AdjustLogits(),
        .inputs = {AnyValues(dtype, {rows, vocabulary}),
                   hasTokens ? integers({rows, history}, -1, vocabulary - 1) : SampleInput(),
                   setting(integers({rows}, 0, history)), setting(integers({rows}, 0, history + 1)),
                   setting(floats({rows}, 0.5, 2)), setting(floats({rows}, -1, 1)), setting(floats({rows}, -2, 2)),
                   hasBiases ? integers({rows, biases}, -1, vocabulary - 1) : SampleInput(),
                   hasBiases ? floats({rows, biases}, -5, 5) : SampleInput(),
                   source.OneIn(3)
                       ? SampleInput()
                       : ValuesBetween(TENSOR_DTYPE_INT32, {rows, (vocabulary + 31) / 32}, INT32_MIN, INT32_MAX)},
        .dataError = ErrorCode::INVALID_ARGUMENT};
    for (const SampleInput &input : sample.inputs) {
        sample.batch.inputs.push_back(input.spec.desc.IsPresent() ? std::optional<size_t>(0) : std::nullopt);
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(AdjustLogitsOperation, DrawSample)

} // namespace Mki::Test::AdjustLogitsOp
