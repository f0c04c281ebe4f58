#pragma once

// Internal: how plug-ins change the registry.

#include <vector>

#include "mki/operation.h"

namespace Mki {

/// Adds these operations atomically, each replacing any that has its name. The caller must serialise calls.
void PublishOperations(std::vector<OperationSpec> specs);

/// Whether `FindOperation(name)` would take the operation called `fullName`.
bool IsNameOfOperation(std::string_view name, std::string_view fullName);

} // namespace Mki
