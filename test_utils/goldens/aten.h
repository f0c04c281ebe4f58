#pragma once

// Internal: what goldens and baselines share. Include ATen's operators one by one: <ATen/ATen.h> doubles compile time.

#include <ATen/core/Tensor.h>

#include <cstddef>
#include <initializer_list>

#include "mki/scalar.h"
#include "test_utils/reference.h"

namespace Mki::Test {

at::ScalarType ToAten(TensorDType dtype);
/// Views of the call's own memory. An absent input is an undefined tensor.
at::Tensor Input(const GoldenContext &context, size_t index);
at::Tensor Output(const GoldenContext &context, size_t index);

/// Floats as float64 and the rest as int64, which hold every value exactly.
at::Tensor Widen(const at::Tensor &values);
/// As `ELEWISE_CAST` defines it. LibTorch's own conversion rounds twice on the way to 16 bits, and does not saturate.
at::Tensor Convert(const at::Tensor &values, at::ScalarType dtype);
/// A tensor of rank 0.
at::Tensor Convert(const Scalar &value, at::ScalarType dtype);

bool AnyOf(const at::Tensor &mask);

/// `GoldenContext::ExpectDataError` for two kinds. If both are due, the kernel may have met either first.
inline Status ExpectEitherError(const GoldenContext &context, bool isOutOfRange, bool isInvalid)
{
    const bool expectsInvalid = isInvalid && (!isOutOfRange || context.dataError == ErrorCode::INVALID_ARGUMENT);
    return context.ExpectDataError(isOutOfRange || isInvalid,
                                   expectsInvalid ? ErrorCode::INVALID_ARGUMENT : ErrorCode::OUT_OF_RANGE);
}

/// `GoldenContext::ExpectOutput` for ATen tensors.
Status ExpectOutput(const GoldenContext &context, size_t index, const at::Tensor &expected,
                    const at::Tensor &magnitudes = {});

/// Runs `function` as a baseline.
template <class Function> Baseline AsBaseline(Function function)
{
    return [function = std::move(function)]() mutable {
        function();
        return Status();
    };
}

/// Times each of these ways to the same outputs, for calls whose best way depends on the shape or the processor.
Result<Baseline> Fastest(std::initializer_list<Baseline> ways);

} // namespace Mki::Test
