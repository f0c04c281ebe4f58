#pragma once

#include <cstdint>
#include <vector>

#include "examples/llm/batch.h"
#include "examples/llm/weights.h"

namespace Llm {

struct CacheShape {
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_FLOAT;
    int64_t pages = 0;
    int64_t pageSize = 0;
    int64_t positions = 0; ///< Of the longest sequence.
};

/// A model's arithmetic, with its KV cache and activations.
class Model {
public:
    static Mki::Result<Model> Create(ModelConfig config, Weights weights, Mki::TensorDType dtype,
                                     const StepSize &capacity, const CacheShape &cache, Mki::Stream &stream);

    /// Launches one step, from token ids to `batch.drawn`.
    Mki::Status Run(Mki::Context &context, const Batch &batch) const { return RunFrom(0, context, batch); }
    /// Makes every distinct call of that step, at the cost of two layers: all but the last are planned alike.
    Mki::Status Rehearse(Mki::Context &context, const Batch &batch) const;

    /// With only this rank's heads and feed-forward columns.
    const ModelConfig &GetConfig() const { return config_; }
    const Weights &GetWeights() const { return weights_; }
    /// float32 [outputs, vocabulary], on the device.
    const Mki::Tensor &GetLogits() const { return logits_; }
    size_t CacheBytes() const { return 2 * caches_.size() * caches_[0].keys.dataSize; }

private:
    struct LayerCache {
        Mki::Tensor keys;
        Mki::Tensor values;
    };

    Model(ModelConfig config, Weights weights, const Mki::Device &device);
    Mki::Status AllocateActivations(Mki::TensorDType dtype, const StepSize &capacity);
    Mki::Status FillRopeTables(int64_t positions, Mki::Stream &stream);

    Mki::Status RunFrom(int64_t firstLayer, Mki::Context &context, const Batch &batch) const;
    Mki::Status Embed(Mki::Context &context, const Batch &batch) const;
    Mki::Status Attend(Mki::Context &context, const Batch &batch, int64_t index) const;
    Mki::Status FinishLayer(Mki::Context &context, int64_t index, const Mki::Tensor &attended,
                            const Mki::Tensor &residual) const;
    Mki::Status Predict(Mki::Context &context, const Batch &batch) const;

    ModelConfig config_;
    Weights weights_;
    Arena arena_;
    std::vector<LayerCache> caches_;
    Mki::Tensor cos_, sin_;
    // Each has a row for every token or every output that a step can hold.
    Mki::Tensor embedded_, residual_, x_, qkv_, attended_, up_, activated_;
    Mki::Tensor outputResidual_, outputAttended_, logitShift_, ownLogits_, joinedLogits_, logits_;
};

} // namespace Llm
