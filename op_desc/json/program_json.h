#pragma once

#include "op_desc/program_case.h"

namespace Mki::Detail {

/// A compiled program, or why there is none, as the command and the bindings report it.
MKI_INTERNAL_API Json ProgramToJson(const Case &described, const Device &device,
                                    const Result<ProgramExplanation> &program);

} // namespace Mki::Detail
