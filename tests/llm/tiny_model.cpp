#include "tests/llm/tiny_model.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "op_desc/files.h"
#include "op_desc/json.h"
#include "op_desc/tensor_file.h"
#include "tests/core/expect.h"

namespace Llm {

using namespace Mki;

namespace {

constexpr int64_t kHidden = 40;
constexpr int64_t kHeads = 3;
constexpr int64_t kHeadSize = 16;
constexpr int64_t kFeedForward = 72;
constexpr int64_t kExperts = 4;
constexpr int64_t kConvWidth = 4;

using NamedDims = std::vector<std::pair<std::string, Dims>>;

NamedDims AttentionTensors(bool hasOutputGate)
{
    return {{"self_attn.q_proj.weight", {(hasOutputGate ? 2 : 1) * kHeads * kHeadSize, kHidden}},
            {"self_attn.k_proj.weight", {kHeadSize, kHidden}},
            {"self_attn.v_proj.weight", {kHeadSize, kHidden}},
            {"self_attn.q_norm.weight", {kHeadSize}},
            {"self_attn.k_norm.weight", {kHeadSize}},
            {"self_attn.o_proj.weight", {kHidden, kHeads * kHeadSize}}};
}

NamedDims LinearAttentionTensors()
{
    constexpr int64_t kChannels = (2 + kHeads) * kHeadSize;
    return {{"linear_attn.in_proj_qkv.weight", {kChannels, kHidden}},
            {"linear_attn.in_proj_z.weight", {kHeads * kHeadSize, kHidden}},
            {"linear_attn.in_proj_a.weight", {kHeads, kHidden}},
            {"linear_attn.in_proj_b.weight", {kHeads, kHidden}},
            {"linear_attn.conv1d.weight", {kChannels, 1, kConvWidth}},
            {"linear_attn.dt_bias", {kHeads}},
            {"linear_attn.A_log", {kHeads}},
            {"linear_attn.norm.weight", {kHeadSize}},
            {"linear_attn.out_proj.weight", {kHidden, kHeads * kHeadSize}}};
}

NamedDims LayerTensors(std::string_view type, int64_t index)
{
    const bool isHybrid = type == "qwen3_5_text";
    const bool isSparse = type == "qwen3_moe";
    NamedDims tensors = isHybrid && index % 2 == 0 ? LinearAttentionTensors() : AttentionTensors(isHybrid);
    tensors.push_back({"input_layernorm.weight", {kHidden}});
    tensors.push_back({"post_attention_layernorm.weight", {kHidden}});
    if (isSparse) {
        tensors.push_back({"mlp.gate.weight", {kExperts, kHidden}});
    }
    for (int64_t expert = 0; expert < (isSparse ? kExperts : 1); ++expert) {
        const std::string module = isSparse ? StrCat("mlp.experts.", expert) : "mlp";
        tensors.push_back({module + ".gate_proj.weight", {kFeedForward, kHidden}});
        tensors.push_back({module + ".up_proj.weight", {kFeedForward, kHidden}});
        tensors.push_back({module + ".down_proj.weight", {kHidden, kFeedForward}});
    }
    return tensors;
}

} // namespace

TinyModel::TinyModel(int64_t layers, std::string_view type)
    : folder_(StrCat(testing::TempDir(), "mki-llm-", getpid(), "-", type, "-", layers))
{
    const Json config = Json::Object{{"model_type", std::string(type)},
                                     {"vocab_size", kVocabulary},
                                     {"hidden_size", kHidden},
                                     {"num_hidden_layers", layers},
                                     {"num_attention_heads", kHeads},
                                     {"num_key_value_heads", 1},
                                     {"head_dim", kHeadSize},
                                     {"intermediate_size", kFeedForward},
                                     {"tie_word_embeddings", true},
                                     {"max_position_embeddings", 4096},
                                     {"num_experts", kExperts},
                                     {"num_experts_per_tok", 2},
                                     {"moe_intermediate_size", kFeedForward},
                                     {"full_attention_interval", 2},
                                     {"linear_num_value_heads", kHeads},
                                     {"linear_num_key_heads", 1},
                                     {"linear_key_head_dim", kHeadSize},
                                     {"linear_value_head_dim", kHeadSize}};
    EXPECT_TRUE(Succeeds(WriteFile(folder_ / "config.json", ToString(config))));

    std::mt19937 random;
    std::list<std::vector<float>> storage;
    std::vector<NamedTensor> tensors;
    const auto add = [&](const std::string &name, const Dims &dims) {
        std::vector<float> &values = storage.emplace_back(Desc(TENSOR_DTYPE_FLOAT, dims).Numel());
        std::normal_distribution<float> normal(dims.size() == 1 && type != "qwen3_5_text" ? 1 : 0, 0.2F);
        std::ranges::generate(values, [&] { return normal(random); });
        tensors.push_back({"model." + name, ViewOf(values, dims)});
    };
    add("embed_tokens.weight", {kVocabulary, kHidden});
    add("norm.weight", {kHidden});
    for (int64_t index = 0; index < layers; ++index) {
        for (const auto &[name, dims] : LayerTensors(type, index)) {
            add(StrCat("layers.", index, ".", name), dims);
        }
    }
    EXPECT_TRUE(Succeeds(WriteSafetensors(folder_ / "model.safetensors", tensors)));
}

TinyModel::~TinyModel()
{
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

Request RandomRequest(std::mt19937 &random, int64_t promptSize, int64_t maxTokens)
{
    Request request = {.prompt = std::vector<int64_t>(promptSize), .maxTokens = maxTokens};
    std::ranges::generate(request.prompt, [&] { return random() % TinyModel::kVocabulary; });
    request.temperature = random() % 3 == 0 ? 0 : 1.5F;
    request.topK = random() % 2 == 0 ? 0 : 20;
    request.topP = random() % 2 == 0 ? 1 : 0.9F;
    request.seed = random();
    return request;
}

} // namespace Llm
