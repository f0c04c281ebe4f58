// These are lower bounds, so that nothing is refused that would fit.
#include "examples/llm/memory_check.h"

#include <algorithm>
#include <numeric>

#include "asdops/registry.h"
#include "mki/host_memory.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::PackWeight;

double BytesOfAWeight(TensorDType stored, const WeightOptions &options)
{
    if (options.packing.format != PackWeight::PACK_NATIVE) {
        constexpr int64_t kSide = 1 << 14;
        LaunchParam packing;
        packing.SetParam(options.packing);
        packing.AddInTensor({{TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_ND, {kSide, kSide}}});
        if (AutoGen::GetOpByName("PackWeight")->InferShape(packing).Ok()) { // loading reports a bad group size
            return static_cast<double>(packing.GetOutDesc(0).ByteSize()) / (kSide * kSide);
        }
    }
    return static_cast<double>(std::min(ElementSize(stored), ElementSize(options.activations)));
}

double WeightBytes(const std::map<std::string, TensorDesc> &stored, const WeightOptions &options)
{
    double bytes = 0;
    for (const auto &[name, desc] : stored) {
        // Embeddings of floats stay in their file, and are packed only to serve as the head.
        const bool isEmbedding =
            name.ends_with("embed_tokens.weight") || name.ends_with("wte.weight") || name == "token_embd.weight";
        if (!kFloatDtypes.Contains(desc.dtype)) {
            bytes += static_cast<double>(desc.ByteSize());
        } else if (desc.Rank() >= 2 &&
                   !(isEmbedding && (stored.contains("lm_head.weight") || stored.contains("output.weight")))) {
            bytes += static_cast<double>(desc.Numel()) * BytesOfAWeight(desc.dtype, options);
        }
    }
    return bytes / static_cast<double>(options.ranks);
}

} // namespace

Status CheckModelFits(const ModelConfig &config, const EngineOptions &options, const Checkpoint &checkpoint,
                      const CacheShape &cache)
{
    if (!options.target.IsCpu()) {
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const Share share, Share::Of(config, options.weights.rank, options.weights.ranks));
    const std::map<std::string, TensorDesc> stored = checkpoint.Descs();
    const double weights = WeightBytes(stored, options.weights);
    MKI_RETURN_IF_ERROR(CheckHostMemory(weights).At("the weights"));
    // A config that claims more layers than the files hold is for the loader to refuse.
    const ModelConfig own = share.Narrowed(config);
    double caches = 0;
    for (const LayerKind layer : std::span(own.layers).first(std::min(own.layers.size(), stored.size()))) {
        for (const TensorDesc &desc : cache.DescsOf(own, layer.mixer, options.weights.activations)) {
            caches += !desc.IsPresent()
                          ? 0
                          : std::reduce(desc.dims.begin(), desc.dims.end(),
                                        static_cast<double>(ElementSize(desc.dtype)), std::multiplies<double>());
        }
    }
    return CheckHostMemory(weights + caches)
        .At(StrCat("the weights and a KV cache of ", std::ranges::max(cache.pages) * cache.pageSize, " tokens"));
}

} // namespace Llm
