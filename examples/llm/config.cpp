#include "examples/llm/config.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "examples/llm/gguf_config.h"
#include "examples/llm/quantisation_config.h"
#include "examples/llm/settings.h"
#include "op_desc/files.h"
#include "op_desc/json_cursor.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::Activation;
using AsdOps::OpParam::Norm;

constexpr int64_t kMaxExtent = ModelConfig::kMaxExtent;

// Llama 3 slows the pairs that rotate few times within its original context, and blends those in between.
Status ScaleAsLlama3(const JsonCursor &root, const JsonCursor &rope, std::vector<double> &frequencies)
{
    constexpr std::string_view kContext = "original_max_position_embeddings";
    MKI_ASSIGN_OR_RETURN(const double factor, rope.Number("factor", 1, 1e6));
    MKI_ASSIGN_OR_RETURN(const double low, rope.Number("low_freq_factor", 0, 1e6));
    MKI_ASSIGN_OR_RETURN(const double high, rope.Number("high_freq_factor", low + 1e-6, 1e7));
    MKI_ASSIGN_OR_RETURN(const double context,
                         (root.FindValue(kContext) ? root : rope).Number(kContext, 1, kMaxExtent));
    for (double &frequency : frequencies) {
        const double rotations = context * frequency / (2 * std::numbers::pi);
        frequency = std::lerp(frequency / factor, frequency, std::clamp((rotations - low) / (high - low), 0.0, 1.0));
    }
    return {};
}

// Published checkpoints have `rope_theta` and `rope_scaling`; transformers 5 writes both in `rope_parameters`.
Status ReadRope(const JsonCursor &root, ModelConfig &config)
{
    const std::optional<JsonCursor> rope =
        root.FindValue(IsSet(root, "rope_scaling") ? "rope_scaling" : "rope_parameters");
    MKI_ASSIGN_OR_RETURN(double theta, root.Number("rope_theta", 1, 1e18, 10000));
    MKI_ASSIGN_OR_RETURN(theta, rope.value_or(root).Number("rope_theta", 1, 1e18, theta));
    for (const JsonCursor &object : {root, rope.value_or(root)}) {
        MKI_RETURN_IF_ERROR(object.Number("partial_rotary_factor", 1, 1, 1).GetStatus());
    }
    config.SetRopeBase(theta);
    if (!rope) {
        return {};
    }
    if (rope->FindValue("full_attention")) {
        return Unsupported(*rope, "settings for each type of layer are not supported");
    }
    MKI_ASSIGN_OR_RETURN(const std::string type,
                         ReadChoice(*rope, rope->FindValue("rope_type") ? "rope_type" : "type", {"default", "llama3"}));
    return type == "llama3" ? ScaleAsLlama3(root, *rope, config.ropeFrequencies) : Status();
}

