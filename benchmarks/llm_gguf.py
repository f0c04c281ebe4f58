"""Writes GGUF files for timing, with no tokenizer: of a Llama checkpoint, or random in the shape of Llama-3-8B."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
import transformers

Tensors = Iterable[tuple[str, str, Any]]  # the name in the checkpoint, the type, and the stored rows

LLAMA3_8B = {"vocab_size": 128256, "hidden_size": 4096, "intermediate_size": 14336, "num_key_value_heads": 8}
# Where a block has its float16 scales, and values that keep the activations in range.
SCALES = {"Q8_0": {0: 2e-4}, "Q4_0": {0: 3e-3}, "Q4_K": {0: 7e-5, 2: 5e-4}, "Q6_K": {208: 7e-5}}


def write(path: Path, config: Any, tensors: Tensors) -> None:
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
    for key, kind, rows in tensors:
        writer.add_tensor(gguf_name(config, key), rows, raw_dtype=gguf.GGMLQuantizationType[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(path)


def gguf_name(config: Any, key: str) -> str:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    return str(names.get_name(key, try_suffixes=(".weight", ".bias")))


def gguf_row_order(config: Any, key: str, rows: int) -> Any:
    """In the q and k of a Llama file, the two elements that rope rotates together are neighbours."""
    order = torch.arange(rows)
    return order.view(-1, 2, config.head_dim // 2).mT.flatten() if "q_proj" in key or "k_proj" in key else order


def write_gguf(model: Path, kind: str, path: Path) -> None:
    """`kind` is F16, BF16, Q8_0 or Q4_0. As in mki-llm, the head of a 4-bit model has 8 bits."""
    source = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    config = source.config
    if config.model_type != "llama" or config.rope_parameters["rope_type"] != "default":
        raise ValueError(f"only plain Llama models are written here; convert this one with llama.cpp, to {path}")

    def tensors() -> Iterator[tuple[str, str, Any]]:
        for key, weight in source.named_parameters():
            stored = "F32" if weight.dim() == 1 else "Q8_0" if kind == "Q4_0" and ".layers." not in key else kind
            values = weight.detach()[gguf_row_order(config, key, len(weight))].numpy()
            yield key, stored, gguf.quants.quantize(values, gguf.GGMLQuantizationType[stored])

    write(path, config, tensors())


def type_in_mix(mix: str, key: str) -> str:
    """As llama-quantize chooses them: some tensors of a 4-bit file have 6 bits, in half of the layers for Q4_K_M."""
    if mix in ("BF16", "Q8_0"):
        return mix
    is_favoured = mix == "Q4_K_M" and ("v_proj" in key or "down_proj" in key) and int(key.split(".")[2]) % 2 == 1
    return "Q6_K" if is_favoured or key == "lm_head.weight" else mix.removesuffix("_M")


def random_rows(kind: str, shape: tuple[int, int]) -> Any:
    weights, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    count = shape[0] * shape[1] // weights
    words = np.random.default_rng(0).bit_generator.random_raw(count * block_bytes // 8)
    blocks = words.view(np.uint8).reshape(count, block_bytes)
    if kind == "BF16":  # a random sign and significand, at a magnitude of about 0.01
        blocks.view(np.uint16)[...] = blocks.view(np.uint16) & 0x80FF | 0x3C00
    for at, scale in SCALES.get(kind, {}).items():
        blocks.view(np.float16)[:, at // 2] = scale
    return blocks.reshape(shape[0], -1)


def write_random(mix: str, layers: int, path: Path) -> None:
    config = transformers.LlamaConfig(num_hidden_layers=layers, **LLAMA3_8B)
    with torch.device("meta"):
        shapes = {key: weight.shape for key, weight in transformers.LlamaForCausalLM(config).named_parameters()}
    norms = [(key, "F32", np.ones(shape, np.float32)) for key, shape in shapes.items() if len(shape) == 1]
    kinds = {key: type_in_mix(mix, key) for key, shape in shapes.items() if len(shape) == 2}
    write(path, config, [*norms, *((key, kind, random_rows(kind, shapes[key])) for key, kind in kinds.items())])


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes random models in the shape of Llama-3-8B, for llm_speed.py.")
    parser.add_argument(
        "folder", type=Path, help="it gets BF16.gguf, Q8_0.gguf, Q4_0.gguf and Q4_K_M.gguf; files that exist are kept"
    )
    parser.add_argument("--layers", type=int, default=4, help="(%(default)s)")
    given = parser.parse_args()
    for mix in ("BF16", "Q8_0", "Q4_0", "Q4_K_M"):
        if not (path := given.folder / f"{mix}.gguf").exists():
            write_random(mix, given.layers, path)


if __name__ == "__main__":
    main()
