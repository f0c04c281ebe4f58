"""The inputs that each target starts from: the project's own files, and what NumPy, safetensors and gguf write."""

import io
import itertools
import json
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors.numpy import save

ROOT = Path(__file__).resolve().parents[2]
DTYPES = ["float16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"]
MATRIX = np.arange(6, dtype="float32").reshape(2, 3)

# The keys and sources that the examples lack.
RARE_CASE = {
    "opName": "Concat",
    "inTensors": [
        {"file": "x.npy"},
        {"file": "x.safetensors", "key": "a"},
        {"file": "x.bin", "dtype": "f32", "dims": [1, 3], "strides": [3, 1], "offset": 2},
        {"dtype": "f32", "dims": [2, 3], "fill": "inf", "set": [[1, 0.5]]},
    ],
    "outTensors": [{"dtype": "i64", "dims": [2, 1], "data": [[1], [2]]}],
    "require": ["batchInvariant"],
    "batchAxes": {"inputs": [1, 1, None], "output": 1},
    "outStrides": [[4, 1]],
    "tile": [1, 2],
    "recorded": {"calls": 1},
} | {"outOffset": 1, "cacheBytes": 4096, "threads": 2, "seed": 3, "atol": 0.5, "formatVersion": 1, "inPlace": []}
RARE_PROGRAM = {
    "tokens": {"min": 0, "max": 4, "run": 2},
    "inputs": {"x": {"dtype": "f32", "dims": ["2*tokens+1", 6]}},
    "states": {"s": {"file": "x.npy"}},
    "nodes": [
        {"view": "reshape", "inputs": ["x"], "dims": [-1, 2, 3], "outputs": ["r"]},
        {"view": "permute", "inputs": ["r"], "axes": [0, 2, 1], "outputs": ["p"]},
        {"view": "narrow", "inputs": ["r"], "axis": 0, "start": -1, "length": 1, "outputs": ["n"]},
        {"view": "reshape", "inputs": ["n"], "dims": [2, 3], "outputs": ["m"]},
        {"opName": "Elewise", "specificParam": {"elewiseType": "add"}, "inputs": ["s", "m"], "into": ["s"]},
        {"opName": "Copy", "inputs": ["p"], "outputs": ["y"], "name": "c", "tile": [1, 1, 1], "require": ["strided"]},
    ],
    "outputs": ["y", "m"],
    "expected": {"s": {"dtype": "f32", "dims": [2, 3], "fill": 0}},
    "fuse": False,
}


def as_json(value: Any) -> bytes:
    return json.dumps(value).encode()


