"""GGUF files and quantised folders, beside `transformers` with the same weights as floats."""

import json
import struct

import gguf
import gguf_files
import numpy as np
import pytest
import torch
import transformers
from compressed_tensors.compressors.pack_quantized.helpers import pack_to_int32
from safetensors.torch import save_file
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

IDS = list(range(1, 41))
COMMON = {"vocab_size": 64, "num_hidden_layers": 2, "hidden_size": 256, "num_attention_heads": 4}
COMMON |= {"max_position_embeddings": 64, "bos_token_id": None, "eos_token_id": None}
ROTARY = COMMON | {"intermediate_size": 256, "num_key_value_heads": 2, "head_dim": 64}
LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 5e5, "factor": 8.0, "original_max_position_embeddings": 16}
SETTINGS = {
    "llama": ROTARY | {"rope_parameters": LLAMA3_ROPE | {"low_freq_factor": 1.0, "high_freq_factor": 4.0}},
    "qwen2": ROTARY,
    "qwen3": ROTARY | {"tie_word_embeddings": True},
    "gpt2": COMMON | {"n_inner": 256},
}
# All experts are chosen, or the rounding of x could change a token's choice.
EXPERTS = ROTARY | {"num_local_experts": 3, "num_experts_per_tok": 3}
SPARSE_SETTINGS = {
    "mixtral": EXPERTS,
    "qwen3_moe": EXPERTS | {"moe_intermediate_size": 256, "norm_topk_prob": True},
    "granitemoe": EXPERTS | {"embedding_multiplier": 3.0, "attention_multiplier": 0.1, "logits_scaling": 2.0},
    "gpt_oss": EXPERTS | {"sliding_window": 8, "max_position_embeddings": 131072},
}
GGUF_ARCHITECTURES = {"mixtral": "llama", "qwen3_moe": "qwen3moe", "gpt_oss": "gpt-oss"}
SIZE = 0.7 / 16


def random_model(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **(SETTINGS | SPARSE_SETTINGS)[kind])
    model = transformers.AutoModelForCausalLM.from_config(config)
    for key, parameter in model.named_parameters():
        parameter.data.normal_(parameter.dim() == 1 and key.endswith("weight"), 0.3 if parameter.dim() == 1 else SIZE)
    return model.eval().requires_grad_(False)


def assert_same_model(llm, path, model, share=0.05):
    """Rounding x to 8 bits moves the logits by about a fiftieth of their spread, and a misread tensor by far more."""
    expected = model(torch.tensor([IDS])).logits[0].numpy()
    assert (llm.logits(path, IDS, "--chunk", 37) - expected).std() < share * expected.std()


def matrix_of(model, key, parameter):
    """A view as [N, K]."""
    return parameter.T if ".h." in key and model.config.model_type == "gpt2" else parameter


def add_metadata(writer, config):
    writer.add_context_length(64)
    writer.add_embedding_length(256)
    writer.add_block_count(2)
    writer.add_feed_forward_length(256)
    writer.add_head_count(4)
    if config.model_type == "gpt2":
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    if config.model_type in SPARSE_SETTINGS:
        writer.add_expert_count(3)
        writer.add_expert_used_count(3)
    if config.model_type == "granitemoe":
        writer.add_embedding_scale(config.embedding_multiplier)
        writer.add_attention_scale(config.attention_multiplier)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)
    if config.model_type == "gpt_oss":
        writer.add_sliding_window(config.sliding_window)
        writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
        writer.add_rope_scaling_factor(config.rope_parameters["factor"])
        writer.add_rope_scaling_orig_ctx_len(config.rope_parameters["original_max_position_embeddings"])


