#pragma once

#include <string>

#include "tests/ops/support/checks.h"

namespace Mki::Test {

/// The kernel that a call with this one input gets on the tested device, or why it gets none. It needs no memory.
inline std::string ChosenKernel(const Any &param, const TensorDesc &input)
{
    const Call call = {param};
    LaunchParam launch = call.ToLaunch();
    launch.AddInTensor({input});
    const Explanation explanation = call.GetOperation().Explain(launch);
    return explanation.chosen != nullptr ? explanation.chosen->name : explanation.status.ToString();
}

} // namespace Mki::Test
