#pragma once

// Tensor parallelism. Every rank runs the same steps on the same tokens, each with its own heads, feed-forward columns,
// experts and part of the vocabulary. Their partial results meet twice in a layer, and once for the logits.

#include <cstdint>

#include "asdops/context.h"
#include "examples/llm/checkpoint.h"
#include "examples/llm/config.h"
#include "mki/communicator.h"

namespace Llm {

struct Range {
    int64_t start = 0;
    int64_t count = 0;

    Range operator*(int64_t factor) const { return {start * factor, count * factor}; }
};

/// What one rank holds of a model. No rank holds more than the first.
struct Share {
    int64_t ranks = 1;
    Range heads = {};
    Range keyHeads = {}; ///< With more ranks than key heads, several hold the same one.
    Range linearHeads = {};
    Range linearKeyHeads = {};
    Range feedForward = {};
    Range experts = {};
    Range vocabulary = {};
    int64_t vocabularyPart = 0; ///< The count of each rank, but for the last ones, which may have less.

    /// Refuses more ranks than the model has heads or experts.
    static Mki::Result<Share> Of(const ModelConfig &whole, int64_t rank, int64_t ranks);
    /// The narrower model that this rank computes. Its router still chooses among all experts.
    ModelConfig Narrowed(ModelConfig whole) const;

    // With one rank, these do nothing.
    Mki::Status AddUp(Mki::Context &context, const Mki::Tensor &partial) const;
    Mki::Status JoinColumns(Mki::Context &context, const Mki::Tensor &own, const Mki::Tensor &all) const;
    Mki::Status CopyFromFirstRank(Mki::Context &context, const Mki::Tensor &tensor) const;
};

struct EngineOptions;

/// The communicator for the engine's device, or null if this process is alone. It fails on every rank unless all have
/// the same configuration, options and weights, since they would otherwise mix two models or wait for ever.
Mki::Result<Mki::Communicator *> JoinRanks(const ModelConfig &config, const EngineOptions &options,
                                           const Checkpoint &checkpoint);

/// OpenMP's thread count, but no more than this rank's part of the CPUs that it may use. All ranks call it together.
Mki::Result<int32_t> ThreadsOfRank();

} // namespace Llm
