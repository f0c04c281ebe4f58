#pragma once

#include "tests/ops/support/checks.h"

namespace Mki::Test {

/// Tests of the far offsets that every operation reaches and the bad calls that it refuses.
class CommonRules : public testing::TestWithParam<Call (*)()> {
protected:
    Call call_ = GetParam()();
};

} // namespace Mki::Test

/// `sample` makes a small valid call with every input present, and with 2 or 3 as the first extent of each tensor.
#define MKI_TEST_COMMON_RULES(Param, sample) INSTANTIATE_TEST_SUITE_P(Param, CommonRules, testing::Values(&(sample)))
