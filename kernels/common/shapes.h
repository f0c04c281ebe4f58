#pragma once

// The checks that several operations' `InferShape` share.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "mki/launch_param.h"

namespace AsdOps {

/// Widens `dims` to what it and `other` broadcast to, or says where they clash.
Mki::Status BroadcastInto(Mki::Dims &dims, const Mki::Dims &other);

/// Whether `dims` broadcast to `target` without widening it.
bool BroadcastsTo(const Mki::Dims &dims, const Mki::Dims &target);

/// An axis of a tensor of that rank, counted from the start. A negative one counts from the end.
Mki::Result<size_t> ResolveAxis(int64_t axis, size_t rank);

/// INVALID_ARGUMENT unless the input, which the message calls `name`, is absent or has one of these dtypes.
Mki::Status ExpectDtype(const Mki::LaunchParam &launch, size_t input, std::string_view name, Mki::DtypeSet dtypes);

} // namespace AsdOps
