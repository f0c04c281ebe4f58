#pragma once

// Recording a function and running it, in the spelling of tile frameworks. It is `Mki::Program` on the CPU.

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "asdops/program_ops.h"
#include "asdops/tile_shape.h"

// NOLINTBEGIN(readability-identifier-naming)
namespace npu::tile_fwk {

using Mki::TileShape;

enum DataType : uint8_t {
    DT_FP32 = Mki::TENSOR_DTYPE_FLOAT,
    DT_FP16 = Mki::TENSOR_DTYPE_FLOAT16,
    DT_BF16 = Mki::TENSOR_DTYPE_BF16,
    DT_INT32 = Mki::TENSOR_DTYPE_INT32,
    DT_INT64 = Mki::TENSOR_DTYPE_INT64,
};

/// A recording, with the memory of its tensors.
struct Function {
    Mki::Program program;
    std::map<std::string, Mki::Tensor> tensors = {};
    std::map<std::string, Mki::Value> values = {}; ///< The tensors that have been read or assigned, by name.
};

class Program {
public:
    static Program &GetInstance()
    {
        thread_local Program instance;
        return instance;
    }

    Function *GetLastFunction() const { return last_.get(); }
    void StartFunction(std::string name)
    {
        last_ = std::make_unique<Function>(Function{Mki::Program(std::move(name))});
    }

private:
    std::unique_ptr<Function> last_;
};

/// Named memory. It becomes an input of the function that first reads it, or an output of the one that assigns to it.
class Tensor {
public:
    Tensor(DataType dtype, const std::vector<int64_t> &shape, uint8_t *data, std::string name)
        : name_(std::move(name)),
          tensor_{{.dtype = static_cast<Mki::TensorDType>(dtype), .dims = {shape.begin(), shape.end()}}, data}
    {
        tensor_.dataSize = tensor_.desc.Validate().Ok() ? tensor_.desc.ByteSize() : 0;
    }

    operator Mki::Value() const
    {
        Function &function = Enter();
        if (!function.values.contains(name_)) {
            function.values[name_] = function.program.Input(name_, tensor_.desc);
        }
        return function.values[name_];
    }

    Tensor &operator=(const Mki::Value &value)
    {
        Function &function = Enter();
        function.program.Output(name_, value);
        function.values[name_] = value;
        return *this;
    }

private:
    Function &Enter() const
    {
        Function *function = Program::GetInstance().GetLastFunction();
        if (function == nullptr) {
            throw std::logic_error("the tensor \"" + name_ + "\" is used outside a FUNCTION");
        }
        function->tensors[name_] = tensor_;
        return *function;
    }

    std::string name_;
    Mki::Tensor tensor_;
};

inline Mki::Value Gather(const Mki::Value &x, const Mki::Value &indices, int64_t axis)
{
    return Mki::Ops::Gather(x, indices, {.axis = axis});
}
using Mki::Ops::Add, Mki::Ops::Div, Mki::Ops::Mul, Mki::Ops::Sub;

struct DevFuncRunner {
    /// An error fails the running test.
    static void Run(const Function *function)
    {
        ASSERT_NE(function, nullptr) << "no FUNCTION has been recorded";
        Mki::Result<Mki::CompiledProgram> compiled = function->program.Compile();
        ASSERT_TRUE(compiled.Ok()) << compiled.GetStatus().ToString();
        std::vector<Mki::Binding> bindings;
        bindings.reserve(function->tensors.size());
        for (const auto &[name, tensor] : function->tensors) {
            bindings.push_back({name, tensor});
        }
        const Mki::Status status = compiled->Run(bindings);
        ASSERT_TRUE(status.Ok()) << status.ToString();
    }
};

// There is nothing to configure: every function is planned before it runs.
struct ConfigManager {
    static ConfigManager Instance() { return {}; }
};
namespace config {
inline void SetBuildStatic(bool) {}
} // namespace config

} // namespace npu::tile_fwk
// NOLINTEND(readability-identifier-naming)

/// Starts a block with no tile set.
#define PROGRAM(name) if (::Mki::TileShape::Current().Reset(); true)
/// Records its block. Tensors enter the function as the block uses them, so their list is not needed.
#define FUNCTION(name, ...) if (::npu::tile_fwk::Program::GetInstance().StartFunction(name); true)
