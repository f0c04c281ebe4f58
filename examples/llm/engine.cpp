#include "examples/llm/engine.h"

#include <algorithm>

#include "examples/llm/memory_check.h"
#include "op_desc/recording.h"

namespace Llm {

using namespace Mki;

Result<std::unique_ptr<Engine>> Engine::Create(const EngineOptions &options)
{
    std::unique_ptr<Engine> engine(new Engine(options));
    MKI_RETURN_IF_ERROR(engine->Load());
    MKI_RETURN_IF_ERROR(engine->Prepare());
    return engine;
}

Status Engine::Load()
{
    EngineOptions &o = options_;
    MKI_ASSIGN_OR_RETURN(ModelConfig config, ReadConfig(o.model));
    o.context = std::min(o.context != 0 ? o.context : EngineOptions::kDefaultContext, config.positions);
    cache_ = {o.cacheDtype.value_or(o.weights.activations), o.pageSize, o.context};
    o.cacheTokens = cache_.PagesFor(o.cacheTokens != 0 ? o.cacheTokens : o.context) * o.pageSize;
    o.capacity.tokens = std::min(o.capacity.tokens, o.cacheTokens);
    o.capacity.sequences = std::min(o.capacity.sequences, o.capacity.tokens);
    o.capacity.outputs = std::clamp(o.capacity.outputs, o.capacity.sequences, o.capacity.tokens);
    cache_.slots = o.capacity.sequences;
    cache_.ShareOut(config, o.cacheTokens, o.capacity.tokens);
    if (cache_.dtype != o.weights.activations && o.weights.activations != TENSOR_DTYPE_FLOAT) {
        return InvalidArgument("a ", cache_.dtype, " cache needs activations of that dtype, or of float32");
    }

    MKI_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(o.model, config));
    MKI_ASSIGN_OR_RETURN(ranks_, JoinRanks(config, o, checkpoint));
    if (ranks_ != nullptr) {
        o.weights.rank = ranks_->Rank();
        o.weights.ranks = ranks_->Size();
    }
    MKI_RETURN_IF_ERROR(CheckModelFits(config, o, checkpoint, cache_));
    MKI_ASSIGN_OR_RETURN(stream_, Stream::Create(o.target.device));
    MKI_ASSIGN_OR_RETURN(Weights weights, LoadWeights(std::move(checkpoint), config, o.weights, o.target, stream_));
    MKI_ASSIGN_OR_RETURN(model_, Model::Create(std::move(config), std::move(weights), o.weights.activations, o.capacity,
                                               cache_, stream_));
    pool_ = CachePool(cache_);
    outputs_.resize(o.capacity.outputs);
    return batch_.Allocate(o.capacity, cache_.PagesFor(o.context), arena_);
}

// Runs steps of padding, which leave the plans and scratch that a step of decodes will need.
Status Engine::Prepare()
{
    constexpr size_t kPlansOfAStep = 100;
    ContextOptions context = {.target = options_.target, .stream = &stream_, .communicator = ranks_};
    context.peerCheck = PeerCheck::NEVER; // `JoinRanks` has compared all that the calls follow from
    context.required = options_.isBatchInvariant ? Promises(Promise::BATCH_INVARIANT) : Promises();
    promptContext_ = Context(context);
    context.maxPlans = kPlansOfAStep * options_.capacity.sequences;
    steadyContext_ = Context(context);

    batch_.Clear();
    for (const StepSize &size : SteadySizes()) {
        batch_.size = size;
        MKI_RETURN_IF_ERROR(RunToEnd([&] { return model_->Rehearse(steadyContext_, batch_); }));
    }
    if (options_.target.IsCpu() || IsRecordingOrTracing()) {
        return {};
    }
    // Every rank captures the same sizes in the same order, as NCCL requires.
    for (const StepSize &size : SteadySizes()) {
        batch_.size = size;
        MKI_RETURN_IF_ERROR(
            graphs_.emplace_back().Capture(stream_, [&] { return model_->Run(steadyContext_, batch_); }));
    }
    return {};
}

