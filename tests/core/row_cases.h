#pragma once

#include "asdops/context.h"
#include "test_utils/sweep.h"
#include "tests/core/expect.h"

namespace Mki {

inline constexpr int64_t kEveryCall = -1;

/// Offers `check` the calls that the conformance sweep draws for each kernel row of the target, until it has used
/// `enough` of them. It returns false for a call that it cannot use, and must be able to use one of each row.
inline void ForEachRowCase(const Target &target, int64_t enough, bool (*check)(const Test::ResidentCall &))
{
    struct Enough {};
    int64_t used = 0;
    Test::SweepOptions options = {.target = target, .against = Test::CheckAgainst::CPU};
    options.onCase = [&](const Case &described) {
        SCOPED_TRACE(described.Label());
        const Result<Test::LoadedCase> loaded = Test::LoadCase(described, options.target);
        ASSERT_TRUE(Succeeds(loaded.GetStatus()));
        const auto call = Test::ResidentCall::Prepare(*loaded->operation, loaded->call, loaded->layout);
        ASSERT_TRUE(Succeeds(call.GetStatus()));
        used += check(*call) ? 1 : 0;
        if (used == enough || testing::Test::HasFailure()) {
            throw Enough();
        }
    };
    for (const Operation *operation : GetOperations()) {
        for (const KernelRow &row : operation->GetSpec().kernels) {
            used = 0;
            try {
                const bool isSkipped = Test::SweepRow(*operation, row, options).status == Test::CaseStatus::SKIP;
                ASSERT_TRUE(isSkipped || used > 0) << row.name << " got no usable call";
            } catch (const Enough &) {
                ASSERT_FALSE(testing::Test::HasFailure()) << row.name;
            }
        }
    }
}

} // namespace Mki
