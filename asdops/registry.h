#pragma once

#include <span>
#include <string_view>

#include "mki/operation.h"

namespace Mki {

/// Every operation, sorted by name. They live as long as the process.
std::span<Operation *const> GetOperations();

/// Finds an operation in any letter case, with or without the suffix `Operation`.
/// An unknown name is NOT_FOUND, with the nearest valid one.
Result<Operation *> FindOperation(std::string_view name);

namespace AutoGen {

/// Like `FindOperation`, but null for an unknown name. The pointer is lent, not given.
Operation *GetOpByName(std::string_view name);

} // namespace AutoGen
} // namespace Mki
