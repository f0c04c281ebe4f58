#include "examples/llm/config.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "examples/llm/json_fields.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::Activation;
using AsdOps::OpParam::Norm;

constexpr int64_t kMaxExtent = ModelConfig::kMaxExtent;
constexpr int64_t kMaxHeadSize = 4096;

// As Python reads it.
bool IsSet(const Json *value)
{
    constexpr auto kUnset = std::to_array<std::string_view>({"{}", "[]", "false", "0"});
    return value != nullptr && std::ranges::count(kUnset, ToString(*value)) == 0;
}

void RequireFlag(JsonFields &fields, std::string_view key, bool supported)
{
    if (fields.Flag(key, supported) != supported) {
        fields.Refuse(Fail(ErrorCode::UNSUPPORTED, key, " is ", !supported, ", which is not supported"));
    }
}

// The first of `supported` is the default.
std::string ReadChoice(JsonFields &fields, std::string_view key, std::initializer_list<std::string> supported)
{
    std::string text = fields.Text(key, *supported.begin());
    if (std::ranges::count(supported, text) == 0) {
        fields.Refuse(
            Fail(ErrorCode::UNSUPPORTED, key, " is \"", text, "\", needs one of ", ToString(JsonArrayOf(supported))));
    }
    return text;
}

// Llama 3 slows the pairs that turned few times within its original context, and blends those in between.
void ScaleAsLlama3(JsonFields &fields, JsonFields &rope, std::vector<double> &frequencies)
{
    const double factor = rope.Number("factor", 1, 1e6);
    const double fewTurns = rope.Number("low_freq_factor", 0, 1e6);
    const double manyTurns = rope.Number("high_freq_factor", fewTurns + 1e-6, 1e7);
    constexpr std::string_view kContext = "original_max_position_embeddings";
    const double context = (fields.Find(kContext) != nullptr ? fields : rope).Number(kContext, 1, kMaxExtent);
    for (double &frequency : frequencies) {
        const double turns = context * frequency / (2 * std::numbers::pi);
        frequency =
            std::lerp(frequency / factor, frequency, std::clamp((turns - fewTurns) / (manyTurns - fewTurns), 0.0, 1.0));
    }
}

// Published checkpoints have `rope_theta` and `rope_scaling`; transformers 5 writes both in `rope_parameters`.
Result<std::vector<double>> ReadRope(JsonFields &fields, int64_t headSize)
{
    const char *key = IsSet(fields.Find("rope_scaling")) ? "rope_scaling" : "rope_parameters";
    const Json *settings = fields.Find(key);
    const Json none = Json::Object();
    Status status;
    JsonFields rope(settings != nullptr ? *settings : none, status);
    const double theta = rope.Number("rope_theta", 1, 1e18, fields.Number("rope_theta", 1, 1e18, 10000));
    rope.Number("partial_rotary_factor", 1, 1, fields.Number("partial_rotary_factor", 1, 1, 1));
    if (rope.Find("full_attention") != nullptr) {
        rope.Refuse(Fail(ErrorCode::UNSUPPORTED, "settings for each type of layer are not supported"));
    }
    std::vector<double> frequencies;
    for (int64_t element = 0; element < headSize; element += 2) {
        frequencies.push_back(std::pow(theta, -static_cast<double>(element) / static_cast<double>(headSize)));
    }
    if (ReadChoice(rope, rope.Find("rope_type") != nullptr ? "rope_type" : "type", {"default", "llama3"}) == "llama3") {
        ScaleAsLlama3(fields, rope, frequencies);
    }
    MKI_RETURN_IF_ERROR(status.At(key));
    return frequencies;
}

ModelConfig ReadLlamaFamily(JsonFields &fields, std::string_view type)
{
    ModelConfig config;
    config.hidden = fields.Integer("hidden_size", 1, kMaxExtent);
    config.layers = fields.Integer("num_hidden_layers", 1, kMaxExtent);
    config.heads = fields.Integer("num_attention_heads", 1, config.hidden);
    config.keyHeads = fields.Integer("num_key_value_heads", 1, config.heads, config.heads);
    config.headSize = fields.Integer("head_dim", 1, kMaxHeadSize, type == "qwen3" ? 128 : config.hidden / config.heads);
    config.feedForward = fields.Integer("intermediate_size", 1, kMaxExtent);
    config.positions = fields.Integer("max_position_embeddings", 1, kMaxExtent);
    config.hasTiedHead = fields.Flag("tie_word_embeddings", false);
    config.hasOutBias = type != "qwen2" && fields.Flag("attention_bias", false);
    config.hasQkvBias = type == "qwen2" || config.hasOutBias;
    config.hasFeedForwardBias = type == "llama" && fields.Flag("mlp_bias", false);
    config.hasQkNorm = type == "qwen3";
    config.norm = {Norm::RMS_NORM, static_cast<float>(fields.Number("rms_norm_eps", 0, 1, 1e-6))};
    config.activation = {Activation::ACTIVATION_SWIGLU};
    ReadChoice(fields, "hidden_act", {"silu"});
    RequireFlag(fields, "use_sliding_window", false);
    RequireFlag(fields, "rope_interleaved", false);
    if (config.heads % config.keyHeads != 0) {
        fields.Refuse(InvalidArgument(config.heads, " heads cannot share ", config.keyHeads, " key heads evenly"));
    }
    if (config.headSize % 2 != 0) {
        fields.Refuse(InvalidArgument("heads have ", config.headSize, " elements, and rope needs an even number"));
    }
    if (config.headSize > kMaxHeadSize) {
        fields.Refuse(InvalidArgument("heads have ", config.headSize, " elements, above the limit of ", kMaxHeadSize));
        return config;
    }
    const Result<std::vector<double>> frequencies = ReadRope(fields, config.headSize);
    fields.Refuse(frequencies.GetStatus());
    if (frequencies.Ok()) {
        config.ropeFrequencies = *frequencies;
    }
    return config;
}

