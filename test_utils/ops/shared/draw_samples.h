#pragma once

#include <optional>

#include "test_utils/sample.h"

namespace Mki::Test::DrawSamples {

/// Appends the settings of Sample, which are often absent, and mostly `rng`.
inline void AddSettings(SampleSource &source, int64_t rows, int64_t tokens, Sample &sample)
{
    const auto add = [&](TensorDType dtype, Scalar low, Scalar high) {
        SampleInput setting = ValuesBetween(dtype, {rows}, low, high);
        setting.specials = ExtremeValues(dtype, {}).specials; // the ends of a setting's range, and values past them
        setting.specials.insert(setting.specials.end(), 8, 0);
        sample.inputs.push_back(source.OneIn(3) ? SampleInput() : setting);
    };
    add(TENSOR_DTYPE_FLOAT, 0.05, 2);
    add(source.InputDtype(sample.inputs.size(), kIndexDtypes), 0, source.Extent(2 * tokens));
    add(TENSOR_DTYPE_FLOAT, 0.3, 1);
    add(TENSOR_DTYPE_FLOAT, 0, 0.1);
    if (!source.OneIn(3)) {
        sample.inputs.push_back(ValuesBetween(TENSOR_DTYPE_INT64, {rows, 2}, INT64_MIN, INT64_MAX));
        for (const SampleInput &input : sample.inputs) {
            sample.batch.inputs.push_back(input.spec.desc.IsPresent() ? std::optional<size_t>(0) : std::nullopt);
        }
    }
}

} // namespace Mki::Test::DrawSamples
