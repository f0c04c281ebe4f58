// Each architecture is a function that says how it differs from Llama. Its defaults are those of transformers.
#include "examples/llm/architectures.h"

#include <cmath>
#include <map>
#include <ranges>

#include "examples/llm/settings.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::Activation;
using AsdOps::OpParam::Norm;

constexpr int64_t kMaxExtent = ModelConfig::kMaxExtent;

struct Defaults {
    std::optional<int64_t> vocabulary = {};
    std::optional<int64_t> positions = {};
    std::optional<int64_t> heads = {};
    std::optional<int64_t> keyHeads = {}; ///< By default, the heads.
    std::optional<int64_t> headSize = {}; ///< By default, the heads share the hidden size.
    double epsilon = 1e-6;
    bool hasTiedHead = false;
    std::optional<bool> hasAttentionBias = false; ///< None if the architecture does not look at that key.
    RopeDefaults rope = {};
};

// Published checkpoints have `rope_theta` and `rope_scaling`; transformers 5 writes both in `rope_parameters`.
std::optional<JsonCursor> RopeSettings(const JsonCursor &root)
{
    return root.FindValue(IsSet(root, "rope_scaling") ? "rope_scaling" : "rope_parameters");
}

Status ReadSizes(const JsonCursor &root, const Defaults &defaults, ModelConfig &config)
{
    MKI_ASSIGN_OR_RETURN(config.vocabulary, root.Integer("vocab_size", 1, kMaxExtent, defaults.vocabulary));
    MKI_ASSIGN_OR_RETURN(config.hidden, root.Integer("hidden_size", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(const int64_t layers, root.Integer("num_hidden_layers", 1, kMaxExtent));
    config.layers.resize(layers);
    MKI_ASSIGN_OR_RETURN(config.heads, root.Integer("num_attention_heads", 1, config.hidden, defaults.heads));
    MKI_ASSIGN_OR_RETURN(config.keyHeads, root.Integer("num_key_value_heads", 1, config.heads,
                                                       defaults.keyHeads.value_or(config.heads)));
    MKI_ASSIGN_OR_RETURN(config.headSize, root.Integer("head_dim", 1, ModelConfig::kMaxHeadSize,
                                                       defaults.headSize.value_or(config.hidden / config.heads)));
    MKI_ASSIGN_OR_RETURN(config.feedForward, root.Integer("intermediate_size", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.positions, root.Integer("max_position_embeddings", 1, kMaxExtent, defaults.positions));
    MKI_ASSIGN_OR_RETURN(config.hasTiedHead, root.Flag("tie_word_embeddings", defaults.hasTiedHead));
    MKI_ASSIGN_OR_RETURN(config.norm.epsilon, root.Number("rms_norm_eps", 0, 1, defaults.epsilon));
    if (defaults.hasAttentionBias) {
        MKI_ASSIGN_OR_RETURN(config.hasQkvBias, root.Flag("attention_bias", defaults.hasAttentionBias));
        config.hasOutBias = config.hasQkvBias;
    }
    MKI_RETURN_IF_ERROR(RequireFlag(root, "rope_interleaved", false));
    return root.Locate(config.CheckHeads());
}

Status ReadLikeLlama(const JsonCursor &root, const Defaults &defaults, ModelConfig &config)
{
    MKI_RETURN_IF_ERROR(ReadSizes(root, defaults, config));
    MKI_RETURN_IF_ERROR(ReadChoice(root, "hidden_act", {"silu"}).GetStatus());
    MKI_ASSIGN_OR_RETURN(config.ropes[FULL_ATTENTION],
                         ReadRope(root, RopeSettings(root), config.headSize, defaults.rope));
    config.ropes[WINDOW_ATTENTION] = config.ropes[FULL_ATTENTION];
    return {};
}

// Obeys `layer_types` if it is there. Besides full attention, a layer may have that one other mixer.
Status ReadLayerTypes(const JsonCursor &root, Mixer other, ModelConfig &config)
{
    constexpr std::array<std::string_view, 3> kNames = {"full_attention", "sliding_attention", "linear_attention"};
    const std::optional<JsonCursor> types = root.FindValue("layer_types");
    size_t count = 0;
    MKI_RETURN_IF_ERROR(!types ? Status() : types->ForEach([&](const JsonCursor &entry) {
        MKI_ASSIGN_OR_RETURN(const std::string type, entry.ReadText());
        if (type != kNames[FULL_ATTENTION] && type != kNames[other]) {
            return Unsupported(root, "layer_types has \"", type, "\", which this model_type does not support");
        }
        config.layers[std::min(count++, config.layers.size() - 1)].mixer =
            type == kNames[other] ? other : FULL_ATTENTION;
        return Status();
    }));
    return !types || count == config.layers.size()
               ? Status()
               : root.Refuse("layer_types has ", count, " entries, needs num_hidden_layers, which is ",
                             config.layers.size());
}

// An architecture without windows would still get one from transformers' cache.
Status RefuseWindows(const JsonCursor &root, ModelConfig &config)
{
    MKI_ASSIGN_OR_RETURN(const int64_t window, root.Integer("sliding_window", 1, INT64_MAX, config.positions));
    return window < config.positions ? Unsupported(root, "sliding_window is set, which is not supported")
                                     : ReadLayerTypes(root, FULL_ATTENTION, config);
}

// Null is no window, which need not be the default.
Status ReadWindow(const JsonCursor &root, int64_t usual, ModelConfig &config)
{
    MKI_ASSIGN_OR_RETURN(config.window,
                         root.Integer("sliding_window", 1, INT64_MAX, root.Find("sliding_window") ? 0 : usual));
    config.window = config.window != 0 ? std::min(config.window, config.positions) : config.positions;
    return {};
}

Status ReadWindowOfAllLayers(const JsonCursor &root, int64_t usual, ModelConfig &config)
{
    MKI_RETURN_IF_ERROR(ReadWindow(root, usual, config));
    if (config.window == config.positions) {
        return ReadLayerTypes(root, FULL_ATTENTION, config);
    }
    config.Alternate(WINDOW_ATTENTION, INT64_MAX);
    return root.FindValue("layer_types")
               ? Unsupported(root, "layer_types is set beside sliding_window, which is not supported")
               : Status();
}

Status ReadExperts(const JsonCursor &root, int64_t usualChosen, ModelConfig &config)
{
    MKI_ASSIGN_OR_RETURN(
        config.experts,
        root.Integer(root.FindValue("num_local_experts") ? "num_local_experts" : "num_experts", 1, kMaxExtent));
    MKI_RETURN_IF_ERROR(root.Integer("num_experts", config.experts, config.experts, config.experts).GetStatus());
    MKI_ASSIGN_OR_RETURN(config.route.k, root.Integer("num_experts_per_tok", 1, config.experts, usualChosen));
    config.expertWidth = config.feedForward;
    for (LayerKind &layer : config.layers) {
        layer.hasExperts = true;
    }
    return {};
}

Status ReadLlama(const JsonCursor &root, ModelConfig &config)
{
    MKI_RETURN_IF_ERROR(ReadLikeLlama(root, {}, config));
    MKI_ASSIGN_OR_RETURN(config.hasFeedForwardBias, root.Flag("mlp_bias", false));
    MKI_RETURN_IF_ERROR(RequireFlag(root, "use_sliding_window", false));
    return RefuseWindows(root, config);
}

Status ReadDenseQwen(const JsonCursor &root, const Defaults &defaults, ModelConfig &config)
{
    MKI_RETURN_IF_ERROR(ReadLikeLlama(root, defaults, config));
    MKI_RETURN_IF_ERROR(RequireFlag(root, "use_sliding_window", false));
    return ReadLayerTypes(root, FULL_ATTENTION, config);
}

Status ReadQwen2(const JsonCursor &root, ModelConfig &config)
{
    config.hasQkvBias = true;
    return ReadDenseQwen(root, {.hasAttentionBias = std::nullopt}, config);
}

Status ReadQwen3(const JsonCursor &root, ModelConfig &config)
{
    config.hasQkNorm = true;
    return ReadDenseQwen(root, {.headSize = 128}, config);
}

Status ReadGpt2(const JsonCursor &root, ModelConfig &config)
{
    config = {.names = {.prefix = "transformer.",
                        .embedding = "wte",
                        .positions = "wpe",
                        .finalNorm = "ln_f",
                        .layers = "h",
                        .attentionNorm = "ln_1",
                        .qkv = "attn.c_attn",
                        .out = "attn.c_proj",
                        .feedForwardNorm = "ln_2",
                        .up = "mlp.c_fc",
                        .down = "mlp.c_proj"},
              .isGpt2 = true,
              .hasQkvBias = true,
              .hasOutBias = true,
              .hasFeedForwardBias = true};
    // In transformers, the names that other architectures use win over GPT-2's own.
    const auto size = [&root](std::string_view usual, std::string_view own, int64_t max) {
        return root.Integer(root.FindValue(usual) ? usual : own, 1, max);
    };
    MKI_ASSIGN_OR_RETURN(config.hidden, size("hidden_size", "n_embd", kMaxExtent));
    MKI_ASSIGN_OR_RETURN(const int64_t layers, size("num_hidden_layers", "n_layer", kMaxExtent));
    config.layers.resize(layers);
    MKI_ASSIGN_OR_RETURN(config.vocabulary, root.Integer("vocab_size", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.heads, size("num_attention_heads", "n_head", config.hidden));
    config.keyHeads = config.heads;
    config.headSize = config.hidden / config.heads;
    MKI_ASSIGN_OR_RETURN(config.feedForward, root.Integer("n_inner", 1, kMaxExtent, 4 * config.hidden));
    MKI_ASSIGN_OR_RETURN(config.positions, size("max_position_embeddings", "n_positions", kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.hasTiedHead, root.Flag("tie_word_embeddings", true));
    config.norm = {Norm::LAYER_NORM};
    MKI_ASSIGN_OR_RETURN(config.norm.epsilon, root.Number("layer_norm_epsilon", 0, 1, 1e-5));
    config.activation = {Activation::ACTIVATION_GELU_TANH};
    MKI_RETURN_IF_ERROR(ReadChoice(root, "activation_function", {"gelu_new", "gelu_pytorch_tanh"}).GetStatus());
    MKI_RETURN_IF_ERROR(RequireFlag(root, "scale_attn_weights", true));
    MKI_RETURN_IF_ERROR(RequireFlag(root, "scale_attn_by_inverse_layer_idx", false));
    if (config.hidden % config.heads != 0) {
        return root.Refuse(config.heads, " heads cannot share ", config.hidden, " elements evenly");
    }
    return RefuseWindows(root, config);
}

Status ReadMistral(const JsonCursor &root, ModelConfig &config)
{
    MKI_RETURN_IF_ERROR(ReadLikeLlama(root, {.hasAttentionBias = std::nullopt}, config));
    return ReadWindowOfAllLayers(root, 4096, config);
}

Status ReadMixtral(const JsonCursor &root, ModelConfig &config)
{
    config.names.experts = {"block_sparse_moe.gate", "block_sparse_moe.experts.{}.w1", "block_sparse_moe.experts.{}.w3",
                            "block_sparse_moe.experts.{}.w2"};
    MKI_RETURN_IF_ERROR(
        ReadLikeLlama(root, {.epsilon = 1e-5, .hasAttentionBias = std::nullopt, .rope = {1e6}}, config));
    MKI_RETURN_IF_ERROR(ReadExperts(root, 2, config));
    return ReadWindowOfAllLayers(root, 0, config);
}

Status ReadQwen3Moe(const JsonCursor &root, ModelConfig &config)
{
    config.hasQkNorm = true;
    MKI_RETURN_IF_ERROR(ReadDenseQwen(root, {}, config));
    MKI_RETURN_IF_ERROR(ReadExperts(root, 8, config));
    MKI_ASSIGN_OR_RETURN(config.expertWidth, root.Integer("moe_intermediate_size", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.route.renormalize, root.Flag("norm_topk_prob", false));
    MKI_ASSIGN_OR_RETURN(const int64_t step, root.Integer("decoder_sparse_step", 1, kMaxExtent, 1));
    MKI_ASSIGN_OR_RETURN(const Dims dense, root.Integers("mlp_only_layers", Dims()));
    for (int64_t index = 0; LayerKind &layer : config.layers) {
        layer.hasExperts = std::ranges::count(dense, index) == 0 && (index + 1) % step == 0;
        ++index;
    }
    return {};
}

Status ReadGraniteMoe(const JsonCursor &root, ModelConfig &config)
{
    config.names.experts = {"block_sparse_moe.router.layer", "", "block_sparse_moe.input_linear",
                            "block_sparse_moe.output_linear"};
    MKI_RETURN_IF_ERROR(ReadLikeLlama(root, {}, config));
    MKI_RETURN_IF_ERROR(ReadExperts(root, 2, config));
    MKI_ASSIGN_OR_RETURN(config.embeddingScale, root.Number("embedding_multiplier", 0, kMaxMultiplier, 1));
    MKI_ASSIGN_OR_RETURN(config.attentionScale, root.Number("attention_multiplier", 0, kMaxMultiplier, 1));
    MKI_ASSIGN_OR_RETURN(config.residualScale, root.Number("residual_multiplier", 0, kMaxMultiplier, 1));
    MKI_ASSIGN_OR_RETURN(const double divisor, root.Number("logits_scaling", 1 / kMaxMultiplier, kMaxMultiplier, 1));
    config.logitScale = static_cast<float>(1 / divisor);
    return RefuseWindows(root, config);
}

Status ReadGemma3(const JsonCursor &root, ModelConfig &config)
{
    config.names.feedForwardNorm = "pre_feedforward_layernorm";
    config.hasQkNorm = config.hasPostNorms = true;
    config.norm.weightOffset = 1;
    config.activation = {Activation::ACTIVATION_GEGLU};
    MKI_RETURN_IF_ERROR(ReadSizes(root, {262208, 131072, 8, 4, 256, 1e-6, true}, config));
    config.embeddingScale = std::sqrt(static_cast<float>(config.hidden));
    MKI_RETURN_IF_ERROR(ReadChoice(root, "hidden_activation", {"gelu_pytorch_tanh"}).GetStatus());
    MKI_RETURN_IF_ERROR(RequireFlag(root, "use_bidirectional_attention", false));
    MKI_ASSIGN_OR_RETURN(const double squaredScale, root.Number("query_pre_attn_scalar", 1, kMaxMultiplier, 256));
    config.attentionScale = static_cast<float>(1 / std::sqrt(squaredScale));
    MKI_ASSIGN_OR_RETURN(config.logitCap,
                         root.Number("final_logit_softcapping", 1 / kMaxMultiplier, kMaxMultiplier, 0));

    const std::optional<JsonCursor> ropes = root.FindValue("rope_parameters");
    if (ropes && IsSet(root, "rope_scaling")) {
        return Unsupported(root, "rope_scaling is set beside rope_parameters, which is not supported");
    }
    const std::optional<JsonCursor> full = ropes ? ropes->FindValue("full_attention") : RopeSettings(root);
    const std::optional<JsonCursor> window = ropes ? ropes->FindValue("sliding_attention") : std::nullopt;
    // transformers overlooks these two where each type of layer has settings of its own.
    MKI_RETURN_IF_ERROR(RefuseIfSet(root, "original_max_position_embeddings"));
    for (const std::optional<JsonCursor> &rope : {full, window}) {
        MKI_RETURN_IF_ERROR(RequireFlag(rope.value_or(root), "truncate", true));
    }
    MKI_ASSIGN_OR_RETURN(config.ropes[FULL_ATTENTION], ReadRope(root, full, config.headSize, {1e6}));
    MKI_ASSIGN_OR_RETURN(config.ropes[WINDOW_ATTENTION],
                         ReadRope(root, window, config.headSize, {1e4, "rope_local_base_freq"}));
    MKI_RETURN_IF_ERROR(ReadWindow(root, 4096, config));
    MKI_ASSIGN_OR_RETURN(const int64_t period, root.Integer("sliding_window_pattern", 1, kMaxExtent, 6));
    config.Alternate(WINDOW_ATTENTION, period);
    return ReadLayerTypes(root, WINDOW_ATTENTION, config);
}

Status ReadGptOss(const JsonCursor &root, ModelConfig &config)
{
    constexpr double kTheta = 150000;
    config.names.experts = {"mlp.router", "", "mlp.experts.gate_up_proj", "mlp.experts.down_proj", true};
    config.hasSinks = config.hasFeedForwardBias = true;
    config.activation = kActivationOfGptOss;
    MKI_RETURN_IF_ERROR(root.Number("swiglu_limit", 7, 7, 7).GetStatus()); // transformers obeys another only for MXFP4
    MKI_RETURN_IF_ERROR(
        ReadLikeLlama(root, {.headSize = 64, .epsilon = 1e-5, .hasAttentionBias = true, .rope = {kTheta}}, config));
    if (!RopeSettings(root)) {
        MKI_ASSIGN_OR_RETURN(const double theta, root.Number("rope_theta", 1, 1e18, kTheta));
        config.ropes.fill(
            RopeTable::OfYarn(theta, config.headSize, {.factor = 32, .context = 4096, .roundsOutwards = false}));
    }
    MKI_RETURN_IF_ERROR(ReadExperts(root, 4, config));
    MKI_RETURN_IF_ERROR(ReadWindow(root, 128, config));
    config.Alternate(WINDOW_ATTENTION, 2);
    return ReadLayerTypes(root, WINDOW_ATTENTION, config);
}

Status ReadQwen35(const JsonCursor &root, ModelConfig &config)
{
    config.hasQkNorm = config.hasOutputGate = true;
    config.norm.weightOffset = 1;
    MKI_RETURN_IF_ERROR(ReadLikeLlama(root, {.headSize = 256, .rope = {.rotatedShare = 0.25}}, config));
    LinearAttentionShape &linear = config.linear;
    MKI_ASSIGN_OR_RETURN(linear.heads, root.Integer("linear_num_value_heads", 1, kMaxExtent, 32));
    MKI_ASSIGN_OR_RETURN(linear.keyHeads, root.Integer("linear_num_key_heads", 1, linear.heads, 16));
    MKI_ASSIGN_OR_RETURN(linear.keySize, root.Integer("linear_key_head_dim", 1, ModelConfig::kMaxHeadSize, 128));
    MKI_ASSIGN_OR_RETURN(linear.valueSize, root.Integer("linear_value_head_dim", 1, ModelConfig::kMaxHeadSize, 128));
    MKI_ASSIGN_OR_RETURN(linear.convWidth, root.Integer("linear_conv_kernel_dim", 1, kMaxExtent, 4));
    if (linear.heads % linear.keyHeads != 0) {
        return root.Refuse(linear.heads, " heads of linear attention cannot share ", linear.keyHeads,
                           " key heads evenly");
    }
    MKI_ASSIGN_OR_RETURN(const int64_t period, root.Integer("full_attention_interval", 1, kMaxExtent, 4));
    config.Alternate(LINEAR_ATTENTION, period);
    return ReadLayerTypes(root, LINEAR_ATTENTION, config);
}

// What transformers reads from the config of any architecture.
Status RefuseOtherAttention(const JsonCursor &root)
{
    for (const std::string_view key : {"attention_chunk_size", "num_kv_shared_layers", "per_layer_config"}) {
        MKI_RETURN_IF_ERROR(RefuseIfSet(root, key));
    }
    return RequireFlag(root, "is_causal", true);
}

// Reads the language model of one that also sees images.
template <Status (*ReadText)(const JsonCursor &, ModelConfig &)>
Status ReadWrapped(const JsonCursor &root, ModelConfig &config)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor text, root.Require("text_config"));
    MKI_RETURN_IF_ERROR(ReadText(text, config));
    MKI_ASSIGN_OR_RETURN(config.hasTiedHead, root.Flag("tie_word_embeddings", config.hasTiedHead));
    return config.logitCap != 0 ? Unsupported(text, "final_logit_softcapping is set, which is not supported here")
                                : RefuseOtherAttention(text);
}

} // namespace

Result<ModelConfig> ReadArchitecture(const JsonCursor &root)
{
    static const std::map<std::string, Status (*)(const JsonCursor &, ModelConfig &)> kReaders = {
        {"llama", ReadLlama},
        {"qwen2", ReadQwen2},
        {"qwen3", ReadQwen3},
        {"gpt2", ReadGpt2},
        {"mistral", ReadMistral},
        {"mixtral", ReadMixtral},
        {"qwen3_moe", ReadQwen3Moe},
        {"granitemoe", ReadGraniteMoe},
        {"gpt_oss", ReadGptOss},
        {"gemma3_text", ReadGemma3},
        {"gemma3", ReadWrapped<ReadGemma3>},
        {"qwen3_5_text", ReadQwen35},
        {"qwen3_5", ReadWrapped<ReadQwen35>}};
    MKI_ASSIGN_OR_RETURN(const std::string type, root.Text("model_type"));
    if (!kReaders.contains(type)) {
        return Unsupported(root, "model_type is \"", type, "\", needs one of ",
                           ToString(JsonArrayOf(std::views::keys(kReaders))));
    }
    ModelConfig config;
    MKI_RETURN_IF_ERROR(kReaders.at(type)(root, config));
    MKI_RETURN_IF_ERROR(RefuseOtherAttention(root));
    return config;
}

} // namespace Llm