def gguf_tensors(model, architecture):
    """The names of llama.cpp's converter, with views of the parameters in its layout."""
    names = gguf.get_tensor_name_map({name: key for key, name in gguf.MODEL_ARCH_NAMES.items()}[architecture], 2)
    for key, parameter in model.named_parameters():
        block = f"blk.{key.split('.')[2]}." if ".layers." in key else ""
        if ".experts." in key:
            kind = "bias" if key.endswith("bias") else "weight"
            rows = parameter.mT if architecture == "gpt-oss" and kind == "weight" else parameter
            if "down_proj" in key:
                yield f"{block}ffn_down_exps.{kind}", rows
            else:
                gate, up = (rows[:, ::2], rows[:, 1::2]) if architecture == "gpt-oss" else rows.chunk(2, 1)
                yield from [(f"{block}ffn_gate_exps.{kind}", gate), (f"{block}ffn_up_exps.{kind}", up)]
        elif key.endswith(("mlp.gate.weight", "router.weight")):
            yield block + "ffn_gate_inp.weight", parameter
        elif key.endswith("sinks"):
            yield block + "attn_sinks.weight", parameter
        else:
            name = names.get_name(key, try_suffixes=(".weight", ".bias"))
            yield name, matrix_of(model, key, parameter) if parameter.dim() == 2 else parameter


def gguf_writer(path, model, kinds, **options):
    """Gives the matrices those types in turn, and the model the numbers that they stand for."""
    kind = model.config.model_type
    architecture = GGUF_ARCHITECTURES.get(kind, kind)
    writer = gguf.GGUFWriter(path, architecture, **options)
    add_metadata(writer, model.config)
    if kind == "llama":
        plain = 5e5 ** (-torch.arange(32) / 32)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).clamp(min=1).numpy())
    for index, (name, view) in enumerate(gguf_tensors(model, architecture)):
        is_matrix = view.dim() > 1 and name.endswith("weight") and "position" not in name and "_inp" not in name
        stored = kinds[index % len(kinds)] if is_matrix else "F32"
        values = view.numpy()
        if stored != "F32":
            rows = gguf_files.random_rows(stored, values.shape, SIZE, index)
            values[:] = gguf_files.dequantise(rows, stored)
            values = rows
        # These pair neighbours in rope.
        if architecture in ("llama", "granitemoe") and name.endswith(("attn_q.weight", "attn_k.weight")):
            values = values.reshape(-1, 2, 32, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(name, np.ascontiguousarray(values), raw_dtype=gguf.GGMLQuantizationType[stored])
    return writer


@pytest.mark.parametrize("kinds", [["F32"], ["Q4_K"], [*gguf_files.TYPES, "F32"]], ids=["floats", "one type", "mixed"])
@pytest.mark.parametrize("kind", SETTINGS | SPARSE_SETTINGS)
def test_a_gguf_file_runs(llm, tmp_path, kind, kinds):
    model = random_model(kind)
    gguf_files.save(gguf_writer(tmp_path / "model.gguf", model, kinds))
    assert_same_model(llm, tmp_path / "model.gguf", model, 1e-5 if kinds == ["F32"] else 0.05)


def test_any_part_stands_for_a_split_file_and_a_missing_one_is_named(llm, tmp_path):
    model = random_model("qwen3")
    gguf_files.save(gguf_writer(tmp_path / "model.gguf", model, ["Q8_0"], split_max_tensors=10))
    first, second, third = sorted(tmp_path.glob("*.gguf"))
    assert_same_model(llm, second, model)
    third.unlink()
    assert third.name in llm("logits", first, "--ids", 1, "--out", tmp_path / "out", status=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda writer: writer.add_sliding_window(8), "qwen2.attention.sliding_window is set"),
        (lambda writer: writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR), 'scaling.type is "linear"'),
        (lambda writer: writer.add_rope_dimension_count(32), "qwen2.rope.dimension_count is 32, needs 64"),
        (lambda writer: writer.add_expert_count(8), "qwen2.expert_count is 8"),
        (lambda writer: writer.add_string("general.architecture", "mamba"), 'general.architecture is "mamba"'),
        (lambda writer: writer.add_feed_forward_length(512), "the tensor blk.0.ffn_gate.weight"),
        (lambda writer: writer.add_tensor("extra", np.ones(2, np.float32)), "the tensor extra has no place"),
        (
            lambda writer: writer.add_tensor(
                "small", np.ones((1, 84), np.uint8), raw_dtype=gguf.GGMLQuantizationType.Q2_K
            ),
            "the tensor small: it has the type Q2_K",
        ),
    ],
)
def test_what_a_gguf_file_has_and_the_engine_lacks_is_named(llm, tmp_path, change, message):
    writer = gguf_writer(tmp_path / "model.gguf", random_model("qwen2"), ["Q4_0"])
    change(writer)
    gguf_files.save(writer)
    assert message in llm("logits", tmp_path / "model.gguf", "--ids", 1, "--out", tmp_path / "out", status=2)


