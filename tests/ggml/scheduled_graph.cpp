#include "tests/ggml/scheduled_graph.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace Mki::Test {
namespace {

constexpr size_t kMaxNodes = 256;

ggml_context_ptr NewContext()
{
    return ggml_context_ptr(ggml_init({kMaxNodes * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true}));
}

} // namespace

ggml_backend_dev_t OurDevice()
{
    static ggml_backend_reg *const kRegistration = ggml_backend_load(MKI_GGML_BACKEND);
    return ggml_backend_reg_dev_get(kRegistration, 0);
}

ggml_backend_buffer_type_t PackedBufferType()
{
    void *function = ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(OurDevice()),
                                                       "ggml_backend_dev_get_extra_bufts");
    return reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(function)(OurDevice())[0];
}

ScheduledGraph::ScheduledGraph(bool hasOurBackend, const Build &build) : nodes_(NewContext())
{
    if (hasOurBackend) {
        backends_.emplace_back(ggml_backend_dev_init(OurDevice(), nullptr));
    }
    backends_.emplace_back(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
    std::vector<ggml_backend_t> backends(backends_.size());
    std::ranges::transform(backends_, backends.begin(), &ggml_backend_ptr::get);
    scheduler_.reset(
        ggml_backend_sched_new(backends.data(), nullptr, static_cast<int>(backends.size()), kMaxNodes, false, true));
    graph_ = ggml_new_graph(Nodes());
    result_ = build(*this);
    ggml_set_output(result_);
    Also(result_);
    EXPECT_TRUE(ggml_backend_sched_alloc_graph(scheduler_.get(), graph_));
}

ggml_tensor *ScheduledGraph::Store(ggml_type type, std::initializer_list<int64_t> extents,
                                   ggml_backend_buffer_type_t bufferType)
{
    ggml_context *context = contexts_.emplace_back(NewContext()).get();
    ggml_tensor *tensor = ggml_new_tensor(context, type, static_cast<int>(extents.size()), extents.begin());
    buffers_.emplace_back(ggml_backend_alloc_ctx_tensors_from_buft(context, bufferType));
    return tensor;
}

ggml_tensor *ScheduledGraph::Randomised(ggml_tensor *tensor, float size)
{
    std::vector<float> values(ggml_nelements(tensor));
    std::normal_distribution<float> normal(0, size);
    std::ranges::generate(values, [&] { return normal(random_); });
    std::vector<std::byte> bytes(ggml_nbytes(tensor));
    ggml_quantize_chunk(tensor->type, values.data(), bytes.data(), 0, ggml_nrows(tensor), tensor->ne[0], nullptr);
    ggml_backend_tensor_set(tensor, bytes.data(), 0, bytes.size());
    return tensor;
}

ggml_tensor *ScheduledGraph::Matrix(ggml_type type, std::initializer_list<int64_t> extents)
{
    ggml_tensor *matrix =
        Store(type, extents, backends_.size() > 1 ? PackedBufferType() : ggml_backend_cpu_buffer_type());
    ggml_backend_buffer_set_usage(matrix->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    return Randomised(matrix, 1 / std::sqrt(static_cast<float>(matrix->ne[0])));
}

ggml_tensor *ScheduledGraph::Random(ggml_type type, std::initializer_list<int64_t> extents)
{
    return Randomised(Store(type, extents, ggml_backend_cpu_buffer_type()), 1);
}

ggml_tensor *ScheduledGraph::Indices(const std::vector<int32_t> &values, std::initializer_list<int64_t> extents)
{
    ggml_tensor *indices = Store(GGML_TYPE_I32, extents, ggml_backend_cpu_buffer_type());
    ggml_backend_tensor_set(indices, values.data(), 0, ggml_nbytes(indices));
    return indices;
}

void ScheduledGraph::SetAbortCallback(ggml_abort_callback callback)
{
    for (const ggml_backend_ptr &backend : backends_) {
        ggml_backend_reg_t registration = ggml_backend_dev_backend_reg(ggml_backend_get_device(backend.get()));
        if (void *set = ggml_backend_reg_get_proc_address(registration, "ggml_backend_set_abort_callback")) {
            reinterpret_cast<ggml_backend_set_abort_callback_t>(set)(backend.get(), callback, nullptr);
        }
    }
}

ggml_status ScheduledGraph::Run() { return ggml_backend_sched_graph_compute(scheduler_.get(), graph_); }

std::vector<float> ScheduledGraph::Result() const
{
    std::vector<float> values(ggml_nelements(result_));
    ggml_backend_tensor_get(result_, values.data(), 0, ggml_nbytes(result_));
    return values;
}

std::vector<std::string> ScheduledGraph::Left() const
{
    std::vector<std::string> left;
    for (int index = 0; index < ggml_graph_n_nodes(graph_); ++index) {
        ggml_tensor *node = ggml_graph_node(graph_, index);
        const bool isView = node->op >= GGML_OP_RESHAPE && node->op <= GGML_OP_TRANSPOSE;
        if (!isView && ggml_backend_sched_get_tensor_backend(scheduler_.get(), node) == backends_.back().get()) {
            left.emplace_back(ggml_op_desc(node));
        }
    }
    return left;
}

} // namespace Mki::Test
