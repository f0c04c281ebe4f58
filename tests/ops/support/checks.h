#pragma once

// Each check runs a call under guard, on the tested device, with every kernel that accepts it, against the golden.
//
//     EXPECT_TRUE(Passes({Gather{.axis = 1}, {x, indices}}));

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "test_utils/guarded_run.h"
#include "tests/ops/support/tensors.h"

namespace Mki::Test {

/// The device that `MKI_TEST_DEVICE` names, or else the CPU. It fails if that device is absent.
const Result<Target> &TestedTarget();
/// The same with three workers and a tiny cache, so that modest tensors take the paths of huge ones.
Target TinyCacheTarget();

struct Call {
    Any param;
    std::vector<HostTensor> inputs = {};
    OutputLayout layout = {};
    Target target = *TestedTarget();

    /// The one that takes the parameter's type.
    const Operation &GetOperation() const;
    /// Without outputs.
    LaunchParam ToLaunch() const;
    /// The same but for one input. Absent ones fill a gap before it.
    Call With(size_t input, const HostTensor &tensor) const;
    /// The same elements, with every input and output strided and misaligned at random.
    Call Scattered() const;
};

using testing::AssertionResult;

AssertionResult Passes(const Call &call);
/// It passes, and output 0 holds just these values.
AssertionResult Gives(const Call &call, const std::vector<double> &expected);
/// Output 0 of a call that must pass.
std::vector<double> OutputOf(const Call &call);
/// The outputs of one guarded run with the best kernel that makes these promises. It must succeed.
GuardedResult RunOnce(const Call &call, Promises required = {});
/// It passes with 1, 2 and 3 workers, with the same bits. It must be large enough for the CPU to share out.
AssertionResult PassesAlikeWithAnyWorkers(const Call &call);
/// It runs and reports an error that has `text` in it, and the golden agrees with that and with the outputs.
AssertionResult FindsBadData(const Call &call, ErrorCode code, std::string_view text = "");
/// It is refused before any kernel runs, with `text` in the reason.
AssertionResult IsRefused(const Call &call, ErrorCode code, std::string_view text = "");
AssertionResult IsError(const Status &status, ErrorCode code, std::string_view text);

} // namespace Mki::Test
