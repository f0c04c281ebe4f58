#include "examples/llm/sampler.h"

#include <algorithm>
#include <numeric>

#include "asdops/params/adjust_logits.h"
#include "asdops/params/fill.h"
#include "asdops/params/softmax.h"
#include "asdops/params/top_k.h"
#include "asdops/params/verify_draft.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Op = AsdOps::OpParam;

constexpr int64_t kWordBits = 32;

// A view with a new first axis, along which the tensor is repeated.
Tensor Repeated(Tensor tensor, int64_t count)
{
    Dims strides = {0};
    std::ranges::copy(tensor.desc.Strides(), std::back_inserter(strides));
    tensor.desc = WithFirstAxis(tensor.desc, count);
    tensor.desc.strides = strides;
    return tensor;
}

} // namespace

Status Sampler::Allocate(int64_t vocabulary, int64_t context, int64_t maxDraft, const Share &share, Arena &arena)
{
    const int64_t rows = 1 + maxDraft;
    share_ = share;
    MKI_ASSIGN_OR_RETURN(allLogprobs_, arena.Allocate(Desc(TENSOR_DTYPE_FLOAT, {rows, vocabulary})));
    return block_.Allocate(arena, [&](const auto &add) {
        add({context}, history_);
        add({Request::kMaxBiases}, biasIds_, biasValues_);
        add({(vocabulary + kWordBits - 1) / kWordBits}, bitmask_);
        add({}, promptLength_, repetition_, frequency_, presence_);
        add({1}, temperature_, topK_, topP_, minP_, count_);
        add({1, 2}, rng_);
        add({rows}, lengths_, draft_, tokens_, logprobs_);
        add({rows, std::min(Request::kMaxLogprobs, vocabulary)}, topTokens_, topLogprobs_);
    });
}

Status Sampler::Rehearse(Context &context, Stream &stream, const Tensor &logits)
{
    const Request request = {.prompt = {0}, .presencePenalty = 1, .logprobs = 0};
    MKI_RETURN_IF_ERROR(context.Run("Fill", Op::Fill{.dims = logits.desc.dims}, {}, {logits}));
    return Draw(context, stream, request, request.prompt, logits).GetStatus();
}

void Sampler::Describe(const Request &request, std::span<const int64_t> text, int64_t rows)
{
    const int64_t known = std::ssize(text) + 1 - rows;
    std::ranges::copy(text.subspan(known), draft_.host.begin());
    temperature_.host[0] = request.temperature;
    topK_.host[0] = request.topK;
    topP_.host[0] = request.topP;
    minP_.host[0] = request.minP;
    rng_.host[0] = request.seed;
    rng_.host[1] = known - 1; // the position, as in the step's own draw, so that a draft changes no token
    if (!request.AdjustsLogits()) {
        return;
    }
    std::ranges::copy(text, history_.host.begin());
    std::iota(lengths_.host.begin(), lengths_.host.end(), known); // each row has seen one more drafted token
    promptLength_.host[0] = std::ssize(request.prompt);
    repetition_.host[0] = request.repetitionPenalty;
    frequency_.host[0] = request.frequencyPenalty;
    presence_.host[0] = request.presencePenalty;
    std::ranges::fill(biasIds_.host, -1);
    for (size_t at = 0; const auto &[token, bias] : request.logitBias) {
        biasIds_.host[at] = token;
        biasValues_.host[at++] = bias;
    }
    std::ranges::fill(bitmask_.host, request.allowedTokens ? 0 : -1);
    for (const int64_t token : request.allowedTokens ? std::span(*request.allowedTokens) : std::span<const int64_t>()) {
        bitmask_.host[token / kWordBits] |= 1 << token % kWordBits;
    }
}

Status Sampler::Launch(Context &context, const Request &request, const Tensor &logits) const
{
    const int64_t rows = logits.desc.dims[0];
    const auto own = [rows](const Tensor &tensor) { return FirstRows(tensor, rows); };
    const auto each = [rows](const auto &mirror) { return Repeated(mirror.device, rows); };
    if (request.logprobs) {
        MKI_RETURN_IF_ERROR(context.Run("Softmax", Op::Softmax{.log = true}, {logits}, {own(allLogprobs_)}));
        MKI_RETURN_IF_ERROR(context.Run("TopK", Op::TopK{.k = topTokens_.device.desc.dims[1]}, {own(allLogprobs_)},
                                        {own(topLogprobs_.device), own(topTokens_.device)}));
    }
    if (request.AdjustsLogits()) {
        MKI_RETURN_IF_ERROR(
            context.Run("AdjustLogits", Op::AdjustLogits(),
                        {logits, each(history_), own(lengths_.device), each(promptLength_), each(repetition_),
                         each(frequency_), each(presence_), each(biasIds_), each(biasValues_), each(bitmask_)},
                        {logits}));
    }
    Status verified = context.Run("VerifyDraft", Op::VerifyDraft(),
                                  {Repeated(logits, 1),
                                   Repeated(FirstRows(draft_.device, rows - 1), 1),
                                   {},
                                   {},
                                   temperature_.device,
                                   topK_.device,
                                   topP_.device,
                                   minP_.device,
                                   rng_.device},
                                  {Repeated(own(tokens_.device), 1), count_.device});
    // Another processor might round its way to another token, and the ranks would part.
    MKI_RETURN_IF_ERROR(share_.CopyFromFirstRank(context, own(tokens_.device)));
    return verified;
}

Result<std::span<const int64_t>> Sampler::Draw(Context &context, Stream &stream, const Request &request,
                                               std::span<const int64_t> text, const Tensor &logits)
{
    const std::span<const int64_t> tokens = tokens_.host.first(logits.desc.dims[0]);
    Describe(request, text, std::ssize(tokens));
    MKI_RETURN_IF_ERROR(block_.Upload(stream));
    const Status launched = Launch(context, request, logits);
    MKI_RETURN_IF_ERROR(tokens_.Download(stream));
    const Status finished = stream.Synchronize();
    if (tokens[0] < 0) {
        return tokens.first(1);
    }
    MKI_RETURN_IF_ERROR(launched.Ok() ? finished : launched);
    const std::span drawn(tokens.begin(), std::ranges::find(tokens, -1));
    MKI_RETURN_IF_ERROR(request.logprobs ? DownloadLogprobs(stream, drawn) : Status());
    return drawn;
}

Status Sampler::DownloadLogprobs(Stream &stream, std::span<const int64_t> tokens) const
{
    for (int64_t row = 0; row < std::ssize(tokens); ++row) {
        const Tensor element = allLogprobs_.Narrow(0, row, 1).Narrow(1, tokens[row], 1);
        MKI_RETURN_IF_ERROR(CopyMemory(&logprobs_.host[row], element.data, sizeof(float), stream));
    }
    MKI_RETURN_IF_ERROR(topTokens_.Download(stream));
    MKI_RETURN_IF_ERROR(topLogprobs_.Download(stream));
    return stream.Synchronize();
}

Logprobs Sampler::LogprobsOf(const Request &request, size_t number) const
{
    if (!request.logprobs) {
        return {};
    }
    const int64_t room = topTokens_.device.desc.dims[1];
    const int64_t count = std::min(*request.logprobs, room);
    return {logprobs_.host[number], topTokens_.host.subspan(number * room, count),
            topLogprobs_.host.subspan(number * room, count)};
}

} // namespace Llm
