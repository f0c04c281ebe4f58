#include "bindings/ggml/backend.h"

#include <ggml-backend-impl.h>

#include <algorithm>
#include <map>
#include <optional>

#include "bindings/ggml/boundary.h"
#include "bindings/ggml/report.h"
#include "bindings/ggml/translate.h"
#include "bindings/ggml/weight_buffer.h"

namespace Mki::Ggml {
namespace {

// The scheduler cuts a graph into splits, which keep their ids and their memory for as long as llama.cpp reuses the
// graph. So each is translated at first, and later only replayed.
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

    void SetAbortCallback(ggml_abort_callback callback, void *data)
    {
        abortCallback_ = callback;
        abortData_ = data;
    }

    ggml_status Run(const ggml_cgraph &graph)
    {
        isAborted_ = false;
        return !Succeeds([&] { return ReplayOrTranslate(graph); }) ? GGML_STATUS_FAILED
               : isAborted_                                        ? GGML_STATUS_ABORTED
                                                                   : GGML_STATUS_SUCCESS;
    }

private:
    static constexpr size_t kMaxSplits = 2048;

    struct Split {
        uint64_t id = 0;
        /// From its second run on. A split that runs once may hold large tables, as each layer of a cache's shift does.
        std::optional<Calls> calls;
    };

    Status ReplayOrTranslate(const ggml_cgraph &graph)
    {
        if (splits_.size() >= kMaxSplits) {
            splits_.clear();
        }
        Split &split = splits_[graph.nodes];
        const bool hasRun = graph.uid != 0 && split.id == graph.uid;
        if (hasRun && split.calls) {
            return Launch(*split.calls);
        }
        split = {graph.uid, std::nullopt};
        Calls calls(&temporary_, target_);
        MKI_RETURN_IF_ERROR(TranslateGraph(graph, calls));
        ReportTaken(calls);
        if (!hasRun) {
            return Launch(calls);
        }
        split.calls = std::move(calls);
        return Launch(*split.calls);
    }

    Status Launch(const Calls &calls)
    {
        for (const Calls::Call &call : calls.List()) {
            isAborted_ = abortCallback_ != nullptr && abortCallback_(abortData_);
            if (isAborted_) {
                break;
            }
            Status status = CheckNotSpoiled(call.node->src[0]);
            status = status.Ok() ? context_.Run(call.operation, call.launch) : status;
            if (!status.Ok()) {
                return status.At(call.node->name);
            }
        }
        return {};
    }

    Context context_;
    Target target_ = Target::Cpu();
    std::shared_ptr<Buffer> temporary_;
    /// By the place of their nodes. Each graph is built where the last one was, so its splits replace the old ones.
    std::map<ggml_tensor **, Split> splits_;
    ggml_abort_callback abortCallback_ = nullptr;
    void *abortData_ = nullptr;
    bool isAborted_ = false;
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
    iface.graph_compute = [](ggml_backend_t backend, ggml_cgraph *graph) { return RunnerOf(backend).Run(*graph); };
    return new ggml_backend{&guid, iface, device, new GraphRunner};
}

void SetThreads(ggml_backend_t backend, int threads) { RunnerOf(backend).SetThreads(threads); }

void SetAbortCallback(ggml_backend_t backend, ggml_abort_callback callback, void *data)
{
    RunnerOf(backend).SetAbortCallback(callback, data);
}

} // namespace Mki::Ggml
