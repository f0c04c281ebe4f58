#include "examples/llm/model.h"

#include <algorithm>
#include <cmath>

#include "asdops/params/elewise.h"
#include "asdops/params/gather.h"
#include "asdops/params/kv_cache_write.h"
#include "asdops/params/linear.h"
#include "asdops/params/paged_attention.h"
#include "asdops/params/rope.h"
#include "asdops/params/sample.h"
#include "examples/llm/uploader.h"
#include "mki/host_memory.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Op = AsdOps::OpParam;

Status Linear(Context &context, const Tensor &x, const Affine &linear, const Tensor &y)
{
    return context.Run("Linear", Op::Linear{.outDtype = y.desc.dtype}, {x, linear.weight, linear.bias}, {y});
}

Status Project(Context &context, const Tensor &x, const Projection &projection, const Tensor &y)
{
    int64_t start = 0;
    for (const Affine &part : projection) {
        const int64_t width = part.weight.desc.dims[0];
        MKI_RETURN_IF_ERROR(Linear(context, x, part, y.Narrow(1, start, width)));
        start += width;
    }
    return {};
}

Status Gather(Context &context, const Tensor &table, const Tensor &rows, const Tensor &y)
{
    return context.Run("Gather", Op::Gather(), {table, rows}, {y});
}

} // namespace

Status Model::RunFrom(int64_t firstLayer, Context &context, const Batch &batch) const
{
    const Tensor attended = FirstRows(attended_, batch.size.tokens);
    const Tensor residual = FirstRows(residual_, batch.size.tokens);
    const int64_t last = config_.layers - 1;
    MKI_RETURN_IF_ERROR(Embed(context, batch));
    for (int64_t index = firstLayer; index < last; ++index) {
        MKI_RETURN_IF_ERROR(Attend(context, batch, index));
        MKI_RETURN_IF_ERROR(FinishLayer(context, index, attended, residual));
    }
    MKI_RETURN_IF_ERROR(Attend(context, batch, last));
    if (batch.size.outputs == 0) {
        return {};
    }
    // Every cache has been written, so the tokens whose logits nobody wants stop here.
    const Tensor outputTokens = FirstRows(batch.outputTokens.device, batch.size.outputs);
    const Tensor outputAttended = FirstRows(outputAttended_, batch.size.outputs);
    const Tensor outputResidual = FirstRows(outputResidual_, batch.size.outputs);
    MKI_RETURN_IF_ERROR(Gather(context, attended, outputTokens, outputAttended));
    MKI_RETURN_IF_ERROR(Gather(context, residual, outputTokens, outputResidual));
    MKI_RETURN_IF_ERROR(FinishLayer(context, last, outputAttended, outputResidual));
    return Predict(context, batch);
}

Status Model::Rehearse(Context &context, const Batch &batch) const
{
    return RunFrom(std::max<int64_t>(config_.layers - 2, 0), context, batch);
}

// Starts the residual stream, and leaves the first layer's input in x.
Status Model::Embed(Context &context, const Batch &batch) const
{
    const int64_t tokens = batch.size.tokens;
    const Tensor embedded = FirstRows(embedded_, tokens);
    const Tensor residual = FirstRows(residual_, tokens);
    const Tensor x = FirstRows(x_, tokens);
    if (weights_.embedding.data == nullptr) {
        for (int64_t token = 0; token < tokens; ++token) {
            auto *row = static_cast<std::byte *>(embedded.Narrow(0, token, 1).data);
            MKI_RETURN_IF_ERROR(weights_.embeddingRows.Read(weights_.checkpoint, batch.ids.host[token], row));
        }
    } else {
        MKI_RETURN_IF_ERROR(Gather(context, weights_.embedding, FirstRows(batch.ids.device, tokens), embedded));
    }
    MKI_RETURN_IF_ERROR(Convert(context, embedded, residual));
    if (config_.isGpt2) {
        MKI_RETURN_IF_ERROR(Gather(context, weights_.learnedPositions, FirstRows(batch.positions.device, tokens), x));
        MKI_RETURN_IF_ERROR(context.Run("Elewise", Op::Elewise{Op::Elewise::ELEWISE_ADD}, {residual, x}, {residual}));
    }
    const Affine &norm = weights_.layers[0].attentionNorm;
    return context.Run("Norm", config_.norm, {residual, norm.weight, norm.bias}, {x});
}

