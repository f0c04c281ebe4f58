#pragma once

#include <cstdint>
#include <span>

#include "examples/llm/mirrors.h"
#include "examples/llm/ranks.h"
#include "examples/llm/request.h"

namespace Llm {

/// Draws for one request that has penalties, biases, allowed tokens, log-probabilities or a draft. Their inputs are as
/// long as the context or the vocabulary, so they are kept out of the batch that every step uploads.
class Sampler {
public:
    Mki::Status Allocate(int64_t vocabulary, int64_t context, int64_t maxDraft, const Share &share, Arena &arena);
    /// Leaves the plans for a request without a draft. It overwrites that row of logits.
    Mki::Status Rehearse(Mki::Context &context, Mki::Stream &stream, const Mki::Tensor &logits);

    /// `text` ends with the draft, and `logits` has one row more than that. Gives the accepted tokens and one more, or
    /// a single −1 if no logit is usable.
    Mki::Result<std::span<const int64_t>> Draw(Mki::Context &context, Mki::Stream &stream, const Request &request,
                                               std::span<const int64_t> text, const Mki::Tensor &logits);
    /// Those of one of the tokens that were drawn last, if the request asked for them.
    Logprobs LogprobsOf(const Request &request, size_t number) const;

private:
    void Describe(const Request &request, std::span<const int64_t> text, int64_t rows);
    Mki::Status Launch(Mki::Context &context, const Request &request, const Mki::Tensor &logits) const;
    Mki::Status DownloadLogprobs(Mki::Stream &stream, std::span<const int64_t> tokens) const;

    Share share_;
    MirrorBlock block_;
    // For the request:
    Mirror<int32_t> history_, biasIds_, bitmask_, promptLength_, topK_;
    Mirror<float> biasValues_, repetition_, frequency_, presence_, temperature_, topP_, minP_;
    Mirror<int64_t> rng_, count_;
    // For each row of its logits:
    Mirror<int32_t> lengths_, draft_;
    Mirror<int64_t> tokens_, topTokens_;
    Mirror<float> logprobs_, topLogprobs_;
    Mki::Tensor allLogprobs_;
};

} // namespace Llm
