#pragma once

// What each kind of checkpoint calls the modules of a model.

#include <string_view>

#include "examples/llm/config.h"

namespace Llm {

struct TensorNames {
    std::string_view prefix; ///< All but the head may have it.
    std::string_view embedding, positions, finalNorm, head;
    std::string_view layers; ///< The layer's number follows, and then one of the rest.
    std::string_view attentionNorm, q, k, v, queryNorm, keyNorm, out;
    std::string_view feedForwardNorm, gate, up, down;
    std::string_view qkv; ///< GPT-2 has the three in one matrix.

    static constexpr TensorNames Of(const ModelConfig &config)
    {
        // clang-format off
        if (config.isGguf) {
            return {"", "token_embd", "position_embd", "output_norm", "output", "blk",
                    "attn_norm", "attn_q", "attn_k", "attn_v", "attn_q_norm", "attn_k_norm", "attn_output",
                    "ffn_norm", "ffn_gate", "ffn_up", "ffn_down", "attn_qkv"};
        }
        if (config.isGpt2) {
            return {"transformer.", "wte", "wpe", "ln_f", "lm_head", "h",
                    "ln_1", "", "", "", "", "", "attn.c_proj",
                    "ln_2", "", "mlp.c_fc", "mlp.c_proj", "attn.c_attn"};
        }
        return {"model.", "embed_tokens", "", "norm", "lm_head", "layers",
                "input_layernorm", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj",
                "self_attn.q_norm", "self_attn.k_norm", "self_attn.o_proj",
                "post_attention_layernorm", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj", ""};
        // clang-format on
    }
};

} // namespace Llm