// From x to `attended_`, by way of the layer's cache.
Status Model::Attend(Context &context, const Batch &batch, int64_t index) const
{
    const LayerWeights &layer = weights_.layers[index];
    const auto &[keys, values] = caches_[index];
    const auto [tokens, sequences, outputs] = batch.size;
    const Tensor qkv = FirstRows(qkv_, tokens);
    const Tensor heads = SplitHeads(qkv, config_.headSize);
    const Tensor q = heads.Narrow(1, 0, config_.heads);
    const Tensor k = heads.Narrow(1, config_.heads, config_.keyHeads);
    const Tensor v = heads.Narrow(1, config_.heads + config_.keyHeads, config_.keyHeads);

    MKI_RETURN_IF_ERROR(Project(context, FirstRows(x_, tokens), layer.qkv, qkv));
    if (config_.hasQkNorm) {
        MKI_RETURN_IF_ERROR(context.Run("Norm", config_.norm, {q, layer.queryNorm.weight}, {q}));
        MKI_RETURN_IF_ERROR(context.Run("Norm", config_.norm, {k, layer.keyNorm.weight}, {k}));
    }
    if (!config_.isGpt2) {
        MKI_RETURN_IF_ERROR(context.Run("Rope", Op::Rope{.pairing = config_.ropePairing},
                                        {q, k, cos_, sin_, FirstRows(batch.positions.device, tokens)}, {q, k}));
    }
    MKI_RETURN_IF_ERROR(context.Run("KvCacheWrite", Op::KvCacheWrite(),
                                    {k, v, keys, values, FirstRows(batch.slots.device, tokens)}, {keys, values}));
    return context.Run("PagedAttention", Op::PagedAttention(),
                       {q, keys, values, FirstRows(batch.pageTable.device, sequences),
                        FirstRows(batch.queryStarts.device, sequences + 1),
                        FirstRows(batch.kvLengths.device, sequences)},
                       {SplitHeads(FirstRows(attended_, tokens), config_.headSize)});
}

// Adds the attention and then the feed-forward network to the residual stream, and leaves the next input in x.
Status Model::FinishLayer(Context &context, int64_t index, const Tensor &attended, const Tensor &residual) const
{
    const LayerWeights &layer = weights_.layers[index];
    const int64_t rows = residual.desc.dims[0];
    const Tensor x = FirstRows(x_, rows);
    const Tensor up = FirstRows(up_, rows);
    const Tensor activated = FirstRows(activated_, rows);
    const auto addAndNormalise = [&](const Tensor &input, const Projection &projection, const Affine &norm) {
        MKI_RETURN_IF_ERROR(Project(context, input, projection, x));
        MKI_RETURN_IF_ERROR(weights_.share.AddUp(context, x));
        return context.Run("Norm", config_.norm, {x, norm.weight, norm.bias, residual}, {x, residual});
    };
    MKI_RETURN_IF_ERROR(addAndNormalise(attended, layer.out, layer.feedForwardNorm));
    MKI_RETURN_IF_ERROR(Project(context, x, layer.up, up));
    MKI_RETURN_IF_ERROR(context.Run("Activation", config_.activation, {up}, {activated}));
    return addAndNormalise(activated, layer.down,
                           index + 1 < config_.layers ? weights_.layers[index + 1].attentionNorm : weights_.finalNorm);
}

Status Model::Predict(Context &context, const Batch &batch) const
{
    const auto rows = [&](const Tensor &tensor) { return FirstRows(tensor, batch.size.outputs); };
    const Tensor own = rows(ownLogits_);
    MKI_RETURN_IF_ERROR(Project(context, rows(x_), weights_.head, own));
    if (weights_.headCentre.weight.desc.IsPresent()) {
        const Tensor filled = own.Narrow(1, 0, WidthOf(weights_.head));
        MKI_RETURN_IF_ERROR(Linear(context, rows(x_), weights_.headCentre, rows(logitShift_)));
        MKI_RETURN_IF_ERROR(
            context.Run("Elewise", Op::Elewise{Op::Elewise::ELEWISE_ADD}, {filled, rows(logitShift_)}, {filled}));
    }
    MKI_RETURN_IF_ERROR(weights_.share.JoinColumns(context, own, rows(joinedLogits_)));
    Status sampled = context.Run("Sample", Op::Sample(),
                                 {rows(logits_), rows(batch.temperature.device), rows(batch.topK.device),
                                  rows(batch.topP.device), rows(batch.minP.device), rows(batch.rng.device)},
                                 {rows(batch.drawn.device)});
    // Another processor might round its way to another token, and the ranks would part.
    MKI_RETURN_IF_ERROR(weights_.share.CopyFromFirstRank(context, rows(batch.drawn.device)));
    return sampled;
}

