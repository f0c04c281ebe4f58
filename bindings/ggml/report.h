#pragma once

// With `MKI_GGML_REPORT=1`, a line on standard error for each kind of node, when it is first met.

#include <ggml.h>

#include "bindings/ggml/calls.h"

namespace Mki::Ggml {

void ReportTaken(const Calls &calls);
void ReportLeft(const ggml_tensor *node, const Status &reason);

} // namespace Mki::Ggml