// The steps that come again and again: the padded one, or each number of decodes.
std::vector<StepSize> Engine::SteadySizes() const
{
    if (options_.isPadded) {
        return {options_.capacity};
    }
    std::vector<StepSize> sizes;
    for (int64_t count = 1; count <= options_.capacity.sequences; ++count) {
        sizes.push_back({count, count, count});
    }
    return sizes;
}

Status Engine::Submit(Request request)
{
    const int64_t vocabulary = model_->GetConfig().vocabulary;
    if (request.prompt.empty() || request.maxTokens < 1) {
        return InvalidArgument("a request needs at least one token to read and one to generate");
    }
    for (size_t i = 0; i < request.prompt.size(); ++i) {
        if (request.prompt[i] < 0 || request.prompt[i] >= vocabulary) {
            return Fail(ErrorCode::OUT_OF_RANGE, "ids[", i, "] is ", request.prompt[i], ", outside 0..",
                        vocabulary - 1);
        }
    }
    const int64_t room = pool_.MaxPositions();
    if (request.maxTokens > room + 1 - std::ssize(request.prompt)) {
        const char *limit = room == model_->GetConfig().positions ? "the model has"
                            : room == options_.context            ? "--context allows"
                                                                  : "--cache-tokens allows";
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "a prompt of ", request.prompt.size(), " tokens with ",
                    request.maxTokens, " to generate does not fit: ", limit, " ", room, " positions");
    }
    CacheLease lease = pool_.LeaseFor(request.Positions());
    waiting_.push_back({std::move(request), std::move(lease)});
    return {};
}

Status Engine::Step(FunctionRef<void(const Event &)> report)
{
    Admit();
    batch_.Clear();
    for (auto sequence = running_.begin(); sequence != running_.end(); ++sequence) {
        Schedule(sequence);
    }
    const StepSize used = batch_.size;
    if (used.tokens == 0) {
        return {};
    }
    const bool isSteady = options_.isPadded || (used.tokens == used.sequences && used.tokens == used.outputs);
    batch_.size = options_.isPadded ? options_.capacity : used;
    Context &context = isSteady ? steadyContext_ : promptContext_;
    MKI_RETURN_IF_ERROR(RunToEnd([&] {
        return isSteady && !graphs_.empty() ? graphs_[options_.isPadded ? 0 : used.tokens - 1].Launch()
                                            : model_->Run(context, batch_);
    }));
    for (int64_t row = 0; row < used.outputs; ++row) {
        MKI_RETURN_IF_ERROR(KeepLogits(row));
        Deliver(row, report);
    }
    return {};
}

// A request takes all the pages that it may need when it starts, so none ever has to be set aside halfway.
void Engine::Admit()
{
    while (!waiting_.empty() && pool_.Grant(waiting_.front().lease)) {
        running_.splice(running_.end(), waiting_, waiting_.begin());
    }
}

// Adds as many of its tokens as the batch has room for. Older sequences come first, so decodes are never held up.
void Engine::Schedule(std::list<Sequence>::iterator sequence)
{
    const Request &request = sequence->request;
    const int64_t promptSize = std::ssize(request.prompt);
    const int64_t end = std::max(promptSize, sequence->fed + 1);
    auto &[tokens, sequences, outputs] = batch_.size;
    const int64_t start = tokens;
    while (sequence->fed < end && tokens < options_.capacity.tokens && outputs < options_.capacity.outputs) {
        const int64_t position = sequence->fed++;
        batch_.ids.host[tokens] = position < promptSize ? request.prompt[position] : sequence->lastToken;
        batch_.positions.host[tokens] = position;
        if (position >= std::min(promptSize - 1, FirstKeptPosition(request))) {
            batch_.outputTokens.host[outputs] = tokens;
            batch_.temperature.host[outputs] = request.temperature;
            batch_.topK.host[outputs] = request.topK;
            batch_.topP.host[outputs] = request.topP;
            batch_.minP.host[outputs] = request.minP;
            batch_.rng.host[2 * outputs] = request.seed;
            batch_.rng.host[(2 * outputs) + 1] = position; // so a draw depends on nothing else in the batch
            outputs_[outputs++] = {sequence, position};
        }
        ++tokens;
    }
    if (tokens != start) {
        Locate(*sequence, start);
        batch_.kvLengths.host[sequences++] = sequence->fed;
        std::fill(batch_.queryStarts.host.begin() + sequences, batch_.queryStarts.host.end(), tokens);
    }
}