Model::Model(ModelConfig config, Weights weights, const Device &device)
    : config_(weights.share.Narrowed(std::move(config))), weights_(std::move(weights)), arena_(device),
      caches_(config_.layers)
{
}

Result<Model> Model::Create(ModelConfig config, Weights weights, TensorDType dtype, const StepSize &capacity,
                            const CacheShape &cache, Stream &stream)
{
    Model model(std::move(config), std::move(weights), stream.GetDevice());
    MKI_RETURN_IF_ERROR(model.AllocateActivations(dtype, capacity).At("the activations"));
    // Within a page each head's keys lie together, since attention reads one head at a time.
    const TensorDesc pages =
        Desc(cache.dtype, {cache.pages, model.config_.keyHeads, cache.pageSize, model.config_.headSize});
    for (LayerCache &layer : model.caches_) {
        for (Tensor *half : {&layer.keys, &layer.values}) {
            const Result<Tensor> stored = model.arena_.Allocate(pages);
            MKI_RETURN_IF_ERROR(stored.GetStatus().At("the KV cache"));
            *half = stored->Transpose(1, 2);
        }
    }
    if (stream.GetDevice().IsCpu()) { // none of it has been touched, so each part was checked as if it were alone
        MKI_RETURN_IF_ERROR(
            CheckHostMemory(static_cast<double>(model.arena_.Bytes())).At("the activations and the KV cache"));
    }
    MKI_RETURN_IF_ERROR(model.FillRopeTables(cache.positions, stream));
    return model;
}

Status Model::AllocateActivations(TensorDType dtype, const StepSize &capacity)
{
    const LayerWeights &layer = weights_.layers[0];
    const Share &share = weights_.share;
    const std::pair<Tensor &, TensorDesc> activations[] = {
        {embedded_, Desc(weights_.embedding.desc.dtype, {capacity.tokens, config_.hidden})},
        {residual_, Desc(dtype, {capacity.tokens, config_.hidden})},
        {x_, Desc(dtype, {capacity.tokens, config_.hidden})},
        {qkv_, Desc(dtype, {capacity.tokens, WidthOf(layer.qkv)})},
        {attended_, Desc(dtype, {capacity.tokens, config_.QueryWidth()})},
        {up_, Desc(dtype, {capacity.tokens, WidthOf(layer.up)})},
        {activated_, Desc(dtype, {capacity.tokens, config_.feedForward})},
        {outputResidual_, Desc(dtype, {capacity.outputs, config_.hidden})},
        {outputAttended_, Desc(dtype, {capacity.outputs, config_.QueryWidth()})},
        {logitShift_, Desc(TENSOR_DTYPE_FLOAT, {capacity.outputs, 1})},
        {ownLogits_, Desc(TENSOR_DTYPE_FLOAT, {capacity.outputs, share.vocabularyPart})},
    };
    for (const auto &[tensor, desc] : activations) {
        MKI_ASSIGN_OR_RETURN(tensor, arena_.Allocate(desc));
    }
    joinedLogits_ = ownLogits_;
    if (share.ranks != 1) {
        const Dims dims = {capacity.outputs, share.ranks * share.vocabularyPart};
        MKI_ASSIGN_OR_RETURN(joinedLogits_, arena_.Allocate(Desc(TENSOR_DTYPE_FLOAT, dims)));
    }
    logits_ = joinedLogits_.Narrow(1, 0, config_.vocabulary);
    return {};
}

Status Model::FillRopeTables(int64_t positions, Stream &stream)
{
    const std::vector<double> &frequencies = config_.ropeFrequencies;
    for (Tensor *table : {&cos_, &sin_}) {
        MKI_ASSIGN_OR_RETURN(*table, arena_.Allocate(Desc(TENSOR_DTYPE_FLOAT, {positions, std::ssize(frequencies)})));
        std::vector<float> values;
        for (int64_t position = 0; position < positions; ++position) {
            for (const double frequency : frequencies) {
                const double angle = static_cast<double>(position) * frequency; // float32 loses late positions' digits
                values.push_back(static_cast<float>(table == &cos_ ? std::cos(angle) : std::sin(angle)));
            }
        }
        MKI_RETURN_IF_ERROR(CopyMemory(table->data, values.data(), table->dataSize, stream));
        MKI_RETURN_IF_ERROR(stream.Synchronize());
    }
    return {};
}

} // namespace Llm
