#pragma once

#include <filesystem>

#include "op_desc/json_cursor.h"
#include "op_desc/tensor_spec.h"

namespace Mki::Detail {

/// Reads one tensor of a case; its file is relative to `folder`. An invalid descriptor is left for the operation to
/// refuse, since a case may expect just that. `dims` stand for the key of that name, if the caller has read it.
Result<TensorSpec> ReadTensorSpec(const JsonCursor &tensor, const std::filesystem::path &folder,
                                  const Dims *dims = nullptr);

/// Refuses an input or an expected output whose elements are needed and cannot be made.
Status CheckSource(const JsonCursor &tensor, const TensorSpec &spec, bool isInput, bool needsElements);

} // namespace Mki::Detail
