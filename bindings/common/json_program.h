#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bindings/common/queue.h"
#include "op_desc/program_case.h"

namespace Mki::Bindings {

/// Reads a case that is a program. `origin` names the text in errors.
Result<Case> ParseProgram(std::string_view json, std::string_view origin = "the program");
/// The device of that name, or else the CPU with OpenMP's present thread count.
Result<Target> TargetNamed(std::string_view name);

/// A compiled program that came as JSON. An input of rank 0 with `fill` or `data` is a number, and is bound already.
/// The elements that the text gives any other tensor are for tests, and are ignored.
class JsonProgram {
public:
    static Result<JsonProgram> Compile(const Case &described, std::shared_ptr<Queue> queue);

    /// The inputs and states, then the outputs.
    std::span<const DeclaredTensor> Declared() const { return declared_; }
    Stream &GetStream() const { return queue_->stream; }
    CompiledProgram &Get() { return compiled_; }

    /// Refuses a tensor of another device, which the program itself could not tell.
    Status CheckDevice(std::string_view name, const Device &device) const;

private:
    JsonProgram(std::shared_ptr<Queue> queue, CompiledProgram compiled, std::vector<DeclaredTensor> declared)
        : queue_(std::move(queue)), compiled_(std::move(compiled)), declared_(std::move(declared))
    {
    }
    Status BindNumber(std::string_view name, const TensorSpec &spec);

    std::shared_ptr<Queue> queue_;
    CompiledProgram compiled_;
    std::vector<DeclaredTensor> declared_;
    std::vector<Buffer> numbers_;
};

} // namespace Mki::Bindings
