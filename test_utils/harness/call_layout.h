#pragma once

// Internal: what guarded and resident calls share.

#include <optional>

#include "test_utils/guarded_run.h"

namespace Mki::Test {

/// `call` with the descriptors of its outputs, after checking its host inputs and `layout`.
Result<LaunchParam> LayOutCall(const Operation &operation, const LaunchParam &call, const OutputLayout &layout);

/// The input whose view `output` is, if it works in place.
std::optional<size_t> InputUnder(const OutputLayout &layout, size_t output);
bool IsOverwritten(const OutputLayout &layout, size_t input);

/// Bytes past the last address that has a `Buffer`'s alignment.
size_t MisalignmentOf(const Tensor &input);
size_t MisalignmentOf(const TensorDesc &output, const OutputLayout &layout);

} // namespace Mki::Test
