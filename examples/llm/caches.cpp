#include "examples/llm/caches.h"

#include <algorithm>

namespace Llm {

using namespace Mki;

void CacheShape::ShareOut(const ModelConfig &config, int64_t tokens, int64_t tokensOfStep, bool keepsPrefixes)
{
    const int64_t ofWindow = PagesFor(config.window + tokensOfStep - 2) + 1; // it may start anywhere in a page
    for (const Mixer kind : {FULL_ATTENTION, WINDOW_ATTENTION}) {
        const int64_t needed = kind == FULL_ATTENTION ? PagesFor(positions) : std::min(PagesFor(positions), ofWindow);
        maxPagesOfRequest[kind] = config.CountLayers(kind) != 0 ? needed : 0;
        // Pages beyond those of the running requests are of use only for the prefixes of finished ones.
        const bool usesAll = keepsPrefixes && maxPagesOfRequest[kind] == PagesFor(positions);
        pages[kind] = std::min(PagesFor(tokens), usesAll ? INT64_MAX : requests * maxPagesOfRequest[kind]);
    }
}

std::array<TensorDesc, 4> CacheShape::DescsOf(const ModelConfig &config, Mixer mixer, TensorDType activations) const
{
    if (const LinearAttentionShape &linear = config.linear; mixer == LINEAR_ATTENTION) {
        const int64_t slots = requests * statesOfRequest;
        return {Desc(activations, {slots, linear.convWidth - 1, linear.Channels()}),
                Desc(TENSOR_DTYPE_FLOAT, {slots, linear.heads, linear.keySize, linear.valueSize})};
    }
    // Within a page each head's keys lie together, since attention reads one head at a time.
    const TensorDesc half = Desc(dtype, {pages[mixer], config.keyHeads, pageSize, config.headSize});
    const TensorDesc scales =
        dtype == TENSOR_DTYPE_INT8 ? Desc(TENSOR_DTYPE_FLOAT, {pages[mixer], config.keyHeads, pageSize}) : TensorDesc();
    return {half, half, scales, scales};
}

} // namespace Llm
