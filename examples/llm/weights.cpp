#include "examples/llm/weights.h"
#include "examples/llm/matrix_loader.h"

#include <algorithm>

#include "examples/llm/head_balance.h"
#include "examples/llm/quantised_reader.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::PackWeight;

constexpr int64_t kHeadPartRows = 8192;

class Loader {
public:
    Loader(const ModelConfig &config, const WeightOptions &options, const Target &target, Stream &stream,
           Weights &weights)
        : config_(config), names_(config.names), options_(options), weights_(weights), checkpoint_(weights.checkpoint),
          uploader_(weights.checkpoint, weights.arena, options.activations, target, stream),
          matrices_(config, options, weights, uploader_)
    {
    }

    Status Load()
    {
        const auto has = [&](std::string_view module) { return checkpoint_.Has(StrCat(module, ".weight")); };
        std::string prefix(names_.prefix);
        for (const char *other : {"", "model.language_model.", "language_model.model."}) {
            prefix = has(StrCat(other, names_.embedding)) || has(StrCat(other, names_.finalNorm)) ? other : prefix;
        }
        const std::string embedding = StrCat(prefix, names_.embedding);
        const std::string head = StrCat(prefix.starts_with("language_model.") ? "language_model." : "", names_.head);
        // A tied weight is stored under either name.
        const auto unlessTied = [&](const std::string &own, const std::string &other) {
            return config_.hasTiedHead && !has(own) && !IsQuantised(checkpoint_, config_, own) && has(other) ? other
                                                                                                             : own;
        };
        MKI_RETURN_IF_ERROR(LoadEmbedding(unlessTied(embedding, head)));
        MKI_ASSIGN_OR_RETURN(weights_.finalNorm, LoadNorm(StrCat(prefix, names_.finalNorm), config_.hidden));
        MKI_RETURN_IF_ERROR(LoadHead(unlessTied(head, embedding), unlessTied(head, embedding) == embedding));
        if (config_.isGpt2) {
            MKI_ASSIGN_OR_RETURN(weights_.learnedPositions, LoadPlain(StrCat(prefix, names_.positions, ".weight"),
                                                                      {config_.positions, config_.hidden}));
        }
        for (const LayerKind kind : config_.layers) {
            layerPrefix_ = StrCat(prefix, names_.layers, ".", weights_.layers.size(), ".");
            MKI_RETURN_IF_ERROR(LoadLayer(kind, weights_.layers.emplace_back()));
        }
        MKI_RETURN_IF_ERROR(checkpoint_.CheckAllUsed());
        return checkpoint_.CheckUnchanged();
    }

private:
    std::string InLayer(std::string_view module) const { return StrCat(layerPrefix_, module); }

    Result<Projection> LoadLinear(std::vector<Part> parts, int64_t inputs, bool hasBias,
                                  std::optional<Range> ownInputs = {})
    {
        return matrices_.Load({std::move(parts), inputs, hasBias, ownInputs, config_.isGpt2 && !config_.isGguf});
    }

    Status LoadLayer(LayerKind kind, LayerWeights &layer)
    {
        const int64_t hidden = config_.hidden;
        MKI_ASSIGN_OR_RETURN(layer.attentionNorm, LoadNorm(InLayer(names_.attentionNorm), hidden));
        MKI_RETURN_IF_ERROR(kind.mixer == LINEAR_ATTENTION ? LoadDeltaRule(layer) : LoadAttention(layer));
        MKI_ASSIGN_OR_RETURN(layer.feedForwardNorm, LoadNorm(InLayer(names_.feedForwardNorm), hidden));
        if (config_.hasPostNorms) {
            MKI_ASSIGN_OR_RETURN(layer.postAttentionNorm, LoadNorm(InLayer(names_.postAttentionNorm), hidden));
            MKI_ASSIGN_OR_RETURN(layer.postFeedForwardNorm, LoadNorm(InLayer(names_.postFeedForwardNorm), hidden));
        }
        return kind.hasExperts ? LoadExperts(layer) : LoadFeedForward(layer);
    }

