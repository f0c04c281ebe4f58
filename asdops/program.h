#pragma once

// Records calls into a graph, which is compiled once and run many times. docs/use/programs.md is the manual.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "asdops/compiled_program.h"
#include "asdops/program_value.h"
#include "mki/export.h"

namespace Mki {

inline constexpr int64_t kMaxProgramTokens = int64_t{1} << 20;
inline constexpr size_t kMaxProgramNodes = 16384;
inline constexpr size_t kMaxProgramValues = 4 * kMaxProgramNodes;

/// The token counts that a program runs on, both included.
struct TokenRange {
    int64_t min = 1;
    int64_t max = 1;
};

struct NodeOptions {
    std::string name = {};  ///< For errors and reports.
    std::string pin = {};   ///< Selects this kernel or fails.
    Promises required = {}; ///< Added to the program's.
    Dims tile = {};         ///< It overrides `TileShape::Current()`, and must have the rank of the first output.
    /// For each output, the state or view of a state that it overwrites. An absent entry gives a new tensor.
    std::vector<Value> into = {};
};

/// Nodes run in the order in which they were recorded. Recording infers each shape at once and keeps the first error,
/// after which it does nothing; `Compile` returns that error, so that no single step needs a check.
///
///     Program program("scale", {.max = 512});
///     const Value x = program.Input("x", TENSOR_DTYPE_FLOAT, {kTokens, 64});
///     program.Output("y", Ops::Mul(x, program.Input("w", TENSOR_DTYPE_FLOAT, {64})));
///     Result<CompiledProgram> compiled = program.Compile();
class MKI_API Program {
public:
    explicit Program(std::string name = "", TokenRange tokens = {});
    Program(Program &&) noexcept;
    Program &operator=(Program &&) noexcept;
    ~Program();

    /// A tensor that the caller binds and the program only reads. Empty `strides` are row-major.
    Value Input(std::string_view name, TensorDType dtype, const ProgramDims &dims, const Dims &strides = {});
    /// The same for fixed dims and any format, such as a packed weight's.
    Value Input(std::string_view name, const TensorDesc &desc);
    /// A tensor that the caller binds, and that nodes may overwrite through `NodeOptions::into`, such as a KV cache.
    /// Later nodes, and later runs, see what was written.
    Value State(std::string_view name, TensorDType dtype, const ProgramDims &dims, const Dims &strides = {});
    Value State(std::string_view name, const TensorDesc &desc);
    /// A tensor that the caller binds, row-major. The node that makes `value` writes straight to it; an input, a state
    /// or a part of a tensor is copied.
    void Output(std::string_view name, const Value &value);

    /// Records any registered operation. `{}` is an absent optional input. asdops/program_ops.h has typed helpers.
    Values Call(std::string_view opName, const Any &param, const std::vector<Value> &inputs,
                const NodeOptions &options = {});

    /// The first error of the recording.
    const Status &GetStatus() const;
    TokenRange GetTokens() const;

    /// Fuses, plans each node for every token count, and allocates. The result does not depend on this object.
    Result<CompiledProgram> Compile(const ProgramOptions &options = {}) const;
    /// What `Compile` decides, as it is at that token count. It needs no memory and no device.
    Result<ProgramExplanation> Explain(const ProgramOptions &options, int64_t tokens) const;

private:
    std::unique_ptr<Detail::Recorder> recorder_;
};

} // namespace Mki
