#pragma once

#include "bindings/python/errors.h"

namespace Mki::Python {

/// Adds `CompiledProgram`, and the functions that read a program's JSON.
void BindProgram(nb::module_ &module);
/// Adds the recorder that infers shapes for `mki.Program`.
void BindRecorder(nb::module_ &module);

} // namespace Mki::Python