def npy(array: Any, version: tuple[int, int] = (1, 0)) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def examples() -> Iterator[dict[str, Any]]:
    for path in sorted([*ROOT.glob("examples/**/*.json"), *ROOT.glob("benchmarks/**/*.json")]):
        text = re.sub(r"^\s*//.*", "", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        cases = json.loads(re.sub(r",(\s*[]}])", r"\1", text))
        yield from cases if isinstance(cases, list) else [cases]


def cases() -> Iterator[bytes]:
    yield from (as_json(case) for case in [*examples(), RARE_CASE] if "nodes" not in case)
    typed = '[ // µ\r\n{"opName": "Fill", /* why */ "specificParam": {"value": 4.0,},},]'
    yield from (typed.encode(encoding) for encoding in ["utf-8-sig", "utf-16", "utf-16-be"])


def programs() -> Iterator[bytes]:
    for case in [*examples(), RARE_PROGRAM]:
        if "nodes" in case:
            yield as_json(case | {"tokens": {"max": 3}} if case.get("tokens", {}).get("max", 0) > 4 else case)


def tuning() -> Iterator[bytes]:
    yield (ROOT / "tests/tuning/version_1.json").read_bytes()


def npy_files() -> Iterator[bytes]:
    for dtype, order, byte_order in itertools.product(DTYPES, "CF", "<>"):
        yield npy(MATRIX.astype(np.dtype(dtype).newbyteorder(byte_order), order=order))
    for shape, version in itertools.product([(), (0, 3), (2, 1, 2, 2)], [(1, 0), (2, 0), (3, 0)]):
        yield npy(np.ones(shape, "int16", order="F"), version)


def safetensors_files() -> Iterator[bytes]:
    yield from (save({"x": MATRIX.astype(dtype)}) for dtype in [*DTYPES, "uint32"])
    yield save({"a": MATRIX, "b": np.ones((), "int8"), "c": np.ones((0, 2))}, metadata={"format": "pt"})


def gguf_files() -> Iterator[bytes]:
    for architecture, kind in [("llama", "Q4_K"), ("qwen3", "Q8_0"), ("gpt2", "Q2_K")]:
        with tempfile.NamedTemporaryFile() as file:
            writer = gguf.GGUFWriter(file.name, architecture)
            for key in (
                "embedding_length",
                "block_count",
                "attention.head_count",
                "feed_forward_length",
                "context_length",
            ):
                writer.add_uint32(f"{architecture}.{key}", 4 if key == "embedding_length" else 1)
            (writer.add_layer_norm_eps if architecture == "gpt2" else writer.add_layer_norm_rms_eps)(1e-5)
            writer.add_token_list(["a", "b"])
            writer.add_custom_alignment(8)
            quantised = gguf.GGMLQuantizationType[kind]
            block = np.ones((1, gguf.GGML_QUANT_SIZES[quantised][1]), "uint8")
            writer.add_tensor("output.weight", block, raw_dtype=quantised)
            writer.add_tensor("token_embd.weight", MATRIX)
            writer.add_tensor("rope_freqs.weight", np.ones(2, "float32"))
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
            writer.close()
            yield file.read()


def checkpoints() -> Iterator[bytes]:
    llama = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
    llama |= {"intermediate_size": 32, "max_position_embeddings": 64, "vocab_size": 40}
    rope = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    rope |= {"original_max_position_embeddings": 32}
    yield as_json(llama | {"model_type": "llama", "rope_scaling": rope, "rope_theta": 5e5, "eos_token_id": [1, 2]})
    yield as_json(llama | {"model_type": "qwen2", "rope_parameters": {"rope_theta": 1e6}, "use_sliding_window": False})
    yield as_json(llama | {"model_type": "qwen3", "head_dim": 8, "hidden_act": "silu", "rms_norm_eps": 1e-6})
    yield as_json({"model_type": "gpt2", "n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 16, "vocab_size": 9})
    groups = {"group_0": {"weights": {"num_bits": 4, "type": "int", "block_structure": [128, 128]}}}
    for method in ("compressed-tensors", "gptq", "awq", "fp8"):
        settings = {"quant_method": method, "bits": 4, "config_groups": groups}
        yield as_json(llama | {"model_type": "llama", "quantization_config": settings})
    yield as_json({"metadata": {}, "weight_map": {"a": "a.safetensors", "b": "b.safetensors"}})
    yield as_json({"id": "x", "ids": [1, 2], "maxTokens": 3, "stop": [0], "temperature": 0.5, "topK": 2, "topP": 0.9})


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "cases": cases,
    "programs": programs,
    "tuning": tuning,
    "npy": npy_files,
    "safetensors": safetensors_files,
    "gguf": gguf_files,
    "checkpoints": checkpoints,
}


def files_beside() -> dict[str, bytes]:
    """What the seeds refer to."""
    return {
        "x.npy": npy(np.asfortranarray(MATRIX)),
        "x.bin": MATRIX.tobytes(),
        "x.safetensors": save({"a": MATRIX, "b": MATRIX.astype("int8")}),
        "model/a.safetensors": save({"a": MATRIX}),
        "model/b.safetensors": save({"b": MATRIX.astype("int8"), "h.0.attn.bias": MATRIX}),
        "model/c.safetensors": save({"a": MATRIX}),
    }


def dictionary() -> str:
    """The words in the readers' sources, and numbers at the edges of the integer types."""
    sources = [*ROOT.glob("op_desc/**/*.cpp"), *ROOT.glob("examples/llm/*.cpp"), ROOT / "mki/formats/dtype.cpp"]
    words = {word for path in sources for word in re.findall(r'"(\w{2,32})"', path.read_text(encoding="utf-8"))}
    words |= {str(2**power + step) for power in (31, 32, 60, 63, 64) for step in (-1, 0)} | {"True", "False"}
    return "".join(f'"{word}"\n' for word in sorted(words))
