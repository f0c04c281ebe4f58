#pragma once

#include "bindings/python/errors.h"

namespace Mki::Python {

/// Adds `NativeFunction`, which is what a typed function calls.
void BindFunction(nb::module_ &module);

} // namespace Mki::Python
