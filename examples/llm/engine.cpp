#include "examples/llm/engine.h"
#include "examples/llm/request_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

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
    o.capacity.outputs =
        std::min(std::max(o.capacity.outputs, o.capacity.sequences * (1 + o.draft)), o.capacity.tokens);
    cache_.requests = o.capacity.sequences;
    cache_.statesOfRequest = 1 + o.draft;
    o.reusesPrefixes &= config.CountLayers(LINEAR_ATTENTION) == 0;
    cache_.ShareOut(config, o.cacheTokens, o.capacity.tokens, o.reusesPrefixes);
    if (cache_.dtype != TENSOR_DTYPE_INT8 && cache_.dtype != o.weights.activations &&
        o.weights.activations != TENSOR_DTYPE_FLOAT) {
        return InvalidArgument("a ", cache_.dtype, " cache needs activations of that dtype, or of float32");
    }

    MKI_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(o.model, config));
    MKI_ASSIGN_OR_RETURN(ranks_, JoinRanks(config, o, checkpoint));
    if (ranks_ != nullptr) {
        o.weights.rank = ranks_->Rank();
        o.weights.ranks = ranks_->Size();
    }
    CacheShape leastCache = cache_; // the weights will show whether it is narrowed
    leastCache.dtype = o.cacheDtype.value_or(o.mayNarrowProducts ? TENSOR_DTYPE_BF16 : cache_.dtype);
    MKI_RETURN_IF_ERROR(CheckModelFits(config, o, checkpoint, leastCache));
    MKI_ASSIGN_OR_RETURN(stream_, Stream::Create(o.target.device));
    MKI_ASSIGN_OR_RETURN(Weights weights, LoadWeights(std::move(checkpoint), config, o.weights, o.target, stream_));
    ActivationDtypes dtypes = {o.weights.activations, o.weights.activations};
    if (o.mayNarrowProducts && weights.HasBf16Layers() && o.cacheDtype != TENSOR_DTYPE_FLOAT &&
        o.cacheDtype != TENSOR_DTYPE_FLOAT16) {
        dtypes.inner = TENSOR_DTYPE_BF16;
        cache_.dtype = o.cacheDtype.value_or(TENSOR_DTYPE_BF16);
    }
    MKI_ASSIGN_OR_RETURN(model_,
                         Model::Create(std::move(config), std::move(weights), dtypes, o.capacity, cache_, stream_));
    pool_ = CachePool(cache_, o.reusesPrefixes);
    MKI_RETURN_IF_ERROR(
        sampler_.Allocate(model_->GetConfig().vocabulary, o.context, o.draft, model_->GetWeights().share, arena_));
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
    MKI_RETURN_IF_ERROR(sampler_.Rehearse(steadyContext_, stream_, FirstRows(model_->GetLogits(), 1)));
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
    MKI_RETURN_IF_ERROR(CheckRequest(request, model_->GetConfig().vocabulary));
    const int64_t room = pool_.MaxPositions();
    if (request.maxTokens > room + 1 - std::ssize(request.prompt)) {
        const char *limit = room == model_->GetConfig().positions ? "the model has"
                            : room == options_.context            ? "--context allows"
                                                                  : "--cache-tokens allows";
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "a prompt of ", request.prompt.size(), " tokens with ",
                    request.maxTokens, " to generate does not fit: ", limit, " ", room, " positions");
    }
    CacheLease lease = pool_.LeaseFor(request.Positions());
    std::vector<int64_t> text = request.prompt;
    text.reserve(request.Positions() + 1);
    waiting_.push_back({std::move(request), std::move(lease), std::move(text)});
    return {};
}

size_t Engine::Cancel(std::string_view id)
{
    const size_t before = Unfinished();
    const auto matches = [id](const Sequence &sequence) { return sequence.request.id == id; };
    waiting_.remove_if(matches);
    for (auto next = running_.begin(); next != running_.end();) {
        if (const auto sequence = next++; matches(*sequence)) {
            Retire(sequence);
        }
    }
    return before - Unfinished();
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
    fedTokens_ += used.tokens;
    for (int64_t row = 0; row < used.outputs; ++row) {
        MKI_RETURN_IF_ERROR(KeepLogits(row));
    }
    for (int64_t row = 0; row < used.outputs;) {
        const int64_t first = std::exchange(row, row + 1 + outputs_[row].sequence->drafted);
        MKI_RETURN_IF_ERROR(Deliver(first, report));
    }
    return {};
}

// A request takes all the pages that it may need when it starts, so none ever has to be set aside halfway.
void Engine::Admit()
{
    while (!waiting_.empty()) {
        Sequence &first = waiting_.front();
        if (!pool_.Grant(first.lease, std::span(first.text).first(ReusablePositions(first)))) {
            return;
        }
        running_.splice(running_.end(), waiting_, waiting_.begin());
    }
}

// The tokens whose logits are wanted have to be fed, even if the cache has them.
int64_t Engine::ReusablePositions(const Sequence &sequence) const
{
    const int64_t firstWanted = std::min(std::ssize(sequence.request.prompt) - 1, FirstKeptPosition(sequence.request));
    return std::max(sequence.fed, firstWanted);
}

