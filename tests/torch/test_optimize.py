"""`mki.torch.optimize` on tiny random models, beside the same models as they were."""

import copy
import gc
import pickle
import weakref
from pathlib import Path

import pytest
import torch
import transformers

import mki
from mki.torch import optimize, report

SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
TEXT = SHAPE | {"vocab_size": 60, "pad_token_id": 0, "bos_token_id": None, "eos_token_id": None}
DECODER = TEXT | {"num_key_value_heads": 2, "head_dim": 8}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 24}
WINDOWS = {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]}
LATENT = {"kv_lora_rank": 16, "q_lora_rank": 16, "qk_rope_head_dim": 4, "qk_nope_head_dim": 8, "v_head_dim": 6}
LATENT |= {"num_key_value_heads": 4, "first_k_dense_replace": 1, "n_group": 2, "topk_group": 1}
DELTA_RULE = {"linear_num_key_heads": 2, "linear_num_value_heads": 4, "linear_key_head_dim": 8}
DELTA_RULE |= {"linear_value_head_dim": 6, "layer_types": ["linear_attention", "full_attention"]}
MAMBA = {"attn_layer_indices": [1], "mamba_n_heads": 8, "mamba_d_state": 12, "mamba_n_groups": 2, "mamba_chunk_size": 8}
SPEECH = {"d_model": 32, "vocab_size": 60, "pad_token_id": 0, "num_mel_bins": 8, "max_source_positions": 10}
SPEECH |= {f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("layers", "attention_heads")}

# Each with the functions that must be among its replacements, beside linear layers and attention.
DECODERS = {
    "llama": (DECODER | {"tie_word_embeddings": True}, "rms_norm rope gather"),
    "gpt2": (TEXT, "layer_norm gather"),
    "gemma3_text": (DECODER | WINDOWS, "rms_norm rope gather"),
    "qwen3_moe": (DECODER | EXPERTS, "rms_norm rope grouped_linear"),
    "granitemoe": (DECODER | EXPERTS | {"residual_multiplier": 0.5}, "rms_norm rope grouped_linear"),
    "gpt_oss": (DECODER | EXPERTS | WINDOWS, "rms_norm rope grouped_linear"),
    "deepseek_v3": (TEXT | EXPERTS | LATENT, "rms_norm grouped_linear"),
    "qwen3_5_text": (DECODER | DELTA_RULE, "rms_norm rope causal_conv linear_attention gate"),
    "bamba": (DECODER | MAMBA, "rms_norm rope causal_conv linear_attention gate"),
}
INDEXER = {"index_topk": 4, "index_head_dim": 8, "index_n_heads": 2}
COMPRESSED = {
    "layer_types": ["compressed_sparse_attention"] * 2,
    "sliding_window": 5,
    "q_lora_rank": 16,
    "head_dim": 16,
}
SPARSE_ATTENTION = {
    "deepseek_v32": (TEXT | EXPERTS | LATENT | INDEXER,),
    "deepseek_v4": (TEXT | EXPERTS | INDEXER | COMPRESSED | {"o_groups": 2, "o_lora_rank": 8},),
}
IDS = torch.randint(1, 60, (2, 40), generator=torch.Generator().manual_seed(0))
MASK = (torch.arange(40) >= torch.tensor([[0], [7]])).long()
OTHERS = {
    "bert": (TEXT, {"input_ids": IDS, "attention_mask": MASK}),
    "modernbert": (TEXT | {"local_attention": 8}, {"input_ids": IDS, "attention_mask": MASK}),
    "whisper": (SPEECH, {"input_features": torch.randn(2, 8, 20), "decoder_input_ids": IDS}),
    "vit": (SHAPE | {"image_size": 16, "patch_size": 4}, {"pixel_values": torch.randn(2, 3, 16, 16)}),
}