    Status LoadAttention(LayerWeights &layer)
    {
        const ModelConfig &c = config_;
        const Range queries = weights_.share.heads * c.headSize;
        const Range keys = weights_.share.keyHeads * c.headSize;
        const int64_t withGate = c.hasOutputGate ? 2 : 1;
        std::vector<Part> qkv = {{InLayer(names_.q), withGate * c.QueryWidth(), queries * withGate},
                                 {InLayer(names_.k), c.KeyWidth(), keys},
                                 {InLayer(names_.v), c.KeyWidth(), keys}};
        for (int64_t third = 0; third < 3 && c.isGpt2; ++third) {
            qkv[third] = {InLayer(names_.qkv), 3 * c.hidden, {third * c.hidden + queries.start, queries.count}};
        }
        MKI_ASSIGN_OR_RETURN(layer.qkv, LoadLinear(qkv, c.hidden, c.hasQkvBias));
        if (c.hasQkNorm) {
            MKI_ASSIGN_OR_RETURN(layer.queryNorm, LoadNorm(InLayer(names_.queryNorm), c.headSize));
            MKI_ASSIGN_OR_RETURN(layer.keyNorm, LoadNorm(InLayer(names_.keyNorm), c.headSize));
        }
        if (c.hasSinks) {
            MKI_ASSIGN_OR_RETURN(layer.sinks, LoadOfHeads(InLayer(names_.sinks), c.heads, weights_.share.heads));
        }
        MKI_ASSIGN_OR_RETURN(layer.out,
                             LoadLinear({{InLayer(names_.out), c.hidden}}, c.QueryWidth(), c.hasOutBias, queries));
        return {};
    }

    Status LoadDeltaRule(LayerWeights &layer)
    {
        const LinearAttentionShape &shape = config_.linear;
        const auto name = [&](std::string_view module) { return InLayer(StrCat("linear_attn.", module)); };
        const Range heads = weights_.share.linearHeads;
        const Range keys = weights_.share.linearKeyHeads * shape.keySize;
        const Range values = heads * shape.valueSize;
        MKI_ASSIGN_OR_RETURN(Stored filters,
                             checkpoint_.Get(name("conv1d.weight"), {shape.Channels(), 1, shape.convWidth}));
        filters.desc.dims = {shape.Channels(), shape.convWidth};
        std::vector<Part> parts;
        std::vector<Stored> ownFilters;
        for (const Range channels :
             {keys, {shape.KeyWidth() + keys.start, keys.count}, {2 * shape.KeyWidth() + values.start, values.count}}) {
            parts.push_back({name("in_proj_qkv"), shape.Channels(), channels});
            ownFilters.push_back(filters.Slices(0, channels.start, channels.count));
        }
        parts.push_back({name("in_proj_z"), shape.ValueWidth(), values});
        MKI_ASSIGN_OR_RETURN(layer.qkv, LoadLinear(parts, config_.hidden, false));
        MKI_ASSIGN_OR_RETURN(layer.out,
                             LoadLinear({{name("out_proj"), config_.hidden}}, shape.ValueWidth(), false, values));

        DeltaRuleWeights &rule = layer.deltaRule;
        MKI_ASSIGN_OR_RETURN(
            rule.convolution,
            LoadJoined(ownFilters, Desc(TENSOR_DTYPE_FLOAT, {2 * keys.count + values.count, shape.convWidth})));
        MKI_ASSIGN_OR_RETURN(rule.gates, matrices_.Load({.parts = {{name("in_proj_b"), shape.heads, heads},
                                                                   {name("in_proj_a"), shape.heads, heads}},
                                                         .inputs = config_.hidden,
                                                         .keepsFloats = true}));
        MKI_ASSIGN_OR_RETURN(rule.stepBias, LoadOfHeads(name("dt_bias"), shape.heads, heads));
        MKI_ASSIGN_OR_RETURN(rule.decayRates, LoadOfHeads(name("A_log"), shape.heads, heads));
        MKI_RETURN_IF_ERROR(uploader_.Update(rule.decayRates, Elewise::ELEWISE_EXP));
        MKI_RETURN_IF_ERROR(uploader_.Update(rule.decayRates, Elewise::ELEWISE_NEG));
        MKI_ASSIGN_OR_RETURN(rule.norm, LoadNorm(name("norm"), shape.valueSize));
        rule.norm.param.weightOffset = 0;
        return {};
    }