// Says where the caches have the sequence, whose tokens are the last of the batch.
void Engine::Locate(const Sequence &sequence, int64_t firstToken)
{
    const CacheLease &lease = sequence.lease;
    const int64_t number = batch_.size.sequences;
    const int64_t pageSize = cache_.pageSize;
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        if (lease.pages[kind].empty()) {
            continue;
        }
        const std::span table = batch_.pageTables[kind].host.subspan(number * cache_.PagesFor(options_.context));
        for (int64_t entry = 0; entry < cache_.PagesFor(sequence.fed); ++entry) {
            table[entry] = lease.Page(kind, entry);
        }
        for (int64_t token = firstToken; token < batch_.size.tokens; ++token) {
            const int64_t position = batch_.positions.host[token];
            batch_.slots[kind].host[token] = (table[position / pageSize] * pageSize) + (position % pageSize);
        }
    }
    batch_.readStates.host[number] = batch_.positions.host[firstToken] == 0 ? -1 : lease.slot;
    batch_.writtenStates.host[batch_.size.tokens - 1] = lease.slot;
}

// Uploads the batch, launches the work, and waits for the tokens that it draws.
Status Engine::RunToEnd(FunctionRef<Status()> launch)
{
    Mirror<int64_t> &drawn = batch_.drawn;
    MKI_RETURN_IF_ERROR(batch_.Upload(stream_));
    const Status launched = launch();
    MKI_RETURN_IF_ERROR(CopyMemory(drawn.host.data(), drawn.device.data, drawn.device.dataSize, stream_));
    const Status finished = stream_.Synchronize();
    const Status &status = launched.Ok() ? finished : launched;
    // Sample marks a row that is not finite and still draws the others, so that request alone has failed.
    const bool isOneRowsFault = status.Code() == ErrorCode::INVALID_ARGUMENT &&
                                status.Message().find("SampleOperation") != std::string::npos &&
                                std::ranges::min(drawn.host) < 0;
    return isOneRowsFault || Model::IsRoutersFault(status) ? Status() : status;
}

int64_t Engine::FirstKeptPosition(const Request &request) const
{
    return request.Positions() - (std::ssize(request.logits) / model_->GetConfig().vocabulary);
}

Status Engine::KeepLogits(int64_t row)
{
    const Request &request = outputs_[row].sequence->request;
    const int64_t kept = outputs_[row].position - FirstKeptPosition(request);
    if (kept < 0) {
        return {};
    }
    const Tensor logits = model_->GetLogits().Narrow(0, row, 1);
    MKI_RETURN_IF_ERROR(
        CopyMemory(&request.logits[kept * logits.Numel()], logits.data, logits.desc.ByteSize(), stream_));
    return stream_.Synchronize();
}

void Engine::Deliver(int64_t row, FunctionRef<void(const Event &)> report)
{
    const auto [sequence, position] = outputs_[row];
    const Request &request = sequence->request;
    if (position + 1 < std::ssize(request.prompt)) {
        return; // only its logits were wanted
    }
    const int64_t token = sequence->lastToken = batch_.drawn.host[row];
    const Finish finish = token < 0                                      ? Finish::FAILED
                          : std::ranges::count(request.stop, token) != 0 ? Finish::STOP
                          : position + 1 == request.Positions()          ? Finish::LENGTH
                                                                         : Finish::NOT_YET;
    report({request, token, finish, position + 1 == std::ssize(request.prompt)});
    if (finish != Finish::NOT_YET) {
        pool_.Release(sequence->lease);
        running_.erase(sequence);
    }
}

PlanCacheStats Engine::GetPlanCacheStats() const
{
    const PlanCacheStats prompts = promptContext_.GetPlanCacheStats();
    const PlanCacheStats steady = steadyContext_.GetPlanCacheStats();
    return {prompts.plans + steady.plans, prompts.hits + steady.hits, prompts.misses + steady.misses};
}

} // namespace Llm
