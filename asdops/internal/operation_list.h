#pragma once

// Internal. CMake writes the definition from the folders under kernels/.

#include <vector>

#include "mki/operation.h"

namespace AsdOps {

std::vector<Mki::OperationSpec> BuiltInOperations();

} // namespace AsdOps