ModelConfig ReadGpt2(JsonFields &fields)
{
    ModelConfig config = {.isGpt2 = true, .hasQkvBias = true, .hasOutBias = true, .hasFeedForwardBias = true};
    // In transformers, the names that other architectures use win over GPT-2's own.
    const auto size = [&fields](std::string_view usual, std::string_view own, int64_t max) {
        return fields.Integer(fields.Find(usual) != nullptr ? usual : own, 1, max);
    };
    config.hidden = size("hidden_size", "n_embd", kMaxExtent);
    config.layers = size("num_hidden_layers", "n_layer", kMaxExtent);
    config.heads = config.keyHeads = size("num_attention_heads", "n_head", config.hidden);
    config.headSize = config.hidden / config.heads;
    config.feedForward = fields.Integer("n_inner", 1, kMaxExtent, 4 * config.hidden);
    config.positions = size("max_position_embeddings", "n_positions", kMaxExtent);
    config.hasTiedHead = fields.Flag("tie_word_embeddings", true);
    config.norm = {Norm::LAYER_NORM, static_cast<float>(fields.Number("layer_norm_epsilon", 0, 1, 1e-5))};
    config.activation = {Activation::ACTIVATION_GELU_TANH};
    ReadChoice(fields, "activation_function", {"gelu_new", "gelu_pytorch_tanh"});
    RequireFlag(fields, "scale_attn_weights", true);
    RequireFlag(fields, "scale_attn_by_inverse_layer_idx", false);
    if (config.hidden % config.heads != 0) {
        fields.Refuse(InvalidArgument(config.heads, " heads cannot share ", config.hidden, " elements evenly"));
    }
    return config;
}

// What transformers reads from the config of any architecture.
void RefuseOtherAttention(JsonFields &fields, std::string_view type, int64_t positions)
{
    const auto refuse = [&](std::string_view key) {
        fields.Refuse(Fail(ErrorCode::UNSUPPORTED, key, " is set, which is not supported"));
    };
    RequireFlag(fields, "is_causal", true);
    for (const std::string_view key :
         {"attention_chunk_size", "num_kv_shared_layers", "per_layer_config", "quantization_config"}) {
        if (IsSet(fields.Find(key))) {
            refuse(key);
        }
    }
    // Qwen's window counts only with use_sliding_window.
    if (!type.starts_with("qwen") && fields.Integer("sliding_window", 1, INT64_MAX, positions) < positions) {
        refuse("sliding_window");
    }
    const Json *layers = fields.Find("layer_types");
    const auto isFull = [](const Json &layer) { return ToString(layer) == R"("full_attention")"; };
    if (const auto *list = layers != nullptr ? layers->GetIf<Json::Array>() : nullptr;
        list != nullptr && !std::ranges::all_of(*list, isFull)) {
        fields.Refuse(Fail(ErrorCode::UNSUPPORTED, "layer_types needs \"full_attention\" for every layer"));
    }
}

Status AddEndTokens(const std::filesystem::path &path, std::vector<int64_t> &tokens)
{
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, ReadJsonFile(path));
    Status status;
    for (const int64_t token : JsonFields(document.Root(), status).Integers("eos_token_id", std::vector<int64_t>())) {
        if (std::ranges::count(tokens, token) == 0) {
            tokens.push_back(token);
        }
    }
    return status.At(path.string());
}

} // namespace

Result<ModelConfig> ReadConfig(const std::filesystem::path &folder)
{
    const std::filesystem::path path = folder / "config.json";
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, ReadJsonFile(path));
    Status status;
    JsonFields fields(document.Root(), status);
    fields.Text("model_type"); // it has no default
    const std::string type = ReadChoice(fields, "model_type", {"llama", "qwen2", "qwen3", "gpt2"});
    ModelConfig config = type == "gpt2" ? ReadGpt2(fields) : ReadLlamaFamily(fields, type);
    config.vocabulary = fields.Integer("vocab_size", 1, kMaxExtent);
    config.endTokens = fields.Integers("eos_token_id", std::vector<int64_t>());
    RefuseOtherAttention(fields, type, config.positions);
    const std::string &file = config.weightsFile = fields.Text("transformers_weights", "");
    if (file.find_first_of(std::string_view("/\0", 2)) != std::string::npos ||
        !(file.empty() || file.ends_with(".safetensors") || file.ends_with(".safetensors.index.json"))) {
        fields.Refuse(InvalidArgument("transformers_weights needs a safetensors file or index in the same folder"));
    }
    MKI_RETURN_IF_ERROR(status.At(path.string()));
    MKI_RETURN_IF_ERROR(AddEndTokens(folder / "generation_config.json", config.endTokens));
    return config;
}

} // namespace Llm