def test_a_download_that_was_cut_short_names_the_first_missing_tensor(llm, tmp_path):
    path = tmp_path / "model.gguf"
    gguf_files.save(gguf_writer(path, random_model("qwen2"), ["Q4_0"]))
    whole = path.read_bytes()
    for damaged, message in [
        (whole[:-100], "the tensor output.weight: it has 9216 bytes"),
        (whole[:4] + struct.pack("<I", 1) + whole[8:], "version 1, needs 2 or 3"),
        (b"version https://git-lfs.github.com/spec/v1", "it is no GGUF file"),
    ]:
        path.write_bytes(damaged)
        assert message in llm("logits", path, "--ids", 1, "--out", tmp_path / "out", status=2)


def integers(shape, bits, groups, has_zeros=True):
    """Signed codes, scales and zeros, and the weights that they stand for."""
    half = 2 ** (bits - 1)
    codes = torch.randint(-half, half, shape, dtype=torch.int8)
    scales = ((1 + torch.rand(shape[0], groups)) * SIZE / half).half()
    zeros = torch.randint(-half // 2, half // 2, scales.shape, dtype=torch.int8) * has_zeros
    grouped = codes.unflatten(1, (groups, -1)).float() - zeros[..., None]
    return codes, scales, zeros, (grouped * scales[..., None]).flatten(1)


def as_gptq(shape, less):
    codes, scales, zeros, weights = integers(shape, 4, 2)
    tensors = {"qweight": pack_to_int32(codes, 4).T, "qzeros": pack_to_int32(zeros.T - less, 4), "scales": scales.T}
    return tensors | {"g_idx": torch.arange(256, dtype=torch.int32) // 128}, weights


def as_awq(shape):
    codes, scales, zeros, weights = integers(shape, 4, 2)
    qweight, qzeros = (pack_to_int32(t.T.unflatten(1, (-1, 4, 2)).mT.flatten(1), 4) for t in (codes, zeros))
    return {"qweight": qweight, "qzeros": qzeros, "scales": scales.T}, weights


def as_packed(shape, bits, has_zeros):
    codes, scales, zeros, weights = integers(shape, bits, 4, has_zeros)
    tensors = {"weight_packed": pack_to_int32(codes, bits), "weight_scale": scales, "weight_shape": torch.tensor(shape)}
    return tensors | ({"weight_zero_point": pack_to_int32(zeros, bits, 0)} if has_zeros else {}), weights


def as_int8(shape):
    codes, scales, zeros, weights = integers(shape, 8, 1)
    return {"weight": codes, "weight_scale": scales, "weight_zero_point": zeros, "input_scale": torch.ones(1)}, weights


def as_fp8(shape, name, grid):
    codes = torch.randn(shape).to(torch.float8_e4m3fn)
    scales = (0.5 + torch.rand(grid)) * SIZE
    spread = torch.kron(scales, torch.ones(128, 128)) if name == "weight_scale_inv" else scales
    return {"weight": codes, name: scales}, codes.float() * spread


def compressed(form, bits, kind="int", **others):
    groups = {"group_0": {"targets": ["Linear"], "weights": {"num_bits": bits, "type": kind, **others}}}
    return {"quant_method": "compressed-tensors", "format": form, "config_groups": groups}


GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128}
QUANTISERS = {
    "gptq": (GPTQ, lambda shape: as_gptq(shape, 1)),
    "gptq v2": (GPTQ | {"checkpoint_format": "gptq_v2"}, lambda shape: as_gptq(shape, 0)),
    "awq": ({"quant_method": "awq", "bits": 4, "version": "gemm", "zero_point": True}, as_awq),
    "fp8 blocks": ({"quant_method": "fp8"}, lambda shape: as_fp8(shape, "weight_scale_inv", [n // 128 for n in shape])),
    "fp8 tensor": ({"quant_method": "fp8"}, lambda shape: as_fp8(shape, "weight_scale", [])),
    "fp8 rows": (compressed("float-quantized", 8, "float"), lambda shape: as_fp8(shape, "weight_scale", [shape[0], 1])),
    "int8": (compressed("int-quantized", 8), as_int8),
    "packed 4": (compressed("pack-quantized", 4), lambda shape: as_packed(shape, 4, False)),
    "packed 4 with zeros": (compressed("pack-quantized", 4), lambda shape: as_packed(shape, 4, True)),
    "packed 8 with zeros": (compressed("pack-quantized", 8), lambda shape: as_packed(shape, 8, True)),
}


def save_quantised(folder, model, quantiser, settings=(), replaced=()):
    config, quantise = QUANTISERS[quantiser]
    tensors = {}
    for key, parameter in model.named_parameters():
        if parameter.dim() == 2 and (".layers." in key or ".h." in key):
            matrix = matrix_of(model, key, parameter)
            stored, matrix[:] = quantise(matrix.shape)
            tensors |= {key.removesuffix("weight") + name: value for name, value in stored.items()}
        else:
            tensors[key] = parameter
    tensors = {key: value.contiguous() for key, value in (tensors | dict(replaced)).items() if value is not None}
    save_file(tensors, folder / "model.safetensors")
    config = model.config.to_dict() | {"quantization_config": config | dict(settings)}
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("kind", "quantiser"),
    [
        *(("llama", each) for each in QUANTISERS),
        ("qwen2", "awq"),
        ("qwen3", "fp8 blocks"),
        ("gpt2", "gptq"),
        ("gpt2", "awq"),
    ],
)
def test_a_quantised_folder_runs(llm, tmp_path, kind, quantiser):
    model = random_model(kind)
    save_quantised(tmp_path, model, quantiser)
    assert_same_model(llm, tmp_path, model, 1e-5 if "fp8" in quantiser else 0.05)


def test_a_published_gpt_oss_has_its_experts_as_mxfp4(llm, tmp_path):
    model = random_model("gpt_oss")
    tensors = dict(model.named_parameters())
    for key in [key for key in tensors if key.endswith("_proj")]:
        parameter = tensors.pop(key)
        experts, inputs, outputs = parameter.shape
        blocks = torch.randint(256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8)
        scales = torch.randint(120, 122, blocks.shape[:-1], dtype=torch.uint8)
        parameter[:] = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32)
        tensors |= {key + "_blocks": blocks, key + "_scales": scales}
    save_file(tensors, tmp_path / "model.safetensors")
    config = model.config.to_dict() | {"quantization_config": {"quant_method": "mxfp4"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert_same_model(llm, tmp_path, model)
    (tmp_path / "config.json").write_text(json.dumps(config | {"swiglu_limit": 3.0}))
    assert "swiglu_limit" in llm("logits", tmp_path, "--ids", 1, "--out", tmp_path / "out", status=2)


UP = "model.layers.1.mlp.up_proj."


@pytest.mark.parametrize(
    ("quantiser", "settings", "replaced", "message"),
    [
        ("gptq", {"quant_method": "bitsandbytes"}, {}, 'quant_method is "bitsandbytes"'),
        ("gptq", {"bits": 3}, {}, "bits is 3"),
        ("awq", {"version": "gemv"}, {}, 'version is "gemv"'),
        ("fp8 blocks", {"weight_block_size": [64, 64]}, {}, "weight_block_size is [64, 64]"),
        ("packed 4", {"format": "nvfp4-pack-quantized"}, {}, 'format is "nvfp4-pack-quantized"'),
        ("gptq", {}, {UP + "g_idx": torch.arange(256, dtype=torch.int32) % 2}, UP + "g_idx reorders the groups"),
        ("awq", {"group_size": 160}, {}, "is for a group_size of 160, which does not divide rows of 256"),
        ("packed 4", compressed("pack-quantized", 4, symmetric=False), {}, "weight_zero_point is missing"),
        ("awq", {}, {UP + "qzeros": None}, UP + "qzeros is missing"),
        ("int8", {}, {UP + "weight_scale": torch.ones(5, 1)}, UP + "weight_scale is float32[5, 1]"),
    ],
)
def test_what_a_folder_has_and_the_engine_lacks_is_named(llm, tmp_path, quantiser, settings, replaced, message):
    save_quantised(tmp_path, random_model("qwen2"), quantiser, settings, replaced)
    assert message in llm("logits", tmp_path, "--ids", 1, "--out", tmp_path / "out", status=2)
