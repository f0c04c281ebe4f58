#include "examples/llm/model.h"
#include "asdops/params/causal_conv.h"
#include "asdops/params/grouped_linear.h"
#include "asdops/params/linear_attention.h"

#include "asdops/params/elewise.h"
#include "asdops/params/gather.h"
#include "asdops/params/kv_cache_write.h"
#include "asdops/params/linear.h"
#include "asdops/params/paged_attention.h"
#include "asdops/params/rope.h"
#include "asdops/params/sample.h"
#include "examples/llm/uploader.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Op = AsdOps::OpParam;

Status Linear(Context &context, const Tensor &x, const Affine &linear, const Tensor &y)
{
    return context.Run("Linear", Op::Linear{.outDtype = y.desc.dtype}, {x, linear.weight, linear.bias}, {y});
}

// With `experts`, the projection has a matrix for each expert.
Status Project(Context &context, const Tensor &x, const Projection &projection, const Tensor &y,
               const Tensor &experts = {}, const Tensor &scales = {})
{
    int64_t start = 0;
    for (const Affine &part : projection) {
        const int64_t width = part.weight.desc.dims.end()[-2];
        const Tensor own = y.Narrow(y.desc.Rank() - 1, start, width);
        MKI_RETURN_IF_ERROR(experts.desc.IsPresent()
                                ? context.Run("GroupedLinear", Op::GroupedLinear{.outDtype = y.desc.dtype},
                                              {x, part.weight, experts, part.bias, scales}, {own})
                                : Linear(context, x, part, own));
        start += width;
    }
    return {};
}

Status Gather(Context &context, const Tensor &table, const Tensor &rows, const Tensor &y)
{
    return context.Run("Gather", Op::Gather(), {table, rows}, {y});
}

Status Normalise(Context &context, const Tensor &x, const NormWeights &norm, const Tensor &y)
{
    return context.Run("Norm", norm.param, {x, norm.weight, norm.bias}, {y});
}

// These three work in place.
Status Update(Context &context, const Tensor &x, Op::Elewise::ElewiseType function, const Tensor &operand = {})
{
    return context.Run("Elewise", Op::Elewise{function}, {x, operand}, {x});
}

Status Scale(Context &context, const Tensor &x, const Tensor &factor)
{
    return factor.desc.IsPresent() ? Update(context, x, Op::Elewise::ELEWISE_MUL, factor) : Status();
}

Status Activate(Context &context, const Tensor &x, Op::Activation::ActivationType function)
{
    return context.Run("Activation", Op::Activation{function}, {x}, {x});
}

// The first rows and columns of a buffer.
Tensor Corner(const Tensor &buffer, int64_t rows, int64_t columns)
{
    return FirstRows(buffer, rows).Narrow(1, 0, columns);
}

// Every second element of the last axis, from that one on.
Tensor EveryOther(const Tensor &x, int64_t first)
{
    Tensor view = x.Narrow(x.desc.Rank() - 1, first, x.desc.dims.back() / 2);
    view.desc.strides = x.desc.Strides();
    view.desc.strides.back() = 2;
    view.dataSize = view.desc.ByteSize();
    return view;
}

} // namespace

bool Model::IsRoutersFault(const Status &status)
{
    return status.Code() == ErrorCode::INVALID_ARGUMENT &&
           status.Message().find("MoeRouteOperation: token") != std::string::npos;
}

Status Model::RunLayers(bool skipsRepeats, Context &context, const Batch &batch) const
{
    const auto [tokens, sequences, outputs] = batch.size;
    MKI_RETURN_IF_ERROR(Embed(context, batch));
    for (size_t index = 0; index < config_.layers.size(); ++index) {
        if (skipsRepeats && isRepeat_[index]) {
            continue;
        }
        const bool isLinear = config_.layers[index].mixer == LINEAR_ATTENTION;
        const int64_t width = isLinear ? config_.linear.ValueWidth() : config_.QueryWidth();
        MKI_RETURN_IF_ERROR(isLinear ? AttendLinearly(context, batch, index) : Attend(context, batch, index));
        Rows rows = {Corner(attended_, tokens, width), FirstRows(residual_, tokens),
                     batch.queryStarts.device.Narrow(0, sequences, 1)};
        if (index + 1 == config_.layers.size()) {
            // Every cache has been written, so the tokens whose logits nobody wants stop here.
            if (outputs == 0) {
                return {};
            }
            const Rows all =
                std::exchange(rows, {Corner(outputAttended_, outputs, width), FirstRows(outputResidual_, outputs)});
            MKI_RETURN_IF_ERROR(
                Gather(context, all.attended, FirstRows(batch.outputTokens.device, outputs), rows.attended));
            MKI_RETURN_IF_ERROR(
                Gather(context, all.residual, FirstRows(batch.outputTokens.device, outputs), rows.residual));
        }
        MKI_RETURN_IF_ERROR(FinishLayer(context, index, rows));
    }
    return Predict(context, batch);
}

