#pragma once

// What `mki explain` says of a whole program.

#include <string>

#include "op_desc/program_case.h"

namespace Mki::Tools {

/// For people.
std::string DescribeProgram(const Case &described, const Device &device, const Result<ProgramExplanation> &program);

} // namespace Mki::Tools
