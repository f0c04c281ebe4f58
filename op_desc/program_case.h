#pragma once

// A case that is a whole program. docs/use/programs.md has the file format.

#include <cstdint>
#include <string>
#include <vector>

#include "asdops/program.h"
#include "mki/export.h"
#include "op_desc/case.h"

namespace Mki {

/// A tensor that the caller of a program binds.
struct DeclaredTensor {
    std::string name;
    TensorRole role = TensorRole::INPUT;
    TensorDType dtype = TENSOR_DTYPE_UNDEFINED;
    ProgramDims dims = {};
};

/// What `Case::program` points to. The case's `inTensors` are the inputs and states at the token count of the run, and
/// its `outTensors` are the expected results.
struct ProgramCase {
    Program program; ///< A node that the library refuses is an error of this, and not of reading.
    int64_t tokens = 1;
    bool fuse = true;
    std::vector<std::string> inputNames = {};    ///< Of each of `inTensors`.
    std::vector<std::string> expectedNames = {}; ///< Of each of `outTensors`.
    std::vector<std::string> resultNames = {};   ///< The outputs, then the states.
    std::vector<DeclaredTensor> declared = {};   ///< Each of `inTensors`, then the outputs.
};

// These take a case that is a program.

/// On a CPU, the case's `threads` replaces the target's.
MKI_API ProgramOptions OptionsOf(const Case &described, const Target &target);
MKI_API Result<ProgramExplanation> ExplainProgram(const Case &described, const Target &target);

/// The `{output, input}` pairs of a node that are the same view.
MKI_API std::vector<std::pair<size_t, size_t>> InPlacePairs(const ProgramExplanation::Node &node);

/// Each compiled node as a single call, but for fused chains, which have only one kernel. Where a node reads what
/// another has made, floats are random and other elements are 0.
MKI_API Result<std::vector<Case>> CasesOfNodes(const Case &described, const Target &target);

} // namespace Mki
