#pragma once

// Each allocation is checked too, but checking the total first saves the seconds spent on filling the tensors that fit.

#include "asdops/compiled_program.h"
#include "mki/export.h"
#include "op_desc/case.h"

namespace Mki::Test {

/// Refuses a case whose tensors, with the copies that a guarded run makes, exceed the host's memory.
MKI_INTERNAL_API Status CheckCaseFits(const Case &described, const LaunchParam &call);
MKI_INTERNAL_API Status CheckCaseFits(const Case &described, const ProgramExplanation &program, const Target &target);

} // namespace Mki::Test