// x, or a copy of it in the dtype that the products take.
Result<Tensor> Model::InputOfProducts(Context &context, int64_t rows) const
{
    if (narrowX_.desc.dtype == x_.desc.dtype) {
        return FirstRows(x_, rows);
    }
    MKI_RETURN_IF_ERROR(Convert(context, FirstRows(x_, rows), FirstRows(narrowX_, rows)));
    return FirstRows(narrowX_, rows);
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
    MKI_RETURN_IF_ERROR(Scale(context, residual, embeddingScale_));
    if (config_.isGpt2) {
        MKI_RETURN_IF_ERROR(Gather(context, weights_.learnedPositions, FirstRows(batch.positions.device, tokens), x));
        MKI_RETURN_IF_ERROR(Update(context, residual, Op::Elewise::ELEWISE_ADD, x));
    }
    return Normalise(context, residual, weights_.layers[0].attentionNorm, x);
}

// From x to `attended_`, by way of the layer's cache.
Status Model::Attend(Context &context, const Batch &batch, size_t index) const
{
    const ModelConfig &c = config_;
    const LayerWeights &layer = weights_.layers[index];
    const Mixer kind = c.layers[index].mixer;
    const auto &[keys, values, keyScales, valueScales] = caches_[index];
    const auto [tokens, sequences, outputs] = batch.size;
    const Tensor qkv = Corner(qkv_, tokens, WidthOf(layer.qkv));
    const int64_t ofQuery = c.hasOutputGate ? 2 * c.headSize : c.headSize;
    const Tensor queryAndGate = SplitHeads(qkv.Narrow(1, 0, c.heads * ofQuery), ofQuery);
    const Tensor q = queryAndGate.Narrow(2, 0, c.headSize);
    const Tensor k = SplitHeads(qkv.Narrow(1, c.heads * ofQuery, c.KeyWidth()), c.headSize);
    const Tensor v = SplitHeads(qkv.Narrow(1, c.heads * ofQuery + c.KeyWidth(), c.KeyWidth()), c.headSize);
    const Tensor y = SplitHeads(Corner(attended_, tokens, c.QueryWidth()), c.headSize);

    MKI_ASSIGN_OR_RETURN(const Tensor x, InputOfProducts(context, tokens));
    MKI_RETURN_IF_ERROR(Project(context, x, layer.qkv, qkv));
    if (c.hasQkNorm) {
        MKI_RETURN_IF_ERROR(Normalise(context, q, layer.queryNorm, q));
        MKI_RETURN_IF_ERROR(Normalise(context, k, layer.keyNorm, k));
    }
    if (!c.isGpt2) {
        MKI_RETURN_IF_ERROR(context.Run("Rope", Op::Rope{.pairing = c.ropePairing},
                                        {q, k, cos_[kind], sin_[kind], FirstRows(batch.positions.device, tokens)},
                                        {q, k}));
    }
    const Tensor written[] = {k, v, keys, values, FirstRows(batch.slots[kind].device, tokens), keyScales, valueScales};
    MKI_RETURN_IF_ERROR(context.Run("KvCacheWrite", Op::KvCacheWrite(), written,
                                    std::span(caches_[index]).first(keyScales.desc.IsPresent() ? 4 : 2)));
    MKI_RETURN_IF_ERROR(
        context.Run("PagedAttention",
                    Op::PagedAttention{.scale = c.attentionScale, .window = kind == WINDOW_ATTENTION ? c.window : 0},
                    {q,
                     keys,
                     values,
                     FirstRows(batch.pageTables[kind].device, sequences),
                     FirstRows(batch.queryStarts.device, sequences + 1),
                     FirstRows(batch.kvLengths.device, sequences),
                     layer.sinks,
                     {},
                     keyScales,
                     valueScales},
                    {y}));
    if (!c.hasOutputGate) {
        return {};
    }
    const Tensor gate = queryAndGate.Narrow(2, c.headSize, c.headSize);
    MKI_RETURN_IF_ERROR(Activate(context, gate, Op::Activation::ACTIVATION_SIGMOID));
    return Scale(context, y, gate);
}

