#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "asdops/program_ops.h"
#include "tests/core/expect.h"

namespace Mki {

using Floats = std::vector<float>;
inline constexpr TensorDType kF32 = TENSOR_DTYPE_FLOAT;

/// The kernel of each compiled node, at the greatest token count.
inline std::vector<std::string> KernelsOf(const Program &program, const ProgramOptions &options = {})
{
    const Result<ProgramExplanation> explained = program.Explain(options, program.GetTokens().max);
    std::vector<std::string> kernels;
    if (!explained.Ok()) {
        return {explained.GetStatus().ToString()};
    }
    for (const ProgramExplanation::Node &node : explained->nodes) {
        kernels.push_back(node.selection.chosen->name);
    }
    return kernels;
}

/// `y = x × w + x × w`, with x [tokens, 2] and w [2, 2].
inline Program Doubling(int64_t maxTokens)
{
    Program program("doubling", {.max = maxTokens});
    const Value product = Ops::MatMul(program.Input("x", kF32, {kTokens, 2}), program.Input("w", kF32, {2, 2}));
    program.Output("y", Ops::Add(product, product));
    return program;
}

} // namespace Mki
