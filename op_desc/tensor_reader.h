#pragma once

#include <filesystem>

#include "op_desc/json_cursor.h"
#include "op_desc/tensor_spec.h"

namespace Mki::Detail {

/// Reads one tensor of a case; its file is relative to `folder`. An invalid descriptor is left for the operation to
/// refuse, since a case may expect just that.
Result<TensorSpec> ReadTensorSpec(const JsonCursor &tensor, const std::filesystem::path &folder);

} // namespace Mki::Detail
