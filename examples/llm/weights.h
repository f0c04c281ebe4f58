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

struct LayerWeights {
    Affine attentionNorm;
    Affine qkv;
    Affine queryNorm;
    Affine keyNorm;
    Affine out;
    Affine feedForwardNorm;
    Affine up; ///< Gate and up, where the activation is gated.
    Affine down;
};

struct Weights {
    Checkpoint checkpoint;
    Arena arena;
    Share share;
    /// In its stored dtype. On a CPU it has no memory, and its rows stay in the file.
    Mki::Tensor embedding = {};
    RowsInFile embeddingRows = {};
    Mki::Tensor learnedPositions = {};
    std::vector<LayerWeights> layers = {};
    Affine finalNorm = {};
    /// Consecutive parts of this rank's vocabulary. Packing it whole would take twice its size in passing.
    std::vector<Affine> head = {};
    /// The one row whose product a quantised head lacks in every logit: see head_balance.h.
    Affine headCentre = {};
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

/// Copies between float tensors of any dtypes and strides.
Mki::Status Convert(Mki::Context &context, const Mki::Tensor &from, const Mki::Tensor &to);

} // namespace Llm