Status ReadLlamaFamily(const JsonCursor &root, std::string_view type, ModelConfig &config)
{
    MKI_ASSIGN_OR_RETURN(config.hidden, root.Integer("hidden_size", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.layers, root.Integer("num_hidden_layers", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.heads, root.Integer("num_attention_heads", 1, config.hidden));
    MKI_ASSIGN_OR_RETURN(config.keyHeads, root.Integer("num_key_value_heads", 1, config.heads, config.heads));
    const int64_t usualHeadSize = type == "qwen3" ? 128 : config.hidden / config.heads;
    MKI_ASSIGN_OR_RETURN(config.headSize, root.Integer("head_dim", 1, ModelConfig::kMaxHeadSize, usualHeadSize));
    MKI_ASSIGN_OR_RETURN(config.feedForward, root.Integer("intermediate_size", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.positions, root.Integer("max_position_embeddings", 1, kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.hasTiedHead, root.Flag("tie_word_embeddings", false));
    MKI_ASSIGN_OR_RETURN(const bool hasAttentionBias, root.Flag("attention_bias", false));
    MKI_ASSIGN_OR_RETURN(const bool hasMlpBias, root.Flag("mlp_bias", false));
    config.hasOutBias = type != "qwen2" && hasAttentionBias;
    config.hasQkvBias = type == "qwen2" || hasAttentionBias;
    config.hasFeedForwardBias = type == "llama" && hasMlpBias;
    config.hasQkNorm = type == "qwen3";
    config.norm = {Norm::RMS_NORM};
    MKI_ASSIGN_OR_RETURN(config.norm.epsilon, root.Number("rms_norm_eps", 0, 1, 1e-6));
    config.activation = {Activation::ACTIVATION_SWIGLU};
    MKI_RETURN_IF_ERROR(ReadChoice(root, "hidden_act", {"silu"}).GetStatus());
    MKI_RETURN_IF_ERROR(RequireFlag(root, "use_sliding_window", false));
    MKI_RETURN_IF_ERROR(RequireFlag(root, "rope_interleaved", false));
    MKI_RETURN_IF_ERROR(root.Locate(config.CheckHeads()));
    return ReadRope(root, config);
}

Status ReadGpt2(const JsonCursor &root, ModelConfig &config)
{
    config = {.isGpt2 = true, .hasQkvBias = true, .hasOutBias = true, .hasFeedForwardBias = true};
    // In transformers, the names that other architectures use win over GPT-2's own.
    const auto size = [&root](std::string_view usual, std::string_view own, int64_t max) {
        return root.Integer(root.FindValue(usual) ? usual : own, 1, max);
    };
    MKI_ASSIGN_OR_RETURN(config.hidden, size("hidden_size", "n_embd", kMaxExtent));
    MKI_ASSIGN_OR_RETURN(config.layers, size("num_hidden_layers", "n_layer", kMaxExtent));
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
    return {};
}

// What transformers reads from the config of any architecture.
Status RefuseOtherAttention(const JsonCursor &root, std::string_view type, int64_t positions)
{
    MKI_RETURN_IF_ERROR(RequireFlag(root, "is_causal", true));
    for (const std::string_view key : {"attention_chunk_size", "num_kv_shared_layers", "per_layer_config"}) {
        if (IsSet(root, key)) {
            return Unsupported(root, key, " is set, which is not supported");
        }
    }
    if (!type.starts_with("qwen")) { // Qwen's window counts only with use_sliding_window
        MKI_ASSIGN_OR_RETURN(const int64_t window, root.Integer("sliding_window", 1, INT64_MAX, positions));
        if (window < positions) {
            return Unsupported(root, "sliding_window is set, which is not supported");
        }
    }
    const std::optional<JsonCursor> layers = root.FindValue("layer_types");
    return !layers ? Status() : layers->ForEach([&](const JsonCursor &layer) {
        return ToString(layer.Get()) == R"("full_attention")"
                   ? Status()
                   : Unsupported(root, "layer_types needs \"full_attention\" for every layer");
    });
}

Result<JsonDocument> ReadJsonFile(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxJsonBytes));
    return JsonDocument::ParseTyped(text, path.string());
}

Status AddEndTokens(const JsonCursor &root, std::vector<int64_t> &tokens)
{
    MKI_ASSIGN_OR_RETURN(const Dims listed, root.Integers("eos_token_id", Dims()));
    std::ranges::copy_if(listed, std::back_inserter(tokens),
                         [&](int64_t token) { return std::ranges::count(tokens, token) == 0; });
    return {};
}

} // namespace

Status ModelConfig::CheckHeads() const
{
    if (heads % keyHeads != 0) {
        return InvalidArgument(heads, " heads cannot share ", keyHeads, " key heads evenly");
    }
    if (headSize % 2 != 0) {
        return InvalidArgument("heads have ", headSize, " elements, and rope needs an even number");
    }
    if (headSize > kMaxHeadSize) {
        return InvalidArgument("heads have ", headSize, " elements, above the limit of ", kMaxHeadSize);
    }
    return {};
}

void ModelConfig::SetRopeBase(double theta)
{
    for (int64_t element = 0; element < headSize; element += 2) {
        ropeFrequencies.push_back(std::pow(theta, -static_cast<double>(element) / static_cast<double>(headSize)));
    }
}

Result<ModelConfig> ReadConfig(const std::filesystem::path &model)
{
    if (std::error_code ignored;
        FileSize(model).Ok() || (HasExtension(model, ".gguf") && !std::filesystem::is_directory(model, ignored))) {
        return ReadGgufConfig(model);
    }
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, ReadJsonFile(model / "config.json"));
    const JsonCursor root(document);
    MKI_RETURN_IF_ERROR(root.Text("model_type").GetStatus()); // it has no default
    MKI_ASSIGN_OR_RETURN(const std::string type, ReadChoice(root, "model_type", {"llama", "qwen2", "qwen3", "gpt2"}));
    ModelConfig config;
    MKI_RETURN_IF_ERROR(type == "gpt2" ? ReadGpt2(root, config) : ReadLlamaFamily(root, type, config));
    MKI_ASSIGN_OR_RETURN(config.vocabulary, root.Integer("vocab_size", 1, kMaxExtent));
    MKI_RETURN_IF_ERROR(AddEndTokens(root, config.endTokens));
    MKI_RETURN_IF_ERROR(RefuseOtherAttention(root, type, config.positions));
    MKI_ASSIGN_OR_RETURN(config.quantiser, ReadQuantiser(root));
    MKI_ASSIGN_OR_RETURN(config.weightsFile, root.Text("transformers_weights", ""));
    if (const std::string &file = config.weightsFile;
        file.find_first_of(std::string_view("/\0", 2)) != std::string::npos ||
        !(file.empty() || file.ends_with(".safetensors") || file.ends_with(".safetensors.index.json"))) {
        return root.Refuse("transformers_weights needs a safetensors file or index in the same folder");
    }
    if (std::error_code ignored; std::filesystem::exists(model / "generation_config.json", ignored)) {
        MKI_ASSIGN_OR_RETURN(const JsonDocument generation, ReadJsonFile(model / "generation_config.json"));
        MKI_RETURN_IF_ERROR(AddEndTokens(JsonCursor(generation), config.endTokens));
    }
    return config;
}

} // namespace Llm
