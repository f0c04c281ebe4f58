#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "examples/llm/batch.h"
#include "examples/llm/caches.h"
#include "examples/llm/weights.h"

namespace Llm {

struct ActivationDtypes {
    Mki::TensorDType residual; ///< Also of what the norms give, and of what is added to the stream.
    Mki::TensorDType inner;    ///< Of all that a layer's products take.
};

/// A model's arithmetic, in model.cpp, with its caches and activations, which model_memory.cpp allocates.
class Model {
public:
    static Mki::Result<Model> Create(ModelConfig config, Weights weights, ActivationDtypes dtypes,
                                     const StepSize &capacity, const CacheShape &cache, Mki::Stream &stream);

    /// Launches one step, from token ids to `batch.drawn`.
    Mki::Status Run(Mki::Context &context, const Batch &batch) const { return RunLayers(false, context, batch); }
    /// Makes every distinct call of that step, but skips the layers that are planned like an earlier one.
    Mki::Status Rehearse(Mki::Context &context, const Batch &batch) const { return RunLayers(true, context, batch); }
    /// Whether a router has met NaN. That spoils the token's logits, and so fails only its own request.
    static bool IsRoutersFault(const Mki::Status &status);

    /// With only this rank's heads and feed-forward columns.
    const ModelConfig &GetConfig() const { return config_; }
    const Weights &GetWeights() const { return weights_; }
    /// float32 [outputs, vocabulary], on the device.
    const Mki::Tensor &GetLogits() const { return logits_; }
    size_t CacheBytes() const { return cacheBytes_; }

private:
    /// What the second half of a layer works on: every token, or in the last layer those whose logits are wanted.
    struct Rows {
        Mki::Tensor attended;
        Mki::Tensor residual;
        Mki::Tensor count = {}; ///< How many are no padding, if that is known.
    };

    Model(ModelConfig config, Weights weights, const Mki::Device &device);
    Mki::Status AllocateActivations(ActivationDtypes dtypes, const StepSize &capacity);
    Mki::Status AllocateCaches(Mki::TensorDType dtype, const CacheShape &cache);
    Mki::Status UploadConstants(int64_t positions, Mki::Stream &stream);
    void FindRepeatedLayers();

    Mki::Status RunLayers(bool skipsRepeats, Mki::Context &context, const Batch &batch) const;
    Mki::Result<Mki::Tensor> InputOfProducts(Mki::Context &context, int64_t rows) const;
    Mki::Status Embed(Mki::Context &context, const Batch &batch) const;
    Mki::Status Attend(Mki::Context &context, const Batch &batch, size_t index) const;
    Mki::Status AttendLinearly(Mki::Context &context, const Batch &batch, size_t index) const;
    Mki::Status FinishLayer(Mki::Context &context, size_t index, const Rows &rows) const;
    Mki::Status FeedForward(Mki::Context &context, const LayerWeights &layer, const Mki::Tensor &x) const;
    Mki::Status MixExperts(Mki::Context &context, const LayerWeights &layer, const Mki::Tensor &x,
                           const Mki::Tensor &count) const;
    Mki::Status Predict(Mki::Context &context, const Batch &batch) const;

    ModelConfig config_;
    Weights weights_;
    Arena arena_;
    std::vector<std::array<Mki::Tensor, 4>> caches_;
    size_t cacheBytes_ = 0;
    std::vector<bool> isRepeat_;

    // Constants. A factor of 1 is absent.
    std::array<Mki::Tensor, kCacheKinds> cos_, sin_;
    Mki::Tensor embeddingScale_, residualScale_, logitScale_, logitCap_;
    Mki::Tensor zerosOfRouter_;
    Mki::Tensor ownExperts_; ///< Each expert's number on this rank or −1, and then a −1 for none.

    // Each has a row for every token or every output that a step can hold.
    Mki::Tensor embedded_, residual_, x_, narrowX_, qkv_, attended_, up_, activated_;
    Mki::Tensor convolved_, gates_;
    Mki::Tensor routerLogits_, routerCheck_, expertWeights_, experts_, localExperts_, expertUp_, expertActivated_;
    Mki::Tensor outputResidual_, outputAttended_, logitShift_, ownLogits_, joinedLogits_, logits_;
};

} // namespace Llm
