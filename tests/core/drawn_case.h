#pragma once

// Valid calls for tests that are not about one operation, from the sweep's sample generators.

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "asdops/registry.h"
#include "test_utils/sample.h"

namespace Mki {

/// The first row of each family that has code for the device.
inline std::vector<const KernelRow *> RowOfEachFamily(const Operation &operation, DeviceKind device)
{
    std::vector<const KernelRow *> rows;
    for (const KernelRow &row : operation.GetSpec().kernels) {
        if (row.On(device) != nullptr && std::ranges::count(rows, row.family, &KernelRow::family) == 0) {
            rows.push_back(&row);
        }
    }
    return rows;
}

/// A call of about that many elements, pinned to the row. It is usually valid, and the row often accepts it.
inline Case DrawCase(const Operation &operation, const KernelRow &row, const Target &target, int64_t elements,
                     std::mt19937_64 &generator)
{
    const Test::SampleGenerator own = Test::FindSamples(row.name);
    Test::SampleSource source({&row, target, elements, generator() >> 32U}, generator);
    const Test::Sample sample = (own != nullptr ? own : Test::FindSamples(operation.GetName()))(source);
    Case described = {.opName = std::string(operation.GetName()), .param = sample.param, .kernel = row.name};
    for (const Test::SampleInput &input : sample.inputs) {
        described.inTensors.push_back(input.spec);
    }
    return described;
}

/// Replaces an extent wherever the inputs or the parameters' lists have it, which tends to keep a call valid.
inline void ReplaceExtent(Case &described, int64_t from, int64_t to)
{
    for (TensorSpec &input : described.inTensors) {
        std::ranges::replace((input.imported ? *input.imported : input.desc).dims, from, to);
    }
    for (NamedValue &field : described.param.Values()) {
        if (auto *list = std::get_if<Dims>(&field.value)) {
            std::ranges::replace(*list, from, to);
            (void)described.param.SetField(field.name, *list);
        }
    }
}

/// Those of the inputs and of the parameters' lists.
inline Dims ExtentsOf(const Case &described)
{
    Dims extents;
    for (const TensorSpec &input : described.inTensors) {
        std::ranges::copy(input.CallDesc().dims, std::back_inserter(extents));
    }
    for (const NamedValue &field : described.param.Values()) {
        if (const auto *list = std::get_if<Dims>(&field.value)) {
            std::ranges::copy(*list, std::back_inserter(extents));
        }
    }
    return extents;
}

/// The elements of the call's largest tensor.
inline int64_t MostElements(const LaunchParam &call)
{
    int64_t most = 0;
    for (const std::span<const Tensor> tensors :
         {std::span<const Tensor>(call.GetInTensors()), {call.GetOutTensors()}}) {
        for (const Tensor &tensor : tensors) {
            most = std::max(most, tensor.Numel());
        }
    }
    return most;
}

} // namespace Mki
