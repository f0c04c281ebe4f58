#pragma once

// Internal: the traffic of the built-in operations. It needs no LibTorch, so that a build without it has limits too.

#include "test_utils/reference.h"

namespace Mki::Test {

Result<Traffic> DefaultTraffic(const GoldenContext &context);

} // namespace Mki::Test
