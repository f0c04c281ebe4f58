#include "bindings/ggml/backend.h"

#include <ggml-backend-impl.h>

#include <algorithm>
#include <map>

#include "bindings/ggml/boundary.h"
#include "bindings/ggml/report.h"
#include "bindings/ggml/translate.h"

namespace Mki::Ggml {
namespace {

// The scheduler cuts a graph into splits, which keep their ids and their memory for as long as llama.cpp reuses the
// graph. So each is translated once, and then only replayed.
class GraphRunner {
public:
    void SetThreads(int threads)
    {
        const Target target = Target::Cpu(std::clamp(threads, 1, Target::kMaxWorkers));
        if (target != target_) {
            target_ = target;
            splits_.clear();
        }
    }

    Status Run(const ggml_cgraph &graph)
    {
        if (const auto known = splits_.find(graph.nodes); known != splits_.end() && known->second.id == graph.uid) {
            return known->second.calls.Run(context_);
        }
        Calls calls(&temporary_, target_);
        MKI_RETURN_IF_ERROR(TranslateGraph(graph, calls));
        ReportTaken(calls);
        MKI_RETURN_IF_ERROR(calls.Run(context_));
        if (splits_.size() >= kMaxSplits) {
            splits_.clear();
        }
        if (graph.uid != 0) {
            splits_.insert_or_assign(graph.nodes, Split{graph.uid, std::move(calls)});
        }
        return {};
    }

private:
    static constexpr size_t kMaxSplits = 2048;

    struct Split {
        uint64_t id = 0;
        Calls calls;
    };

    Context context_;
    Target target_ = Target::Cpu();
    std::shared_ptr<Buffer> temporary_;
    /// By the place of their nodes. Each graph is built where the last one was, so its splits replace the old ones.
    std::map<ggml_tensor **, Split> splits_;
};

GraphRunner &RunnerOf(ggml_backend_t backend) { return *static_cast<GraphRunner *>(backend->context); }

} // namespace

ggml_backend_t CreateBackend(ggml_backend_dev_t device)
{
    static ggml_guid guid = {'m',  'k',  'i',  0x5b, 0xe1, 0x07, 0x4c, 0x92,
                             0xa3, 0x6d, 0x18, 0xf0, 0x2e, 0xc7, 0x84, 0x39};
    ggml_backend_i iface = {};
    iface.get_name = [](ggml_backend_t) { return "MKI"; };
    iface.free = [](ggml_backend_t backend) {
        delete &RunnerOf(backend);
        delete backend;
    };
    iface.graph_compute = [](ggml_backend_t backend, ggml_cgraph *graph) {
        return Succeeds([&] { return RunnerOf(backend).Run(*graph); }) ? GGML_STATUS_SUCCESS : GGML_STATUS_FAILED;
    };
    return new ggml_backend{&guid, iface, device, new GraphRunner};
}

void SetThreads(ggml_backend_t backend, int threads) { RunnerOf(backend).SetThreads(threads); }

} // namespace Mki::Ggml
