#pragma once

#include <algorithm>
#include <ggml.h>
#include <memory>

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "asdops/context.h"
#include "mki/memory.h"

namespace Mki::Ggml {

/// The calls by name that some of ggml's nodes stand for, and the memory of what lies between them.
class Calls {
public:
    struct Call {
        std::string_view operation;
        LaunchParam launch;
        const ggml_tensor *node = nullptr;
    };
    /// The cosines and sines of a graph's positions, which all its layers share.
    struct RopeTable {
        const ggml_tensor *node = nullptr; ///< The first to need it.
        Tensor cos = {};
        Tensor sin = {};
        Tensor rows = {}; ///< 0, 1, 2 and so on.
    };

    /// `temporary` is shared with other calls that run on the same thread, and is replaced by a larger one on demand.
    /// Without it, the calls get no memory, and can be checked but not run.
    Calls(std::shared_ptr<Buffer> *temporary, const Target &target) : temporary_(temporary), target_(target) {}

    /// The calls from here on belong to that node.
    void Begin(const ggml_tensor *node) { node_ = node; }
    void Add(std::string_view operation, const Any &param, std::initializer_list<Tensor> inputs,
             std::initializer_list<Tensor> outputs);

    /// Memory that lasts until the next node's calls.
    Result<Tensor> Temporary(const TensorDesc &desc);
    /// Memory that lasts as long as the calls.
    Result<Tensor> Lasting(const TensorDesc &desc);
    template <class T> Result<Tensor> Constant(const std::vector<T> &values, const Dims &dims)
    {
        MKI_ASSIGN_OR_RETURN(Tensor tensor, Lasting({.dtype = DtypeOf<T>(), .dims = dims}));
        if (tensor.data != nullptr) {
            std::ranges::copy(values, static_cast<T *>(tensor.data));
        }
        return tensor;
    }

    /// Asks each operation's selection for a kernel, and gives its reason if there is none.
    Status Check() const;

    std::span<const Call> List() const { return calls_; }
    std::vector<RopeTable> &RopeTables() { return ropeTables_; }

private:
    std::shared_ptr<Buffer> *temporary_;
    Target target_;
    const ggml_tensor *node_ = nullptr;
    std::vector<Call> calls_;
    std::vector<RopeTable> ropeTables_;
    std::vector<std::shared_ptr<Buffer>> memory_;
};

} // namespace Mki::Ggml