// The same with the gated delta rule, by way of the layer's states.
Status Model::AttendLinearly(Context &context, const Batch &batch, size_t index) const
{
    const LinearAttentionShape &shape = config_.linear;
    const LayerWeights &layer = weights_.layers[index];
    const DeltaRuleWeights &rule = layer.deltaRule;
    const Tensor &convState = caches_[index][0];
    const Tensor &state = caches_[index][1];
    const auto [tokens, sequences, outputs] = batch.size;
    const Tensor starts = FirstRows(batch.queryStarts.device, sequences + 1);
    const Tensor read = FirstRows(batch.readStates.device, sequences);
    const Tensor written = FirstRows(batch.writtenStates.device, tokens);
    const Tensor projected = Corner(qkv_, tokens, WidthOf(layer.qkv));
    const Tensor convolved = FirstRows(convolved_, tokens);
    const Tensor beta = Corner(gates_, tokens, shape.heads);
    const Tensor decay = FirstRows(gates_, tokens).Narrow(1, shape.heads, shape.heads);
    const Tensor y = SplitHeads(Corner(attended_, tokens, shape.ValueWidth()), shape.valueSize);

    MKI_ASSIGN_OR_RETURN(const Tensor x, InputOfProducts(context, tokens));
    MKI_RETURN_IF_ERROR(Project(context, x, layer.qkv, projected));
    MKI_RETURN_IF_ERROR(Project(context, FirstRows(x_, tokens), rule.gates, FirstRows(gates_, tokens)));
    MKI_RETURN_IF_ERROR(Activate(context, beta, Op::Activation::ACTIVATION_SIGMOID));
    MKI_RETURN_IF_ERROR(Update(context, decay, Op::Elewise::ELEWISE_ADD, rule.stepBias));
    MKI_RETURN_IF_ERROR(Activate(context, decay, Op::Activation::ACTIVATION_SOFTPLUS));
    MKI_RETURN_IF_ERROR(Scale(context, decay, rule.decayRates));
    MKI_RETURN_IF_ERROR(
        context.Run("CausalConv", Op::CausalConv{.silu = true},
                    {projected.Narrow(1, 0, shape.Channels()), rule.convolution, {}, convState, starts, read, written},
                    {convolved, convState}));
    const Tensor q = SplitHeads(convolved.Narrow(1, 0, shape.KeyWidth()), shape.keySize);
    const Tensor k = SplitHeads(convolved.Narrow(1, shape.KeyWidth(), shape.KeyWidth()), shape.keySize);
    const Tensor v = SplitHeads(convolved.Narrow(1, 2 * shape.KeyWidth(), shape.ValueWidth()), shape.valueSize);
    MKI_RETURN_IF_ERROR(context.Run("LinearAttention", Op::LinearAttention{.normalizeQk = true},
                                    {q, k, v, decay, beta, state, starts, read, written}, {y, state}));
    const Tensor gate = SplitHeads(projected.Narrow(1, shape.Channels(), shape.ValueWidth()), shape.valueSize);
    return context.Run("Norm", rule.norm.param, {y, rule.norm.weight, {}, {}, gate}, {y});
}

// Adds the attention and then the feed-forward network to the residual stream, and leaves the next input in x.
Status Model::FinishLayer(Context &context, size_t index, const Rows &rows) const
{
    const LayerWeights &layer = weights_.layers[index];
    const Tensor x = FirstRows(x_, rows.residual.desc.dims[0]);
    const auto addAndNormalise = [&](const NormWeights &before, const NormWeights &after) {
        MKI_RETURN_IF_ERROR(weights_.share.AddUp(context, x));
        MKI_RETURN_IF_ERROR(config_.hasPostNorms ? Normalise(context, x, before, x) : Status());
        MKI_RETURN_IF_ERROR(Scale(context, x, residualScale_));
        return context.Run("Norm", after.param, {x, after.weight, after.bias, rows.residual}, {x, rows.residual});
    };
    MKI_RETURN_IF_ERROR(Project(context, rows.attended, layer.out, x));
    MKI_RETURN_IF_ERROR(addAndNormalise(layer.postAttentionNorm, layer.feedForwardNorm));
    MKI_RETURN_IF_ERROR(layer.router.empty() ? FeedForward(context, layer, x)
                                             : MixExperts(context, layer, x, rows.count));
    return addAndNormalise(layer.postFeedForwardNorm, index + 1 < weights_.layers.size()
                                                          ? weights_.layers[index + 1].attentionNorm
                                                          : weights_.finalNorm);
}

