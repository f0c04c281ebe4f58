#pragma once

// The conformance sweep. It pins one kernel entry, draws calls from the operation's sample generator, adds every edge
// case that the entry's promises allow, and runs each as a case. docs/extend/testing.md lists what it covers.

#include <cstdint>
#include <functional>
#include <optional>

#include "mki/export.h"
#include "test_utils/case_runner.h"

namespace Mki::Test {

struct SweepOptions {
    static constexpr int64_t kMaxEffort = 1000;

    Target target = Target::Cpu();
    CheckAgainst against = CheckAgainst::EXPECTED;
    int64_t seed = 0;
    int64_t effort = 1;     ///< Multiplies the number of cases, and lets the largest ones grow.
    bool realSizes = false; ///< Some cases have a model's sizes, which only a real GPU or many cores finish quickly.
    /// Optional: sees each case before it runs.
    std::function<void(const Case &)> onCase = {};
};

struct SweepResult {
    /// An entry that no sample reached is a FAIL. One that this build or machine cannot run is a SKIP.
    CaseStatus status = CaseStatus::PASS;
    Status cause = {};                ///< Why it did not pass.
    std::optional<Case> failure = {}; ///< `RunCase` fails this in the same way.
    int64_t cases = 0;
    Promises tested = {}; ///< Those that some case relied on.
};

/// Sweeps one kernel entry, and stops at the first failure. The cases depend only on the options and the entry.
MKI_API SweepResult SweepRow(const Operation &operation, const KernelRow &row, const SweepOptions &options = {});

} // namespace Mki::Test
