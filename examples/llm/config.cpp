#include "examples/llm/config.h"

#include <algorithm>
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
void ScaleAsLlama3(JsonFields &rope, std::vector<double> &frequencies)
{
    const double factor = rope.Number("factor", 1, 1e6);
    const double fewTurns = rope.Number("low_freq_factor", 0, 1e6);
    const double manyTurns = rope.Number("high_freq_factor", fewTurns + 1e-6, 1e7);
    const double context = rope.Number("original_max_position_embeddings", 1, kMaxExtent);
    for (double &frequency : frequencies) {
        const double turns = context * frequency / (2 * std::numbers::pi);
        frequency =
            std::lerp(frequency / factor, frequency, std::clamp((turns - fewTurns) / (manyTurns - fewTurns), 0.0, 1.0));
    }
}

// Published checkpoints have `rope_theta` and `rope_scaling`; transformers 5 writes both in `rope_parameters`.
Result<std::vector<double>> ReadRope(JsonFields &fields, int64_t headSize)
{
    const char *key = fields.Find("rope_scaling") != nullptr ? "rope_scaling" : "rope_parameters";
    const Json *settings = fields.Find(key);
    const Json none = Json::Object();
    Status status;
    JsonFields rope(settings != nullptr ? *settings : none, status);
    const double theta = rope.Number("rope_theta", 1, 1e18, fields.Number("rope_theta", 1, 1e18, 10000));
    rope.Number("partial_rotary_factor", 1, 1, fields.Number("partial_rotary_factor", 1, 1, 1));
    std::vector<double> frequencies;
    for (int64_t element = 0; element < headSize; element += 2) {
        frequencies.push_back(std::pow(theta, -static_cast<double>(element) / static_cast<double>(headSize)));
    }
    if (ReadChoice(rope, rope.Find("rope_type") != nullptr ? "rope_type" : "type", {"default", "llama3"}) == "llama3") {
        ScaleAsLlama3(rope, frequencies);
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
    config.hidden = fields.Integer("n_embd", 1, kMaxExtent);
    config.layers = fields.Integer("n_layer", 1, kMaxExtent);
    config.heads = config.keyHeads = fields.Integer("n_head", 1, config.hidden);
    config.headSize = config.hidden / config.heads;
    config.feedForward = fields.Integer("n_inner", 1, kMaxExtent, 4 * config.hidden);
    config.positions = fields.Integer("n_positions", 1, kMaxExtent);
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
    MKI_RETURN_IF_ERROR(status.At(path.string()));
    return config;
}

} // namespace Llm
