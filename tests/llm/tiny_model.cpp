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

TinyModel::TinyModel(int64_t layers) : folder_(StrCat(testing::TempDir(), "mki-llm-", getpid(), "-", layers))
{
    constexpr int64_t kHidden = 40;
    constexpr int64_t kHeads = 3;
    constexpr int64_t kHeadSize = 16;
    constexpr int64_t kFeedForward = 72;
    const Json config = Json::Object{{"model_type", "qwen3"},         {"vocab_size", kVocabulary},
                                     {"hidden_size", kHidden},        {"num_hidden_layers", layers},
                                     {"num_attention_heads", kHeads}, {"num_key_value_heads", 1},
                                     {"head_dim", kHeadSize},         {"intermediate_size", kFeedForward},
                                     {"tie_word_embeddings", true},   {"max_position_embeddings", 4096}};
    EXPECT_TRUE(Succeeds(WriteFile(folder_ / "config.json", ToString(config))));

    std::mt19937 random;
    std::list<std::vector<float>> storage;
    std::vector<NamedTensor> tensors;
    const auto add = [&](const std::string &name, const Dims &dims) {
        std::vector<float> &values = storage.emplace_back(Desc(TENSOR_DTYPE_FLOAT, dims).Numel());
        std::normal_distribution<float> normal(dims.size() == 1 ? 1 : 0, 0.2F);
        std::ranges::generate(values, [&] { return normal(random); });
        tensors.push_back({StrCat("model.", name, ".weight"), ViewOf(values, dims)});
    };
    add("embed_tokens", {kVocabulary, kHidden});
    add("norm", {kHidden});
    for (int64_t index = 0; index < layers; ++index) {
        const std::string layer = StrCat("layers.", index, ".");
        add(layer + "input_layernorm", {kHidden});
        add(layer + "self_attn.q_proj", {kHeads * kHeadSize, kHidden});
        add(layer + "self_attn.k_proj", {kHeadSize, kHidden});
        add(layer + "self_attn.v_proj", {kHeadSize, kHidden});
        add(layer + "self_attn.q_norm", {kHeadSize});
        add(layer + "self_attn.k_norm", {kHeadSize});
        add(layer + "self_attn.o_proj", {kHidden, kHeads * kHeadSize});
        add(layer + "post_attention_layernorm", {kHidden});
        add(layer + "mlp.gate_proj", {kFeedForward, kHidden});
        add(layer + "mlp.up_proj", {kFeedForward, kHidden});
        add(layer + "mlp.down_proj", {kHidden, kFeedForward});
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