    Status LoadFeedForward(LayerWeights &layer)
    {
        const ModelConfig &c = config_;
        const Range columns = weights_.share.feedForward;
        std::vector<Part> up = {{InLayer(names_.gate), c.feedForward, columns},
                                {InLayer(names_.up), c.feedForward, columns}};
        up.erase(up.begin(), up.begin() + (c.isGpt2 ? 1 : 0));
        MKI_ASSIGN_OR_RETURN(layer.up, LoadLinear(up, c.hidden, c.hasFeedForwardBias));
        MKI_ASSIGN_OR_RETURN(
            layer.down, LoadLinear({{InLayer(names_.down), c.hidden}}, c.feedForward, c.hasFeedForwardBias, columns));
        return {};
    }

    Status LoadExperts(LayerWeights &layer)
    {
        const ModelConfig &c = config_;
        const ExpertNames &names = names_.experts;
        const bool hasBias = c.hasFeedForwardBias;
        const std::vector<Part> up = names.gate.empty() ? std::vector<Part>{{InLayer(names.up), 2 * c.expertWidth}}
                                                        : std::vector<Part>{{InLayer(names.gate), c.expertWidth},
                                                                            {InLayer(names.up), c.expertWidth}};
        MKI_ASSIGN_OR_RETURN(layer.router, matrices_.Load({.parts = {{InLayer(names.router), c.experts}},
                                                           .inputs = c.hidden,
                                                           .hasBias = hasBias,
                                                           .keepsFloats = true}));
        MKI_ASSIGN_OR_RETURN(layer.up, matrices_.LoadExperts({up, c.hidden, hasBias, {}, names.areInterleaved}));
        MKI_ASSIGN_OR_RETURN(
            layer.down, matrices_.LoadExperts(
                            {{{InLayer(names.down), c.hidden}}, c.expertWidth, hasBias, {}, names.areInterleaved}));
        return {};
    }

    Status LoadEmbedding(const std::string &name)
    {
        if (IsQuantised(checkpoint_, config_, name)) {
            MKI_ASSIGN_OR_RETURN(const Projection table,
                                 LoadLinear({{name, config_.vocabulary}}, config_.hidden, false));
            weights_.embedding = table[0].weight;
            return {};
        }
        MKI_ASSIGN_OR_RETURN(const Stored table,
                             checkpoint_.Get(name + ".weight", {config_.vocabulary, config_.hidden}));
        if (weights_.arena.GetDevice().IsCpu()) {
            weights_.embedding.desc = table.desc;
            MKI_ASSIGN_OR_RETURN(weights_.embeddingRows, RowsInFile::Of(checkpoint_, table));
            return {};
        }
        MKI_ASSIGN_OR_RETURN(weights_.embedding, weights_.arena.Allocate(table.desc));
        return uploader_.ReadInto(table, weights_.embedding);
    }

