#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "examples/llm/model.h"
#include "mki/host_memory.h"

namespace Llm {
namespace {

using namespace Mki;

template <class T>
Result<Tensor> UploadConstant(const std::vector<T> &values, const Dims &dims, Arena &arena, Stream &stream)
{
    MKI_ASSIGN_OR_RETURN(Tensor tensor, arena.Allocate(Desc(DtypeOf<T>(), dims)));
    MKI_RETURN_IF_ERROR(CopyMemory(tensor.data, values.data(), tensor.dataSize, stream));
    MKI_RETURN_IF_ERROR(stream.Synchronize());
    return tensor;
}

std::vector<float> TableOf(const RopeTable &rope, int64_t positions, bool isCosine)
{
    std::vector<float> values;
    for (int64_t position = 0; position < positions; ++position) {
        for (const double frequency : rope.frequencies) {
            const double angle = static_cast<double>(position) * frequency; // float32 loses late positions' digits
            values.push_back(static_cast<float>(rope.amplitude * (isCosine ? std::cos(angle) : std::sin(angle))));
        }
    }
    return values;
}

} // namespace

Model::Model(ModelConfig config, Weights weights, const Device &device)
    : config_(weights.share.Narrowed(std::move(config))), weights_(std::move(weights)), arena_(device)
{
}

Result<Model> Model::Create(ModelConfig config, Weights weights, ActivationDtypes dtypes, const StepSize &capacity,
                            const CacheShape &cache, Stream &stream)
{
    Model model(std::move(config), std::move(weights), stream.GetDevice());
    MKI_RETURN_IF_ERROR(model.AllocateActivations(dtypes, capacity).At("the activations"));
    MKI_RETURN_IF_ERROR(model.AllocateCaches(dtypes.inner, cache).At("the KV cache"));
    if (stream.GetDevice().IsCpu()) { // none of it has been touched, so each part was checked as if it were alone
        MKI_RETURN_IF_ERROR(
            CheckHostMemory(static_cast<double>(model.arena_.Bytes())).At("the activations and the KV cache"));
    }
    MKI_RETURN_IF_ERROR(model.UploadConstants(cache.positions, stream));
    model.FindRepeatedLayers();
    return model;
}

Status Model::AllocateActivations(ActivationDtypes dtypes, const StepSize &capacity)
{
    const auto [wide, dtype] = dtypes;
    const ModelConfig &c = config_;
    const Share &share = weights_.share;
    const int64_t tokens = capacity.tokens;
    const int64_t chosen = c.experts != 0 ? c.route.k : 0;
    const int64_t attended = std::max(c.QueryWidth(), c.linear.ValueWidth());
    int64_t qkv = 0;
    int64_t up = 0;
    for (const LayerWeights &layer : weights_.layers) {
        qkv = std::max(qkv, WidthOf(layer.qkv));
        up = layer.router.empty() ? WidthOf(layer.up) : up;
    }
    const std::pair<Tensor &, TensorDesc> activations[] = {
        {embedded_, Desc(weights_.embedding.desc.dtype, {tokens, c.hidden})},
        {residual_, Desc(wide, {tokens, c.hidden})},
        {x_, Desc(wide, {tokens, c.hidden})},
        {narrowX_, Desc(dtype, {dtype != wide ? tokens : 0, c.hidden})},
        {qkv_, Desc(dtype, {tokens, qkv})},
        {attended_, Desc(dtype, {tokens, attended})},
        {up_, Desc(dtype, {tokens, up})},
        {activated_, Desc(dtype, {tokens, std::min(up, c.feedForward)})},
        {convolved_, Desc(dtype, {tokens, c.linear.Channels()})},
        {gates_, Desc(TENSOR_DTYPE_FLOAT, {tokens, 2 * c.linear.heads})},
        {routerLogits_, Desc(TENSOR_DTYPE_FLOAT, {tokens, c.experts})},
        {routerCheck_, Desc(wide, {tokens, 1})},
        {expertWeights_, Desc(TENSOR_DTYPE_FLOAT, {tokens, chosen})},
        {experts_, Desc(TENSOR_DTYPE_INT64, {tokens, chosen})},
        {localExperts_, Desc(TENSOR_DTYPE_INT32, {tokens, chosen})},
        {expertUp_, Desc(dtype, {tokens, chosen, 2 * c.expertWidth})},
        {expertActivated_, Desc(dtype, {tokens, chosen, c.expertWidth})},
        {outputResidual_, Desc(wide, {capacity.outputs, c.hidden})},
        {outputAttended_, Desc(dtype, {capacity.outputs, attended})},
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

Status Model::AllocateCaches(TensorDType dtype, const CacheShape &cache)
{
    for (const LayerKind layer : config_.layers) {
        std::array<Tensor, 4> &parts = caches_.emplace_back();
        for (size_t i = 0; const TensorDesc &desc : cache.DescsOf(config_, layer.mixer, dtype)) {
            if (Tensor &part = parts[i++]; desc.IsPresent()) {
                MKI_ASSIGN_OR_RETURN(part, arena_.Allocate(desc));
                cacheBytes_ += part.dataSize;
                part = layer.mixer == LINEAR_ATTENTION ? part : part.Transpose(1, 2);
            }
        }
    }
    return {};
}

Status Model::UploadConstants(int64_t positions, Stream &stream)
{
    const ModelConfig &c = config_;
    for (const Mixer kind : {FULL_ATTENTION, WINDOW_ATTENTION}) {
        const RopeTable &rope = c.ropes[kind];
        const int64_t rows = c.CountLayers(kind) != 0 ? positions : 0;
        MKI_ASSIGN_OR_RETURN(cos_[kind], UploadConstant(TableOf(rope, rows, true), {rows, std::ssize(rope.frequencies)},
                                                        arena_, stream));
        MKI_ASSIGN_OR_RETURN(sin_[kind],
                             UploadConstant(TableOf(rope, rows, false), cos_[kind].desc.dims, arena_, stream));
    }
    const float cap = c.logitCap != 0 ? c.logitCap : 1;
    const std::pair<Tensor &, float> factors[] = {{embeddingScale_, c.embeddingScale},
                                                  {residualScale_, c.residualScale},
                                                  {logitScale_, c.logitScale / cap},
                                                  {logitCap_, cap}};
    for (const auto &[tensor, factor] : factors) {
        MKI_ASSIGN_OR_RETURN(tensor, factor != 1 ? UploadConstant(std::vector{factor}, {}, arena_, stream)
                                                 : Result<Tensor>(Tensor()));
    }
    const Range own = weights_.share.experts;
    std::vector<int32_t> numbers(c.experts + 1, -1);
    std::iota(numbers.begin() + own.start, numbers.begin() + own.start + own.count, 0);
    MKI_ASSIGN_OR_RETURN(ownExperts_, UploadConstant(numbers, {c.experts + 1}, arena_, stream));
    MKI_ASSIGN_OR_RETURN(zerosOfRouter_, UploadConstant(std::vector<float>(c.experts), {1, c.experts}, arena_, stream));
    return {};
}

// The last layer is never a repeat, since it has fewer rows.
void Model::FindRepeatedLayers()
{
    std::set<std::string> seen;
    for (size_t index = 0; index < config_.layers.size(); ++index) {
        const LayerWeights &layer = weights_.layers[index];
        std::string calls(1, static_cast<char>(config_.layers[index].mixer));
        for (const Projection *projection :
             {&layer.qkv, &layer.deltaRule.gates, &layer.out, &layer.router, &layer.up, &layer.down}) {
            for (const Affine &part : *projection) {
                calls += StrCat(part.weight.desc, part.bias.desc.IsPresent());
            }
            calls += ";";
        }
        isRepeat_.push_back(!seen.insert(calls).second && index + 1 < config_.layers.size());
    }
}

} // namespace Llm
