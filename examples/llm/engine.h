#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "examples/llm/model.h"
#include "mki/cuda_graph.h"

namespace Llm {

struct EngineOptions {
    static constexpr int64_t kDefaultContext = 4096;
    static constexpr int64_t kMaxSequences = 256;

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
};

struct Request {
    std::string id = {}; ///< The caller's own.
    std::vector<int64_t> prompt = {};
    int64_t maxTokens = 1;
    std::vector<int64_t> stop = {}; ///< Tokens that end it early.
    float temperature = 0;
    int32_t topK = 0;
    float topP = 1;
    float minP = 0;
    int64_t seed = 0;
    bool hasFreshSeed = false; ///< The caller gave none, and is told the one that was drawn.
    /// Receives the logits of as many of the last positions as it has room for.
    std::span<float> logits = {};

    /// The last token that is drawn is never fed.
    int64_t Positions() const { return std::ssize(prompt) + maxTokens - 1; }
};

enum class Finish : uint8_t { NOT_YET, STOP, LENGTH, FAILED };

/// A request's next token. It has `FAILED`, and no token, if its logits are not finite.
struct Event {
    const Request &request;
    int64_t token = 0;
    Finish finish = Finish::NOT_YET;
    bool isFirst = false;
};

/// Serves requests with continuous batching: each step feeds one token of every request that is decoding, and fills
/// the rest with prompts, in the order of their arrival.
class Engine {
public:
    static Mki::Result<std::unique_ptr<Engine>> Create(const EngineOptions &options);

    /// Queues a request, or refuses one that could never run.
    Mki::Status Submit(Request request);
    /// Runs one step, and reports each token that it draws. It allocates nothing unless it has a prompt to feed.
    Mki::Status Step(Mki::FunctionRef<void(const Event &)> report);
    /// The requests that are running or waiting.
    size_t Unfinished() const { return running_.size() + waiting_.size(); }

    const Model &GetModel() const { return *model_; }
    /// The calls that have been planned so far, and those that were launched by name.
    Mki::PlanCacheStats GetPlanCacheStats() const;

private:
    struct Sequence {
        Request request;
        CacheLease lease = {};
        int64_t fed = 0;       ///< Positions in the cache, counting those of the present step.
        int64_t lastToken = 0; ///< The one drawn last.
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
    void Admit();
    void Schedule(std::list<Sequence>::iterator sequence);
    void Locate(const Sequence &sequence, int64_t firstToken);
    Mki::Status RunToEnd(Mki::FunctionRef<Mki::Status()> launch);
    Mki::Status KeepLogits(int64_t row);
    void Deliver(int64_t row, Mki::FunctionRef<void(const Event &)> report);

    EngineOptions options_;
    Mki::Communicator *ranks_ = nullptr;
    Mki::Stream stream_;
    /// Prompts come in any number of shapes, and would push the others' plans out of a shared cache.
    Mki::Context promptContext_;
    Mki::Context steadyContext_;
    std::optional<Model> model_;
    Arena arena_;
    Batch batch_;
    std::vector<Output> outputs_;
    std::vector<Mki::CudaGraph> graphs_; ///< On a GPU, one for each of `SteadySizes`.
    std::list<Sequence> waiting_;
    std::list<Sequence> running_;
    CacheShape cache_;
    CachePool pool_;
};

} // namespace Llm