    Status LoadHead(const std::string &module, bool isEmbedding)
    {
        const Range own = weights_.share.vocabulary;
        if (isEmbedding && weights_.embedding.desc.IsPacked() && own.count == config_.vocabulary) {
            weights_.head = {{weights_.embedding}};
            return {};
        }
        if (IsQuantised(checkpoint_, config_, module)) {
            MKI_ASSIGN_OR_RETURN(weights_.head, LoadLinear({{module, config_.vocabulary, own}}, config_.hidden, false));
            return {};
        }
        const std::string name = module + ".weight";
        MKI_ASSIGN_OR_RETURN(const Stored whole, checkpoint_.Get(name, {config_.vocabulary, config_.hidden}));
        const Stored head = whole.Slices(0, own.start, own.count);
        if (options_.packing.format != PackWeight::PACK_NATIVE && own.count != 0) {
            return LoadQuantisedHead(name, head);
        }
        for (int64_t done = 0; done < own.count; done += kHeadPartRows) {
            const Stored part = head.Slices(0, done, std::min(kHeadPartRows, own.count - done));
            MKI_ASSIGN_OR_RETURN(weights_.head.emplace_back().weight,
                                 uploader_.JoinAndPack(name, {part}, false, options_.packing));
        }
        return {};
    }

    // It has 8 bits in any case, since its errors go straight into the logits.
    Status LoadQuantisedHead(const std::string &name, const Stored &head)
    {
        constexpr int64_t kSampledRows = 512;
        MKI_RETURN_IF_ERROR(AddOffsetToWeight(weights_.finalNorm));
        const int64_t rows = head.desc.dims[0];
        const int64_t sampled = std::min(rows, kSampledRows);
        MKI_ASSIGN_OR_RETURN(const Tensor sample, uploader_.Read(head.Slices(0, 0, sampled, rows / sampled)));
        MKI_ASSIGN_OR_RETURN(const std::vector<float> sampleOnHost, uploader_.Download(sample));
        MKI_ASSIGN_OR_RETURN(const std::vector<float> gain, uploader_.Download(weights_.finalNorm.weight));
        const HeadBalance balance = BalanceHead(sampleOnHost, gain);
        MKI_ASSIGN_OR_RETURN(const Tensor centre, uploader_.Upload(balance.centre, TENSOR_DTYPE_FLOAT));
        MKI_ASSIGN_OR_RETURN(const Tensor scale, uploader_.Upload(balance.scale, TENSOR_DTYPE_FLOAT));
        for (int64_t done = 0; done < rows; done += kHeadPartRows) {
            const Stored part = head.Slices(0, done, std::min(kHeadPartRows, rows - done));
            MKI_ASSIGN_OR_RETURN(const Tensor joined, uploader_.ReadAsFloat32(part));
            MKI_RETURN_IF_ERROR(uploader_.Update(joined, Elewise::ELEWISE_SUB, centre));
            MKI_RETURN_IF_ERROR(uploader_.Update(joined, Elewise::ELEWISE_MUL, scale));
            MKI_ASSIGN_OR_RETURN(weights_.head.emplace_back().weight,
                                 uploader_.Pack(name, joined, {PackWeight::PACK_INT8, options_.packing.groupSize}));
        }
        MKI_ASSIGN_OR_RETURN(const Tensor narrowScale, uploader_.Upload(balance.scale, options_.activations));
        for (const Tensor &ofNorm : {weights_.finalNorm.weight, weights_.finalNorm.bias}) {
            const Tensor &divisor = ofNorm.desc.dtype == TENSOR_DTYPE_FLOAT ? scale : narrowScale;
            MKI_RETURN_IF_ERROR(ofNorm.desc.IsPresent() ? uploader_.Update(ofNorm, Elewise::ELEWISE_DIV, divisor)
                                                        : Status());
        }
        MKI_ASSIGN_OR_RETURN(Tensor row, uploader_.Upload(balance.centre, options_.activations));
        MKI_RETURN_IF_ERROR(uploader_.Update(row, Elewise::ELEWISE_MUL, narrowScale));
        row.desc.dims = {1, config_.hidden};
        MKI_ASSIGN_OR_RETURN(weights_.headCentre.weight, uploader_.Pack(name, row, {}));
        return {};
    }

