#pragma once

#include <cstdint>
#include <vector>

#include "asdops/context.h"
#include "asdops/params/pack_weight.h"
#include "examples/llm/checkpoint.h"
#include "examples/llm/config.h"
#include "examples/llm/memory.h"
#include "examples/llm/ranks.h"

namespace Llm {

/// The inputs of a Linear or a Norm that follow x. The bias may be absent.
struct Affine {
    Mki::Tensor weight = {};
    Mki::Tensor bias = {};
};

/// Linears over one input, whose outputs lie side by side.
using Projection = std::vector<Affine>;

int64_t WidthOf(const Projection &projection);

struct NormWeights : Affine {
    AsdOps::OpParam::Norm param = {};
};

/// What linear attention needs beyond its projections.
struct DeltaRuleWeights {
    Mki::Tensor convolution;
    Projection gates; ///< beta, and then the step of the decay, before their activations.
    Mki::Tensor stepBias;
    Mki::Tensor decayRates; ///< They are negative.
    NormWeights norm;
};

/// What a kind of layer lacks stays empty.
struct LayerWeights {
    NormWeights attentionNorm;
    Projection qkv; ///< For linear attention, the gate of its norm follows.
    NormWeights queryNorm;
    NormWeights keyNorm;
    Mki::Tensor sinks;
    DeltaRuleWeights deltaRule;
    Projection out;
    NormWeights postAttentionNorm;
    NormWeights feedForwardNorm;
    Projection router;
    Projection up; ///< Gate and up, where the activation is gated. With a router, this and the next are the experts'.
    Projection down;
    NormWeights postFeedForwardNorm;
};

struct Weights {
    Checkpoint checkpoint;
    Arena arena;
    Share share;
    /// As it is stored. On a CPU one of floats has no memory, and its rows stay in the file.
    Mki::Tensor embedding = {};
    RowsInFile embeddingRows = {};
    Mki::Tensor learnedPositions = {};
    std::vector<LayerWeights> layers = {};
    NormWeights finalNorm = {};
    /// Consecutive parts of this rank's vocabulary. Packing it whole would take twice its size in passing.
    Projection head = {};
    /// The one row whose product a quantised head lacks in every logit: see head_balance.h.
    Affine headCentre = {};

    /// Whether the large matrices of all layers are plain bfloat16.
    bool HasBf16Layers() const;
    /// What a step of one token reads: neither the experts that it passes over, nor an embedding table.
    size_t StepBytes(const ModelConfig &config) const;
};

struct WeightOptions {
    Mki::TensorDType activations = Mki::TENSOR_DTYPE_FLOAT;
    AsdOps::OpParam::PackWeight packing = {};
    int64_t rank = 0; ///< Whose share to read.
    int64_t ranks = 1;
};

/// Reads the checkpoint onto the device, and packs its matrices.
Mki::Result<Weights> LoadWeights(Checkpoint checkpoint, const ModelConfig &config, const WeightOptions &options,
                                 const Mki::Target &target, Mki::Stream &stream);

} // namespace Llm
