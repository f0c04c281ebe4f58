#pragma once

#include <ggml-cpp.h>

#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace Mki::Test {

ggml_backend_dev_t OurDevice();
ggml_backend_buffer_type_t PackedBufferType();

/// A graph that runs through ggml's scheduler as in llama.cpp, with our backend or on ggml's CPU alone. Either way its
/// tensors get the same random numbers.
class ScheduledGraph {
public:
    using Build = std::function<ggml_tensor *(ScheduledGraph &)>;

    ScheduledGraph(bool hasOurBackend, const Build &build);

    ggml_context *Nodes() const { return nodes_.get(); }
    /// It is packed if our backend is there.
    ggml_tensor *Matrix(ggml_type type, std::initializer_list<int64_t> extents);
    ggml_tensor *Random(ggml_type type, std::initializer_list<int64_t> extents);
    ggml_tensor *Indices(const std::vector<int32_t> &values, std::initializer_list<int64_t> extents);
    /// Adds a node that the result does not depend on through its sources.
    void Also(ggml_tensor *node) { ggml_build_forward_expand(graph_, node); }

    /// As llama.cpp gives it to every backend that takes one.
    void SetAbortCallback(ggml_abort_callback callback);
    ggml_status Run();
    std::vector<float> Result() const;
    /// The operations that were left to ggml's CPU.
    std::vector<std::string> Left() const;

private:
    ggml_tensor *Store(ggml_type type, std::initializer_list<int64_t> extents, ggml_backend_buffer_type_t bufferType);
    ggml_tensor *Randomised(ggml_tensor *tensor, float size);

    std::mt19937 random_;
    std::vector<ggml_backend_ptr> backends_; ///< The CPU is last.
    std::vector<ggml_context_ptr> contexts_;
    std::vector<ggml_backend_buffer_ptr> buffers_;
    ggml_context_ptr nodes_;
    ggml_backend_sched_ptr scheduler_;
    ggml_cgraph *graph_ = nullptr;
    ggml_tensor *result_ = nullptr;
};

} // namespace Mki::Test
