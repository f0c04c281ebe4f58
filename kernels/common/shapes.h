#pragma once

// The checks that several operations' `InferShape` share.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "mki/export.h"
#include "mki/launch_param.h"

namespace AsdOps {

/// Widens `dims` to what it and `other` broadcast to, or says where they clash.
MKI_API Mki::Status BroadcastInto(Mki::Dims &dims, const Mki::Dims &other);

/// Whether `dims` broadcast to `target` without widening it.
MKI_API bool BroadcastsTo(const Mki::Dims &dims, const Mki::Dims &target);

/// An axis of a tensor of that rank, counted from the start. A negative one counts from the end.
MKI_API Mki::Result<size_t> ResolveAxis(int64_t axis, size_t rank);

using Axes = Mki::SVector<size_t>;

/// The same for each axis of the parameter `name`, in order. None may come twice.
MKI_API Mki::Result<Axes> ResolveAxes(std::string_view name, const Mki::Dims &axes, size_t rank);

/// INVALID_ARGUMENT unless the input, which the message calls `name`, is absent or has one of these dtypes.
MKI_API Mki::Status ExpectDtype(const Mki::LaunchParam &launch, size_t input, std::string_view name,
                                Mki::DtypeSet dtypes);

/// The same, and it has just these dims. `meaning` ends the message, as in "needs [3], one for each token".
MKI_API Mki::Status ExpectTensor(const Mki::LaunchParam &launch, size_t input, std::string_view name,
                                 Mki::DtypeSet dtypes, const Mki::Dims &dims, std::string_view meaning);

/// Checks the inputs `kScales` and the next one, which an int8 KV cache of rank 4 has both of, or else neither.
MKI_API Mki::Status ExpectCacheScales(const Mki::LaunchParam &launch, size_t kCache, size_t kScales);

/// Checks input 1 as indices of single elements along an axis of input 0: they have its rank, and on the other axes are
/// no larger. Returns that axis, counted from the start.
MKI_API Mki::Result<size_t> ResolveElementIndices(const Mki::LaunchParam &launch, int64_t axis);

} // namespace AsdOps
