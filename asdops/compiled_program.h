#pragma once

// The options and the result of compiling a `Program`.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mki/export.h"
#include "mki/operation.h"

namespace Mki {

struct ProgramOptions {
    Target target = Target::Cpu();
    Stream *stream = nullptr;             ///< Borrowed. Without one, a program on a GPU creates its own.
    Executor *executor = nullptr;         ///< Borrowed. Null for OpenMP's threads.
    Communicator *communicator = nullptr; ///< Borrowed, for collective operations.
    Promises required = {};               ///< Every kernel must make these promises.
    bool fuse = true;
    /// Admits kernels that do not promise `noAllocation`, such as oneDNN's. Otherwise only a node that
    /// has no other kernel gets one.
    bool mayAllocate = false;
    /// The CUDA graphs that are kept, one for each token count and set of pointers. With 0, nodes are launched singly,
    /// as they are with a communicator of several ranks.
    size_t maxGraphs = 16;
};

/// Whose memory a tensor is. Intermediates lie in the program's arena, and the caller binds the others.
enum class TensorRole : uint8_t { INPUT, STATE, OUTPUT, INTERMEDIATE };

/// In lower case.
MKI_API std::string ToString(TensorRole role);

/// A compiled program at one token count.
struct ProgramExplanation {
    /// Memory that nodes read or write, whole or through views.
    struct Storage {
        std::string name;
        TensorRole role = TensorRole::INTERMEDIATE;
        TensorDesc desc = {};
        size_t arenaOffset = 0; ///< Only an intermediate has one.
        size_t lastNode = 0;    ///< The last node that uses it.
    };
    struct Operand {
        std::string name = {};
        std::optional<size_t> storage = {}; ///< An index into `tensors`. None for an absent input.
        size_t byteOffset = 0;
    };
    struct Node {
        std::string name;
        std::vector<std::string> fused; ///< The recorded nodes that it stands for, if there are several.
        const Operation *operation = nullptr;
        LaunchParam call = {}; ///< Its tensors have no memory.
        std::vector<Operand> inputs = {};
        std::vector<Operand> outputs = {};
        Explanation selection = {};
    };

    std::string name;
    int64_t tokens = 0;
    size_t arenaBytes = 0;   ///< For all intermediates, at any token count.
    size_t scratchBytes = 0; ///< For any node, at any token count.
    std::vector<Storage> tensors = {};
    std::vector<Node> nodes = {};
};

/// A Graphviz drawing of the nodes and of the tensors between them.
MKI_API std::string ToDot(const ProgramExplanation &program);

struct Binding {
    std::string_view name;
    Tensor tensor;
};

/// A program with its plans, arena and scratch. It serves one thread and one stream.
class MKI_API CompiledProgram {
public:
    CompiledProgram(CompiledProgram &&) noexcept;
    CompiledProgram &operator=(CompiledProgram &&) noexcept;
    ~CompiledProgram();

    /// Gives an input, state or output its memory, for every run until it is bound again.
    Status Bind(std::string_view name, const Tensor &tensor);
    /// Launches every node, without allocating or waiting for a GPU. These tensors serve this run alone, and those of
    /// `Bind` serve for the other names. Their dims give the token count. A tensor that differs from its declaration is
    /// refused before anything runs, and so is an output or state that overlaps another tensor. After an error in
    /// tensor data the other nodes still run.
    Status Run(std::span<const Binding> bindings = {});
    Status Run(std::initializer_list<Binding> bindings) { return Run(std::span(bindings)); }

    /// Waits for the stream, and returns any error that a GPU kernel found in tensor data.
    Status Synchronize();
    Stream &GetStream();

    size_t GetArenaBytes() const;
    size_t GetScratchBytes() const;

private:
    friend class Program;
    struct State;

    explicit CompiledProgram(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

} // namespace Mki
