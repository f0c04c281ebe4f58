"""The `fingerprint` of each piece of code that we replace, and where transformers 5.17 has it.

When a later version changes one, its modules are left alone. Read the change, and then put the new digest here.
"""

LLAMA_NORM = "c5e31e030a7c5627"  # llama: LlamaRMSNorm
GPT_OSS_NORM = "96eada65cf61e2a4"  # gpt_oss: GptOssRMSNorm
GEMMA_NORM = "84a3f9f826bac356"  # gemma3: Gemma3RMSNorm
QWEN3_5_GATED_NORM = "3b84c75fe9abcea6"  # qwen3_5: Qwen3_5RMSNormGated
MAMBA2_GATED_NORM = "c654f5a311497c70"  # bamba: BambaRMSNormGated

LLAMA_ROPE = "17b2cc76cf2a6972"  # llama: apply_rotary_pos_emb
PARTIAL_ROPE = "55662840cebfffc0"  # qwen3_5: apply_rotary_pos_emb
GPT_OSS_ROPE = "568344c8b356aa35"  # gpt_oss: apply_rotary_pos_emb
CAUSAL_CONV = "33273be61f0e1eb8"  # qwen3_5: causal_conv1d_fn
CAUSAL_CONV_UPDATE = "6cf0e315f2ccd01b"  # qwen3_5: causal_conv1d_update
CHUNKED_DELTA_RULE = "11711580fa84eb67"  # qwen3_5: torch_chunk_gated_delta_rule
RECURRENT_DELTA_RULE = "ce5804d1c5932734"  # qwen3_5: torch_recurrent_gated_delta_rule
MAMBA2_SCAN = "52c8876b9c97a360"  # bamba: mamba2_chunk_scan
GPT_OSS_ATTENTION = "bf6fa9a8295ce663"  # gpt_oss: eager_attention_forward