// This and the next replace x.
Status Model::FeedForward(Context &context, const LayerWeights &layer, const Tensor &x) const
{
    const Tensor up = FirstRows(up_, x.desc.dims[0]);
    const Tensor activated = FirstRows(activated_, x.desc.dims[0]);
    MKI_ASSIGN_OR_RETURN(const Tensor input, InputOfProducts(context, x.desc.dims[0]));
    MKI_RETURN_IF_ERROR(Project(context, input, layer.up, up));
    MKI_RETURN_IF_ERROR(context.Run("Activation", config_.activation, {up}, {activated}));
    return Project(context, activated, layer.down, x);
}

Status Model::MixExperts(Context &context, const LayerWeights &layer, const Tensor &x, const Tensor &count) const
{
    const auto rows = [&](const Tensor &tensor) { return FirstRows(tensor, x.desc.dims[0]); };
    const Tensor up = rows(expertUp_);
    Tensor experts = rows(experts_);
    MKI_RETURN_IF_ERROR(Project(context, x, layer.router, rows(routerLogits_)));
    const Status routed =
        context.Run("MoeRoute", config_.route, {rows(routerLogits_), {}, count}, {rows(expertWeights_), experts});
    MKI_RETURN_IF_ERROR(IsRoutersFault(routed) ? Status() : routed);
    if (weights_.share.ranks != 1) {
        MKI_RETURN_IF_ERROR(
            weights_.share.CopyFromFirstRank(context, experts)); // another processor might break a tie otherwise
        MKI_RETURN_IF_ERROR(
            context.Run("Gather", Op::Gather{.wrapNegative = true}, {ownExperts_, experts}, {rows(localExperts_)}));
        experts = rows(localExperts_);
    }
    MKI_ASSIGN_OR_RETURN(const Tensor input, InputOfProducts(context, x.desc.dims[0]));
    MKI_RETURN_IF_ERROR(Project(context, input, layer.up, up, experts));
    const bool areInterleaved = config_.names.experts.areInterleaved;
    MKI_RETURN_IF_ERROR(
        context.Run("Activation", config_.activation,
                    {areInterleaved ? EveryOther(up, 0) : up, areInterleaved ? EveryOther(up, 1) : Tensor()},
                    {rows(expertActivated_)}));
    MKI_RETURN_IF_ERROR(Project(context, rows(expertActivated_), layer.down, x, experts, rows(expertWeights_)));
    // A token that could not be routed got zeros. Its logits times zero are NaN, which must reach its result.
    MKI_RETURN_IF_ERROR(Linear(context, rows(routerLogits_), {zerosOfRouter_}, rows(routerCheck_)));
    return Update(context, x.Narrow(1, 0, 1), Op::Elewise::ELEWISE_ADD, rows(routerCheck_));
}

Status Model::Predict(Context &context, const Batch &batch) const
{
    const auto rows = [&](const Tensor &tensor) { return FirstRows(tensor, batch.size.outputs); };
    const Tensor own = rows(ownLogits_);
    const Tensor filled = own.Narrow(1, 0, WidthOf(weights_.head));
    MKI_RETURN_IF_ERROR(Project(context, rows(x_), weights_.head, own));
    if (weights_.headCentre.weight.desc.IsPresent()) {
        MKI_RETURN_IF_ERROR(Linear(context, rows(x_), weights_.headCentre, rows(logitShift_)));
        MKI_RETURN_IF_ERROR(Update(context, filled, Op::Elewise::ELEWISE_ADD, rows(logitShift_)));
    }
    MKI_RETURN_IF_ERROR(Scale(context, filled, logitScale_));
    if (config_.logitCap != 0) {
        MKI_RETURN_IF_ERROR(Update(context, filled, Op::Elewise::ELEWISE_TANH));
        MKI_RETURN_IF_ERROR(Scale(context, filled, logitCap_));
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

} // namespace Llm