def random_model(kind, dtype=torch.float32):
    torch.manual_seed(0)
    auto = transformers.AutoModel if kind in OTHERS else transformers.AutoModelForCausalLM
    settings = copy.deepcopy((DECODERS | SPARSE_ATTENTION | OTHERS)[kind][0])
    model = auto.from_config(transformers.AutoConfig.for_model(kind, **settings))
    for name, parameter in model.named_parameters():
        is_scale = parameter.dim() == 1 and name.endswith("weight") and kind not in ("gemma3_text", "qwen3_5_text")
        parameter.data.normal_(is_scale, 0.3 if parameter.dim() == 1 or "conv" in name else 0.12)
    return model.to(dtype).eval().requires_grad_(False)


def assert_matches(actual, expected):
    torch.testing.assert_close(actual, expected, atol=2e-5, rtol=0)


def generate(model, **options):
    settings = {"max_new_tokens": 6, "do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    return torch.stack(model.generate(IDS, attention_mask=MASK, **settings, **options).logits)


@pytest.mark.parametrize("kind", DECODERS)
def test_a_decoder_gives_its_logits_and_generates_in_a_padded_batch(kind):
    original, model = random_model(kind), optimize(random_model(kind))
    words = set(" ".join(report(model).replaced.values()).split())
    assert words >= {"linear", "attention", *DECODERS[kind][1].split()}
    assert_matches(model(IDS).logits, original(IDS).logits)
    assert_matches(generate(model), generate(original))


@pytest.mark.parametrize("kind", OTHERS)
def test_an_encoder_gives_its_hidden_states(kind):
    original, model, inputs = random_model(kind), optimize(random_model(kind)), OTHERS[kind][1]
    assert set(report(model).replaced.values()) >= {"linear with native weights", "attention", "layer_norm"}
    kept = MASK.bool() if "attention_mask" in inputs else ...
    assert_matches(model(**inputs).last_hidden_state[kept], original(**inputs).last_hidden_state[kept])


def test_a_static_cache_and_the_compiler_give_the_same():
    original, model = random_model("llama"), optimize(random_model("llama"))
    assert_matches(generate(model, cache_implementation="static"), generate(original))
    assert_matches(torch.compile(model, backend="aot_eager", fullgraph=True)(IDS).logits, original(IDS).logits)


@pytest.mark.parametrize(("weights", "step"), [("native", 2**-8), ("int8", 1 / 127), ("int4", 1 / 8)])
@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_narrower_numbers_cost_about_their_own_step(kind, weights, step):
    expected = random_model(kind, torch.bfloat16).float()(IDS).logits
    logits = optimize(random_model(kind, torch.bfloat16), weights)(IDS).logits
    assert logits.dtype == torch.bfloat16
    assert step / 10 < (logits - expected).norm() / expected.norm() < 4 * step


def test_the_originals_are_freed_and_so_is_the_model():
    model = random_model("granitemoe")
    matrices = [weakref.ref(each) for name, each in model.named_parameters() if "proj" in name or "lm_head" in name]
    gc.disable()
    try:
        alive = weakref.ref(optimize(model))
        assert not any(matrix() is not None for matrix in matrices)
        del model
        assert alive() is None
    finally:
        gc.enable()


def test_the_checkpoint_does_not_stay_mapped(tmp_path):
    random_model("llama").save_pretrained(tmp_path)
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert str(tmp_path) in Path("/proc/self/maps").read_text()
    optimize(model)
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    assert_matches(model(IDS).logits, random_model("llama")(IDS).logits)


def test_a_forward_pass_leaves_no_rope_tables_behind():
    model, tables = optimize(random_model("llama")), []
    model.model.rotary_emb.register_forward_hook(lambda module, inputs, output: tables.extend(map(weakref.ref, output)))
    model(IDS)
    gc.collect()
    assert [table() for table in tables] == [None, None]


def test_a_refused_checkpoint_overwrites_nothing():
    checkpoint = {name: 2 * each for name, each in random_model("qwen3_moe").state_dict().items()}
    model = optimize(random_model("qwen3_moe"))
    with pytest.raises(RuntimeError, match="loaded into"):
        model.load_state_dict(checkpoint)
    assert_matches(model(IDS).logits, random_model("qwen3_moe")(IDS).logits)


def test_training_and_saving_are_refused_and_change_nothing(tmp_path):
    model = optimize(random_model("gpt2"))
    expected = model(IDS).logits
    for attempt in (
        model.train,
        model.transformer.h[0].train,
        lambda: model.load_state_dict({}, strict=False),
        lambda: model.lm_head.weight.data[0].zero_(),
    ):
        with pytest.raises(RuntimeError, match="cannot be trained"):
            attempt()
    for attempt in (model.state_dict, lambda: model.save_pretrained(tmp_path), lambda: pickle.dumps(model)):
        with pytest.raises((RuntimeError, pickle.PicklingError), match="cannot be saved"):
            attempt()
    assert list(tmp_path.iterdir()) == []
    assert torch.equal(model.eval()(IDS).logits, expected)


@pytest.mark.parametrize("packings", [0, 5, 10])
def test_a_failure_part_way_leaves_a_model_that_is_right(monkeypatch, packings):
    model, pack, left = random_model("qwen3_moe"), mki.pack_weight, iter(range(packings))

    def pack_until_memory_runs_out(*arguments):
        if next(left, None) is None:
            raise MemoryError
        return pack(*arguments)

    with monkeypatch.context() as patches, pytest.raises(MemoryError):
        patches.setattr(mki, "pack_weight", pack_until_memory_runs_out)
        optimize(model)
    expected = random_model("qwen3_moe")(IDS).logits
    assert_matches(model(IDS).logits, expected)
    assert_matches(optimize(model)(IDS).logits, expected)


class DoubledLinear(torch.nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


class ClampedRMSNorm(transformers.models.llama.modeling_llama.LlamaRMSNorm):
    def forward(self, hidden_states):
        return super().forward(hidden_states).clamp(max=1)


def test_what_is_not_recognised_exactly_is_left_and_hooks_still_run():
    def changed():
        model = random_model("llama")
        first, second = model.model.layers
        first.mlp.up_proj.__class__, first.input_layernorm.__class__ = DoubledLinear, ClampedRMSNorm
        first.mlp.down_proj.forward = lambda x: x[..., :32]
        second.mlp.gate_proj.register_forward_hook(lambda module, inputs, output: output + 1)
        return model

    model = optimize(changed())
    assert_matches(generate(model), generate(changed()))
    assert {name.rpartition(".")[2] for name in report(model).left} == {"up_proj", "input_layernorm", "down_proj"}
    assert "DoubledLinear: it is a subclass" in str(report(model))


def test_a_patch_between_two_calls_is_seen(monkeypatch):
    optimize(random_model("llama"))
    monkeypatch.setattr(transformers.models.llama.modeling_llama, "rotate_half", lambda x: x.flip(-1))
    assert_matches(optimize(random_model("llama"))(IDS).logits, random_model("llama")(IDS).logits)


@pytest.mark.parametrize("kind", SPARSE_ATTENTION)
def test_attention_that_chooses_its_keys_is_left(kind):
    model = optimize(random_model(kind))
    assert "attention" not in report(model).replaced.values()
    assert_matches(model(IDS).logits, random_model(kind)(IDS).logits)


def test_a_model_that_reads_a_weight_itself_gets_its_numbers():
    torch.manual_seed(0)
    model, x = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(), torch.randn(2, 3, 8)
    weight, expected = model.linear1.weight.detach().clone(), model(x)
    assert_matches(optimize(model)(x), expected)
    assert torch.equal(model.linear1.weight.T @ torch.eye(16), weight.T)


def test_a_wrong_argument_names_the_choices():
    with pytest.raises(ValueError, match='needs "native", "int8" or "int4"'):
        optimize(torch.nn.Linear(2, 2), "int3")
    with pytest.raises(ValueError, match="optimised already"):
        optimize(optimize(torch.nn.Linear(2, 2)), "int8")
