#pragma once

#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/status.h"

namespace AsdOps {

/// Returns the name that the processor reports for itself.
MKI_INTERNAL_API std::string ProcessorName();

/// The instruction set that CPU kernels use, such as `avx512`, `avx2` or `sse2`.
MKI_INTERNAL_API std::string CurrentInstructionSet();

/// Makes CPU kernels use `name`, in the whole process. No kernel may be running. It is UNSUPPORTED if not available.
MKI_INTERNAL_API Mki::Status UseInstructionSet(std::string_view name);

/// Applies the environment variable `MKI_CPU_ISA`, once. The registry calls this before any kernel can run.
MKI_INTERNAL_API void ApplyInstructionSetVariable();

} // namespace AsdOps
