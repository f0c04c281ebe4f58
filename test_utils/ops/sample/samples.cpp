#include <algorithm>
#include <optional>

#include "asdops/params/sample.h"
#include "test_utils/sample.h"

namespace Mki::Test::SampleOp {
namespace {

// Often absent. The specials are the ends of a setting's range, and values past them.
SampleInput Setting(SampleSource &source, TensorDType dtype, int64_t rows, Scalar low, Scalar high)
{
    SampleInput setting = ValuesBetween(dtype, {rows}, low, high);
    setting.specials = ExtremeValues(dtype, {}).specials;
    setting.specials.insert(setting.specials.end(), 8, 0);
    return source.OneIn(3) ? SampleInput() : setting;
}

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const int64_t elements = source.Shape(1)[0];
    const int64_t rows = elements == 0 ? 0 : source.Integer(1, 3);
    const int64_t tokens = rows == 0 ? 5 : std::max<int64_t>(elements / rows, 1);
    Sample sample = {.param = AsdOps::OpParam::Sample{static_cast<uint32_t>(source.Integer(0, UINT32_MAX))},
                     .inputs = {ExtremeValues(dtype, {rows, tokens}),
                                Setting(source, TENSOR_DTYPE_FLOAT, rows, 0.05, 2),
                                Setting(source, source.InputDtype(2, kIndexDtypes), rows, 0, source.Extent(2 * tokens)),
                                Setting(source, TENSOR_DTYPE_FLOAT, rows, 0.3, 1),
                                Setting(source, TENSOR_DTYPE_FLOAT, rows, 0, 0.1)},
                     .dataError = ErrorCode::INVALID_ARGUMENT};
    if (!source.OneIn(3)) {
        sample.inputs.push_back(ValuesBetween(TENSOR_DTYPE_INT64, {rows, 2}, INT64_MIN, INT64_MAX));
        for (const SampleInput &input : sample.inputs) {
            sample.batch.inputs.push_back(input.spec.desc.IsPresent() ? std::optional<size_t>(0) : std::nullopt);
        }
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(SampleOperation, DrawSample)

} // namespace Mki::Test::SampleOp
