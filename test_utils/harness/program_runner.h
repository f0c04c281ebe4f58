#pragma once

// Runs and checks a case that is a whole program.
//
// An error that passes through many nodes has no useful bound. So each node runs by itself, under guard, and is checked
// like a single case on the inputs that it really got. The compiled program must then give those very bits.

#include <span>
#include <vector>

#include "mki/export.h"
#include "op_desc/program_case.h"
#include "test_utils/case_runner.h"
#include "test_utils/harness/guarded_region.h"

namespace Mki::Test {

/// `RunCase` calls this. The result's outputs are those of `ProgramCase::resultNames`.
MKI_INTERNAL_API CaseResult RunProgramCase(const Case &described, const Target &target, CheckAgainst against);

/// A compiled program, bound to guarded copies of its tensors on the target.
class MKI_INTERNAL_API ResidentProgram {
public:
    /// It borrows `inputs`, the case's.
    static Result<ResidentProgram> Prepare(const Case &described, const Target &target,
                                           std::span<const OwnedTensor> inputs);

    CompiledProgram &Get() { return compiled_; }
    /// Null unless a node is collective.
    Communicator *GetCommunicator() const { return communicator_; }
    /// The outputs and states, or CHECK_FAILED if anything else has been written.
    Result<std::vector<HostTensor>> Download();

private:
    struct Part {
        std::string name;
        GuardedRegion region;
        TensorDesc written;
    };

    ResidentProgram(CompiledProgram compiled, std::vector<std::string> resultNames)
        : compiled_(std::move(compiled)), resultNames_(std::move(resultNames))
    {
    }

    CompiledProgram compiled_;
    std::vector<std::string> resultNames_;
    std::vector<Part> parts_;
    Communicator *communicator_ = nullptr;
};

/// The nodes of a program as they were recorded, on host memory. It changes the states among `inputs`.
class MKI_INTERNAL_API SeparateCalls {
public:
    /// With `sharesArena`, intermediates lie as compiling would pack them. Otherwise none can spoil another.
    static Result<SeparateCalls> Prepare(const Case &described, const Target &target,
                                         std::span<const OwnedTensor> inputs, bool sharesArena);

    const ProgramExplanation &GetProgram() const { return program_; }
    /// Nodes are asked for in order. Unless it is in the arena, an intermediate lasts until the node after its last.
    Result<LaunchParam> CallOf(size_t node);
    /// An input, state or output, once its node has run.
    Tensor Find(const std::string &name) const;

private:
    ProgramExplanation program_;
    Buffer arena_;
    std::vector<Buffer> buffers_;     // indexed by tensor
    std::vector<std::byte *> memory_; // indexed by tensor
};

/// `MaterializeInputs`, with packed weights in the layout of the target.
MKI_INTERNAL_API Result<std::vector<OwnedTensor>> MaterializeInputsFor(const Case &described, const Target &target);

} // namespace Mki::Test
