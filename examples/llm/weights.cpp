#include "examples/llm/weights.h"

#include <algorithm>

#include "examples/llm/head_balance.h"
#include "examples/llm/quantised_reader.h"
#include "examples/llm/tensor_names.h"
#include "examples/llm/uploader.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::PackWeight;

constexpr int64_t kHeadPartRows = 8192;

/// A module of the checkpoint, such as `q_proj`, the width of its output, and the columns that this rank computes.
struct Part {
    std::string name;
    int64_t outputs = 0;
    Range own = {0, outputs};
};

class Loader {
public:
    Loader(const ModelConfig &config, const WeightOptions &options, const Target &target, Stream &stream,
           Weights &weights)
        : config_(config), names_(TensorNames::Of(config)), options_(options), weights_(weights),
          checkpoint_(weights.checkpoint),
          uploader_(weights.checkpoint, weights.arena, options.activations, target, stream)
    {
    }

    Status Load()
    {
        const auto has = [&](std::string_view module) { return checkpoint_.Has(StrCat(module, ".weight")); };
        const std::string prefix(has(names_.embedding) || has(names_.finalNorm) ? "" : names_.prefix);
        const std::string embedding = StrCat(prefix, names_.embedding);
        const std::string head(names_.head);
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
        for (int64_t index = 0; index < config_.layers; ++index) {
            MKI_RETURN_IF_ERROR(
                LoadLayer(StrCat(prefix, names_.layers, ".", index, "."), weights_.layers.emplace_back()));
        }
        MKI_RETURN_IF_ERROR(checkpoint_.CheckAllUsed());
        return checkpoint_.CheckUnchanged();
    }

private:
    Status LoadLayer(const std::string &prefix, LayerWeights &layer)
    {
        const ModelConfig &c = config_;
        const auto name = [&](std::string_view module) { return StrCat(prefix, module); };
        const Range queries = weights_.share.heads * c.headSize;
        const Range keys = weights_.share.keyHeads * c.headSize;
        const Range columns = weights_.share.feedForward;
        std::vector<Part> qkv = {{name(names_.q), c.QueryWidth(), queries},
                                 {name(names_.k), c.KeyWidth(), keys},
                                 {name(names_.v), c.KeyWidth(), keys}};
        std::vector<Part> up = {{name(names_.gate), c.feedForward, columns}, {name(names_.up), c.feedForward, columns}};
        if (c.isGpt2) {
            for (int64_t third = 0; third < 3; ++third) {
                qkv[third] = {name(names_.qkv), 3 * c.hidden, {third * c.hidden + queries.start, queries.count}};
            }
            up.erase(up.begin());
        }
        MKI_ASSIGN_OR_RETURN(layer.attentionNorm, LoadNorm(name(names_.attentionNorm), c.hidden));
        MKI_ASSIGN_OR_RETURN(layer.qkv, LoadLinear(qkv, c.hidden, c.hasQkvBias));
        if (c.hasQkNorm) {
            MKI_ASSIGN_OR_RETURN(layer.queryNorm, LoadNorm(name(names_.queryNorm), c.headSize));
            MKI_ASSIGN_OR_RETURN(layer.keyNorm, LoadNorm(name(names_.keyNorm), c.headSize));
        }
        MKI_ASSIGN_OR_RETURN(layer.out,
                             LoadLinear({{name(names_.out), c.hidden}}, c.QueryWidth(), c.hasOutBias, queries));
        MKI_ASSIGN_OR_RETURN(layer.feedForwardNorm, LoadNorm(name(names_.feedForwardNorm), c.hidden));
        MKI_ASSIGN_OR_RETURN(layer.up, LoadLinear(up, c.hidden, c.hasFeedForwardBias));
        MKI_ASSIGN_OR_RETURN(layer.down,
                             LoadLinear({{name(names_.down), c.hidden}}, c.feedForward, c.hasFeedForwardBias, columns));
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
            MKI_RETURN_IF_ERROR(ofNorm.desc.IsPresent() ? uploader_.Update(ofNorm, Elewise::ELEWISE_DIV, narrowScale)
                                                        : Status());
        }
        MKI_ASSIGN_OR_RETURN(Tensor row, uploader_.Upload(balance.centre, options_.activations));
        MKI_RETURN_IF_ERROR(uploader_.Update(row, Elewise::ELEWISE_MUL, narrowScale));
        row.desc.dims = {1, config_.hidden};
        MKI_ASSIGN_OR_RETURN(weights_.headCentre.weight, uploader_.Pack(name, row, {}));
        return {};
    }

    Result<Affine> LoadNorm(const std::string &name, int64_t width)
    {
        Affine norm;
        MKI_ASSIGN_OR_RETURN(norm.weight, LoadPlain(name + ".weight", {width}));
        if (config_.norm.normType == AsdOps::OpParam::Norm::LAYER_NORM) {
            MKI_ASSIGN_OR_RETURN(norm.bias, LoadPlain(name + ".bias", {width}));
        }
        return norm;
    }

    // Modules that read the same input become one matrix where their formats allow, so that one call does for all.
    // With `ownInputs` the result is a partial sum, to which only the first rank adds the bias.
    Result<Projection> LoadLinear(const std::vector<Part> &parts, int64_t inputs, bool hasBias,
                                  std::optional<Range> ownInputs = {})
    {
        const Range read = ownInputs.value_or(Range{0, inputs});
        const auto isQuantised = [&](const Part &part) { return IsQuantised(checkpoint_, config_, part.name); };
        Projection projection;
        for (auto begin = parts.begin(); begin != parts.end();) {
            const auto end = std::find_if(begin, parts.end(),
                                          [&](const Part &part) { return isQuantised(part) != isQuantised(*begin); });
            MKI_RETURN_IF_ERROR(isQuantised(*begin) ? AddQuantised({begin, end}, inputs, read, projection)
                                                    : AddFloats({begin, end}, inputs, read, projection));
            begin = end;
        }
        // Older GPTQ checkpoints give every module a bias.
        if (hasBias || (isQuantised(parts[0]) && !config_.isGguf && checkpoint_.Has(parts[0].name + ".bias"))) {
            MKI_RETURN_IF_ERROR(AddBiases(parts, read.start == 0, projection));
        }
        return projection;
    }

    Status AddFloats(std::span<const Part> parts, int64_t inputs, Range read, Projection &projection)
    {
        const bool isTransposed = config_.isGpt2 && !config_.isGguf;
        const size_t outputAxis = isTransposed ? 1 : 0;
        std::vector<Stored> matrices;
        for (const auto &[name, outputs, own] : parts) {
            const Dims dims = isTransposed ? Dims{inputs, outputs} : Dims{outputs, inputs};
            MKI_ASSIGN_OR_RETURN(const Stored matrix, checkpoint_.Get(name + ".weight", dims));
            matrices.push_back(
                matrix.Slices(outputAxis, own.start, own.count).Slices(1 - outputAxis, read.start, read.count));
        }
        MKI_ASSIGN_OR_RETURN(projection.emplace_back().weight,
                             uploader_.JoinAndPack(parts[0].name, matrices, isTransposed, options_.packing));
        return {};
    }

    Status AddQuantised(std::span<const Part> parts, int64_t inputs, Range read, Projection &projection)
    {
        std::vector<QuantisedMatrix> matrices;
        for (const auto &[name, outputs, own] : parts) {
            MKI_ASSIGN_OR_RETURN(const QuantisedMatrix whole,
                                 ReadQuantised(checkpoint_, config_, name, outputs, inputs));
            Result<QuantisedMatrix> cut = whole.Cut(own, read);
            MKI_RETURN_IF_ERROR(cut.GetStatus().At(name));
            matrices.push_back(std::move(*cut));
        }
        for (size_t begin = 0, end = 1; begin < parts.size(); ++end) {
            if (end == parts.size() || !matrices[end - 1].CanJoin(matrices[end])) {
                MKI_ASSIGN_OR_RETURN(
                    projection.emplace_back().weight,
                    uploader_.Import(parts[begin].name, std::span(matrices).subspan(begin, end - begin)));
                begin = end;
            }
        }
        return {};
    }

    Status AddBiases(const std::vector<Part> &parts, bool isAdded, Projection &projection)
    {
        std::vector<Stored> biases;
        for (const auto &[name, outputs, own] : parts) {
            MKI_ASSIGN_OR_RETURN(const Stored bias, checkpoint_.Get(name + ".bias", {outputs}));
            biases.push_back(bias.Slices(0, own.start, own.count));
        }
        if (!isAdded) {
            return {};
        }
        MKI_ASSIGN_OR_RETURN(const Tensor joined,
                             weights_.arena.Allocate(Desc(options_.activations, {WidthOf(projection)})));
        int64_t start = 0;
        for (Affine &linear : projection) {
            linear.bias = joined.Narrow(0, start, linear.weight.desc.dims[0]);
            start += linear.weight.desc.dims[0];
        }
        return uploader_.Join(biases, false, joined);
    }

    Result<Tensor> LoadPlain(const std::string &name, const Dims &dims)
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.Get(name, dims));
        MKI_ASSIGN_OR_RETURN(Tensor loaded, weights_.arena.Allocate(Desc(options_.activations, dims)));
        MKI_RETURN_IF_ERROR(uploader_.Join({stored}, false, loaded));
        return loaded;
    }

    const ModelConfig &config_;
    TensorNames names_;
    const WeightOptions &options_;
    Weights &weights_;
    Checkpoint &checkpoint_;
    Uploader uploader_;
};

} // namespace

size_t Weights::StepBytes() const
{
    const bool isHead = !head.empty() && head[0].weight.data == embedding.data;
    return arena.Bytes() - (isHead ? 0 : embedding.dataSize);
}

int64_t WidthOf(const Projection &projection)
{
    int64_t width = 0;
    for (const Affine &linear : projection) {
        width += linear.weight.desc.dims[0];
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