    // The sum is float32, since 16 bits would lose the digits that the offset is there to keep.
    Status AddOffsetToWeight(NormWeights &norm)
    {
        if (const float offset = std::exchange(norm.param.weightOffset, 0); offset != 0) {
            MKI_ASSIGN_OR_RETURN(std::vector<float> gains, uploader_.Download(norm.weight));
            std::ranges::for_each(gains, [offset](float &gain) { gain += offset; });
            MKI_ASSIGN_OR_RETURN(norm.weight, uploader_.Upload(gains, TENSOR_DTYPE_FLOAT));
        }
        return {};
    }

    Result<NormWeights> LoadNorm(const std::string &name, int64_t width)
    {
        NormWeights norm = {{}, config_.norm};
        MKI_ASSIGN_OR_RETURN(norm.weight, LoadPlain(name + ".weight", {width}));
        if (config_.norm.normType == AsdOps::OpParam::Norm::LAYER_NORM) {
            MKI_ASSIGN_OR_RETURN(norm.bias, LoadPlain(name + ".bias", {width}));
        }
        return norm;
    }

    Result<Tensor> LoadJoined(const std::vector<Stored> &parts, const TensorDesc &desc)
    {
        MKI_ASSIGN_OR_RETURN(Tensor loaded, weights_.arena.Allocate(desc));
        MKI_RETURN_IF_ERROR(uploader_.Join(parts, false, loaded));
        return loaded;
    }

    Result<Tensor> LoadPlain(const std::string &name, const Dims &dims)
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.Get(name, dims));
        return LoadJoined({stored}, Desc(options_.activations, dims));
    }

    // A float32 number for each of this rank's heads.
    Result<Tensor> LoadOfHeads(const std::string &name, int64_t heads, Range own)
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.Get(name, {heads}));
        return LoadJoined({stored.Slices(0, own.start, own.count)}, Desc(TENSOR_DTYPE_FLOAT, {own.count}));
    }

    const ModelConfig &config_;
    const TensorNames &names_;
    const WeightOptions &options_;
    Weights &weights_;
    Checkpoint &checkpoint_;
    Uploader uploader_;
    MatrixLoader matrices_;
    std::string layerPrefix_;
};

} // namespace

bool Weights::HasBf16Layers() const
{
    const auto isBf16 = [](const Affine &part) {
        return part.weight.desc.dtype == TENSOR_DTYPE_BF16 && !part.weight.desc.IsQuantised();
    };
    return std::ranges::all_of(layers, [&](const LayerWeights &layer) {
        return std::ranges::all_of(
            std::array{&layer.qkv, &layer.out, &layer.up, &layer.down},
            [&](const Projection *projection) { return std::ranges::all_of(*projection, isBf16); });
    });
}

size_t Weights::StepBytes(const ModelConfig &config) const
{
    const bool isHead = !head.empty() && head[0].weight.data == embedding.data;
    size_t passedOver = 0;
    for (const LayerWeights &layer : layers) {
        for (const Projection *projection : {&layer.up, &layer.down}) {
            for (const Affine &part : layer.router.empty() ? Projection() : *projection) {
                passedOver += part.weight.dataSize / config.experts * (config.experts - config.route.k);
            }
        }
    }
    return arena.Bytes() - passedOver - (isHead ? 0 : embedding.dataSize);
}

int64_t WidthOf(const Projection &projection)
{
    int64_t width = 0;
    for (const Affine &linear : projection) {
        width += linear.weight.desc.dims.end()[-2];
    }
    return width;
}

Result<Weights> LoadWeights(Checkpoint checkpoint, const ModelConfig &config, const WeightOptions &options,
                            const Target &target, Stream &stream)
{
    MKI_ASSIGN_OR_RETURN(const Share share, Share::Of(config, options.rank, options.ranks));
    Weights weights = {.checkpoint = std::move(checkpoint), .arena = Arena(target.device), .share = share};
    MKI_RETURN_IF_ERROR(Loader(config, options, target, stream, weights).Load());
    MKI_RETURN_IF_ERROR(stream.Synchronize());
    return weights;
}

} // namespace Llm