// A request that is decoding guesses as many tokens as it may still generate, and as the step has room for once
// it and each later request have one token.
void Engine::Draft(Sequence &sequence, int64_t requestsLeft) const
{
    const int64_t room = std::min({options_.draft, sequence.request.Positions() - std::ssize(sequence.text),
                                   options_.capacity.tokens - batch_.size.tokens - requestsLeft,
                                   options_.capacity.outputs - batch_.size.outputs - requestsLeft});
    const bool isDecoding = sequence.text.size() > sequence.request.prompt.size();
    sequence.drafted = isDecoding && room > 0 ? sequence.drafter.Extend(sequence.text, room) : 0;
}

// Adds as many of its tokens as the batch has room for. Older sequences come first, so decodes are never held up.
void Engine::Schedule(std::list<Sequence>::iterator sequence)
{
    const Request &request = sequence->request;
    const int64_t promptSize = std::ssize(request.prompt);
    // An older request may have filled pages of its prompt since it was admitted.
    sequence->fed =
        pool_.Share(sequence->lease, std::span(sequence->text).first(ReusablePositions(*sequence)), sequence->fed);
    Draft(*sequence, std::distance(sequence, running_.end()));
    auto &[tokens, sequences, outputs] = batch_.size;
    const int64_t start = tokens;
    while (sequence->fed < std::ssize(sequence->text) && tokens < options_.capacity.tokens &&
           outputs < options_.capacity.outputs) {
        const int64_t position = sequence->fed++;
        batch_.ids.host[tokens] = sequence->text[position];
        batch_.positions.host[tokens] = position;
        if (position >= std::min(promptSize - 1, FirstKeptPosition(request))) {
            batch_.outputTokens.host[outputs] = tokens;
            batch_.temperature.host[outputs] = sequence->NeedsSampler() ? 0 : request.temperature;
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
void Engine::Locate(Sequence &sequence, int64_t firstToken)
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
    // Each token of a draft leaves a state of its own, since any may be the last that is accepted.
    batch_.readStates.host[number] = std::exchange(sequence.state, lease.firstState);
    const std::span written = batch_.writtenStates.host.first(batch_.size.tokens).last(1 + sequence.drafted);
    std::iota(written.begin(), written.end(), lease.firstState);
}

// Uploads the batch, launches the work, and waits for the tokens that it draws.
Status Engine::RunToEnd(FunctionRef<Status()> launch)
{
    MKI_RETURN_IF_ERROR(batch_.Upload(stream_));
    const Status launched = launch();
    MKI_RETURN_IF_ERROR(batch_.drawn.Download(stream_));
    const Status finished = stream_.Synchronize();
    const Status &status = launched.Ok() ? finished : launched;
    // Sample marks a row that is not finite and still draws the others, so that request alone has failed.
    const bool isOneRowsFault = status.Code() == ErrorCode::INVALID_ARGUMENT &&
                                status.Message().find("SampleOperation") != std::string::npos &&
                                std::ranges::min(batch_.drawn.host) < 0;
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

// Reports the tokens of the sequence whose rows of logits start there, and drops what they refused of its draft.
Status Engine::Deliver(int64_t row, FunctionRef<void(const Event &)> report)
{
    const auto [sequence, position] = outputs_[row];
    const Request &request = sequence->request;
    if (position + 1 < std::ssize(request.prompt)) {
        return {}; // only its logits were wanted
    }
    std::span<const int64_t> drawn = batch_.drawn.host.subspan(row, 1);
    if (sequence->NeedsSampler()) {
        const Tensor logits = model_->GetLogits().Narrow(0, row, 1 + sequence->drafted);
        MKI_ASSIGN_OR_RETURN(drawn, sampler_.Draw(sequence->drafted == 0 ? steadyContext_ : promptContext_, stream_,
                                                  request, sequence->text, logits));
    }
    if (sequence->drafted != 0) {
        sequence->drafter.Learn(drawn.size() > 1);
    }
    sequence->text.resize(position + 1);
    sequence->state += static_cast<int32_t>(drawn.size() - 1);
    for (size_t number = 0; const int64_t token : drawn) {
        sequence->fed = std::ssize(sequence->text);
        sequence->text.push_back(token);
        const Finish finish = token < 0                                      ? Finish::FAILED
                              : std::ranges::count(request.stop, token) != 0 ? Finish::STOP
                              : sequence->fed == request.Positions()         ? Finish::LENGTH
                                                                             : Finish::NOT_YET;
        report({request, token, finish, sequence->fed == std::ssize(request.prompt),
                sampler_.LogprobsOf(request, number++)});
        if (finish != Finish::NOT_YET) {
            Retire(sequence);
            break;
        }
    }
    return {};
}

void Engine::Retire(std::list<Sequence>::iterator sequence)
{
    pool_.Share(sequence->lease, std::span(sequence->text).first(sequence->fed), sequence->fed);
    pool_.Release(sequence->lease);
    running_.erase(sequence);
}

PlanCacheStats Engine::GetPlanCacheStats() const
{
    const PlanCacheStats prompts = promptContext_.GetPlanCacheStats();
    const PlanCacheStats steady = steadyContext_.GetPlanCacheStats();
    return {prompts.plans + steady.plans, prompts.hits + steady.hits, prompts.misses + steady.misses};
}

} // namespace Llm
