#pragma once

// Goldens give only a verdict. This shows what they expected, for a machine that has no LibTorch.

#include "mki/export.h"
#include "mki/utils/function_ref.h"
#include "test_utils/compare.h"

namespace Mki::Test {

/// The arguments of `CompareTensors`. The tensors' memory lasts only as long as that call.
struct Comparison {
    Tensor actual;
    Tensor expected;
    Tolerance tolerance;
    Tensor magnitudes;
};

using ComparisonObserver = FunctionRef<void(const Comparison &)>;

/// Runs `check`, and shows `observer` each comparison that it makes on this thread.
MKI_INTERNAL_API Status ObserveComparisons(ComparisonObserver observer, FunctionRef<Status()> check);

} // namespace Mki::Test
