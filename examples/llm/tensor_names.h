#pragma once

// What each kind of checkpoint calls the modules of a model. The defaults are those of Llama in Hugging Face's layout.

#include <string_view>

namespace Llm {

/// `{}` stands for the number of an expert. Without it, one tensor has all experts along its first axis.
struct ExpertNames {
    std::string_view router = "mlp.gate";
    std::string_view gate = "mlp.experts.{}.gate_proj"; ///< Empty if `up` has the gate too.
    std::string_view up = "mlp.experts.{}.up_proj";
    std::string_view down = "mlp.experts.{}.down_proj";
    /// As gpt-oss stores them: the rows of gate and up take turns, and matrices of floats are `[inputs, outputs]`.
    bool areInterleaved = false;
};

struct TensorNames {
    std::string_view prefix = "model."; ///< All but the head may have it.
    std::string_view embedding = "embed_tokens";
    std::string_view positions = {};
    std::string_view finalNorm = "norm";
    std::string_view head = "lm_head";
    std::string_view layers = "layers"; ///< The layer's number follows, and then one of the rest.
    std::string_view attentionNorm = "input_layernorm";
    std::string_view qkv = {}; ///< GPT-2 has the three in one matrix.
    std::string_view q = "self_attn.q_proj";
    std::string_view k = "self_attn.k_proj";
    std::string_view v = "self_attn.v_proj";
    std::string_view queryNorm = "self_attn.q_norm";
    std::string_view keyNorm = "self_attn.k_norm";
    std::string_view sinks = "self_attn.sinks"; ///< This is a tensor, and no module.
    std::string_view out = "self_attn.o_proj";
    std::string_view postAttentionNorm = "post_attention_layernorm";
    std::string_view feedForwardNorm = "post_attention_layernorm";
    std::string_view gate = "mlp.gate_proj";
    std::string_view up = "mlp.up_proj";
    std::string_view down = "mlp.down_proj";
    std::string_view postFeedForwardNorm = "post_feedforward_layernorm";
    ExpertNames experts = {};
};

} // namespace Llm
