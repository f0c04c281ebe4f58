#pragma once

#include <span>
#include <string_view>

#include "mki/export.h"
#include "mki/operation.h"

namespace Mki {

/// Every operation, sorted by name. They live as long as the process.
MKI_API std::span<Operation *const> GetOperations();

/// Finds an operation in any letter case, with or without the suffix `Operation`.
/// An unknown name is NOT_FOUND, with the nearest valid one.
MKI_API Result<Operation *> FindOperation(std::string_view name);

namespace AutoGen {

/// Like `FindOperation`, but returns null for an unknown name. The registry owns the operation.
MKI_API Operation *GetOpByName(std::string_view name);

} // namespace AutoGen
} // namespace Mki
