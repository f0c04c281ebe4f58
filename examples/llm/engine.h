#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "examples/llm/cache_pool.h"
#include "examples/llm/drafter.h"
#include "examples/llm/model.h"
#include "examples/llm/sampler.h"
#include "mki/cuda_graph.h"

namespace Llm {

struct EngineOptions {
    static constexpr int64_t kDefaultContext = 4096;
    static constexpr int64_t kMaxSequences = 256;
    static constexpr int64_t kMaxDraft = 32;

    std::filesystem::path model = {};
    WeightOptions weights = {};
    Mki::Target target = Mki::Target::Cpu();
    bool isBatchInvariant = false;
    /// Gives every step the shape of a full one, so that one set of plans serves, and on a GPU prompts replay a graph
    /// too.
    bool isPadded = false;
    /// The most that a step holds. It has room for an output from each sequence in any case.
    StepSize capacity = {.tokens = 256, .sequences = 8};
    int64_t context = 0;     ///< The most positions of a request, up to the model's own limit. 0 is `kDefaultContext`.
    int64_t cacheTokens = 0; ///< Shared by all requests. 0 is `context`.
    int64_t pageSize = 32;
    std::optional<Mki::TensorDType> cacheDtype = {}; ///< That of the activations by default.
    /// With float32 activations and bfloat16 weights, the layers multiply in bfloat16. The residual stream stays
    /// float32.
    bool mayNarrowProducts = false;
    bool reusesPrefixes = true;
    int64_t draft = 0; ///< The most tokens that a request guesses ahead in a step.
};

/// Serves requests with continuous batching: each step feeds one token of every request that is decoding, and fills
/// the rest with prompts, in the order of their arrival.
class Engine {
public:
    static Mki::Result<std::unique_ptr<Engine>> Create(const EngineOptions &options);

    /// Queues a request, or refuses one that could never run.
    Mki::Status Submit(Request request);
    /// Ends the unfinished requests with that id, and gives their number.
    size_t Cancel(std::string_view id);
    /// Runs one step, and reports each token that it draws. It allocates nothing unless it feeds a prompt or a draft.
    Mki::Status Step(Mki::FunctionRef<void(const Event &)> report);
    /// The requests that are running or waiting.
    size_t Unfinished() const { return running_.size() + waiting_.size(); }

    /// The tokens that have been fed so far. Those of reused pages are not, and those of refused drafts are.
    int64_t FedTokens() const { return fedTokens_; }

    const Model &GetModel() const { return *model_; }
    /// The calls that have been planned so far, and those that were launched by name.
    Mki::PlanCacheStats GetPlanCacheStats() const;

private:
    struct Sequence {
        Request request;
        CacheLease lease = {};
        std::vector<int64_t> text = {}; ///< The prompt, the tokens that were drawn, and during a step the draft.
        int64_t fed = 0;                ///< Positions in the cache, counting those of the present step.
        int64_t drafted = 0;
        int32_t state = -1; ///< The slot that has its state after `fed` tokens.
        Drafter drafter = {};

        /// Whether `Sampler` draws for it, and not the step itself.
        bool NeedsSampler() const { return drafted != 0 || request.AdjustsLogits() || request.logprobs; }
    };
    struct Output {
        std::list<Sequence>::iterator sequence;
        int64_t position = 0;
    };

    explicit Engine(EngineOptions options) : options_(std::move(options)), arena_(options_.target.device) {}
    Mki::Status Load();
    Mki::Status Prepare();
    std::vector<StepSize> SteadySizes() const;
    int64_t FirstKeptPosition(const Request &request) const;
    int64_t ReusablePositions(const Sequence &sequence) const;
    void Admit();
    void Draft(Sequence &sequence, int64_t requestsLeft) const;
    void Schedule(std::list<Sequence>::iterator sequence);
    void Locate(Sequence &sequence, int64_t firstToken);
    Mki::Status RunToEnd(Mki::FunctionRef<Mki::Status()> launch);
    Mki::Status KeepLogits(int64_t row);
    Mki::Status Deliver(int64_t row, Mki::FunctionRef<void(const Event &)> report);
    void Retire(std::list<Sequence>::iterator sequence);

    EngineOptions options_;
    Mki::Communicator *ranks_ = nullptr;
    Mki::Stream stream_;
    /// Prompts come in any number of shapes, and would push the others' plans out of a shared cache.
    Mki::Context promptContext_;
    Mki::Context steadyContext_;
    std::optional<Model> model_;
    Arena arena_;
    Batch batch_;
    Sampler sampler_;
    std::vector<Output> outputs_;
    std::vector<Mki::CudaGraph> graphs_; ///< On a GPU, one for each of `SteadySizes`.
    std::list<Sequence> waiting_;
    std::list<Sequence> running_;
    CacheShape cache_;
    CachePool pool_;
    int64_t fedTokens_ = 0;
};

} // namespace Llm
