"""Writes a Llama checkpoint as a GGUF file for `llama-bench`, with PyPI's gguf. It has no tokenizer."""

from pathlib import Path

import torch
import transformers


def write_gguf(model: Path, kind: str, path: Path) -> None:
    """`kind` is F16, BF16, Q8_0 or Q4_0. As in mki-llm, the head of a 4-bit model has 8 bits."""
    import gguf

    source = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    config = source.config
    if config.model_type != "llama":
        raise ValueError(f"only Llama models are written here; convert this one with llama.cpp, to {path}")
    unfinished = path.with_suffix(".unfinished")
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(unfinished, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    # The rows of Q and K stay in Hugging Face's order, which changes the numbers and not the work.
    for key, weight in source.named_parameters():
        stored = "F32" if weight.dim() == 1 else "Q8_0" if kind == "Q4_0" and ".layers." not in key else kind
        dtype = gguf.GGMLQuantizationType[stored]
        values = gguf.quants.quantize(weight.detach().numpy(), dtype)
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight", ".bias")), values, raw_dtype=dtype)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(path)
