#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "asdops/params/activation.h"
#include "asdops/params/moe_route.h"
#include "asdops/params/norm.h"
#include "asdops/params/rope.h"
#include "examples/llm/rope_table.h"
#include "examples/llm/tensor_names.h"

namespace Llm {

/// The tool that quantised a Hugging Face folder, which decides how its tensors are to be read.
enum class Quantiser : uint8_t { NONE, GPTQ, GPTQ_V2, AWQ, FP8, COMPRESSED_TENSORS, MXFP4 };

/// What a folder's config says of its quantised tensors.
struct Quantisation {
    Quantiser quantiser = Quantiser::NONE;
    std::vector<int64_t> groupSizes = {}; ///< Those that it names.
    bool needsZeros = false;              ///< None of its schemes is symmetric.
};

/// How a layer looks at earlier tokens. The first two have a KV cache, each in pages of its own.
enum Mixer : uint8_t { FULL_ATTENTION, WINDOW_ATTENTION, LINEAR_ATTENTION };
inline constexpr size_t kCacheKinds = 2;

struct LayerKind {
    Mixer mixer = FULL_ATTENTION;
    bool hasExperts = false;
};

/// The gated delta rule, with the convolution before it.
struct LinearAttentionShape {
    int64_t heads = 0;
    int64_t keyHeads = 0;
    int64_t keySize = 0;
    int64_t valueSize = 0;
    int64_t convWidth = 0;

    int64_t KeyWidth() const { return keyHeads * keySize; }
    int64_t ValueWidth() const { return heads * valueSize; }
    /// Those of q, k and v.
    int64_t Channels() const { return 2 * KeyWidth() + ValueWidth(); }
};

/// A model's shape, and what sets its architecture apart from the others.
struct ModelConfig {
    static constexpr int64_t kMaxExtent = int64_t{1} << 24;
    static constexpr int64_t kMaxHeadSize = 4096;

    int64_t vocabulary = 0;
    int64_t hidden = 0;
    int64_t heads = 0;
    int64_t keyHeads = 0;
    int64_t headSize = 0;
    int64_t feedForward = 0;
    int64_t positions = 0;
    std::vector<LayerKind> layers = {};
    int64_t window = 0;
    int64_t experts = 0;
    int64_t expertWidth = 0;
    LinearAttentionShape linear = {};

    TensorNames names = {};
    bool isGpt2 = false; ///< It has learned positions, and no gate.
    bool isGguf = false;
    Quantisation quantisation = {};
    bool hasTiedHead = false;
    bool hasQkvBias = false;
    bool hasOutBias = false;
    bool hasFeedForwardBias = false; ///< The router and the experts then have one too.
    bool hasQkNorm = false;
    bool hasSinks = false;
    bool hasOutputGate = false; ///< Each head of q is followed by a gate for its result.
    bool hasPostNorms = false;  ///< What a layer adds to the residual stream is normalised first.
    AsdOps::OpParam::Norm norm = {};
    AsdOps::OpParam::Activation activation = {AsdOps::OpParam::Activation::ACTIVATION_SWIGLU};
    AsdOps::OpParam::MoeRoute route = {};
    std::array<RopeTable, kCacheKinds> ropes = {};
    AsdOps::OpParam::Rope::Pairing ropePairing = AsdOps::OpParam::Rope::ROPE_HALVES;
    std::optional<float> attentionScale = {};
    float embeddingScale = 1;
    float residualScale = 1;
    float logitScale = 1;
    float logitCap = 0; ///< Above 0, a logit x becomes cap · tanh(x / cap).
    std::vector<int64_t> endTokens = {};
    std::string weightsFile = {}; ///< Empty for the usual names.

    int64_t QueryWidth() const { return heads * headSize; }
    int64_t KeyWidth() const { return keyHeads * headSize; }
    int64_t CountLayers(Mixer mixer) const;

    /// Refuses heads that cannot share their key heads evenly, or that rope cannot rotate.
    Mki::Status CheckHeads() const;
    /// Gives all but every `period`-th layer that mixer.
    void Alternate(Mixer mixer, int64_t period);
};

/// Reads a GGUF file's metadata or a folder's config.json, and refuses any setting that the engine would get wrong by
/// ignoring. A folder's end tokens include those of generation_config.json.
Mki::Result<ModelConfig> ReadConfig(const std::filesystem::path &model);

} // namespace Llm
