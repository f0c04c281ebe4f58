"""Tiny random models of every architecture, beside `transformers`."""

import copy
import io
import json
import runpy
import subprocess
import sys

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

from source_tree import ROOT

POSITIONS = 320
COMMON = {"vocab_size": 97, "num_hidden_layers": 3, "bos_token_id": None, "eos_token_id": None}
ROTARY = COMMON | {"intermediate_size": 88, "max_position_embeddings": 512}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}

YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 8.0, "original_max_position_embeddings": 64}
EXPERTS = {"num_local_experts": 5, "num_experts_per_tok": 2}
GRANITE = {"embedding_multiplier": 3.0, "attention_multiplier": 0.2, "residual_multiplier": 0.6, "logits_scaling": 2.0}
LAYERS_WITH_WINDOWS = {
    "sliding_window": 45,
    "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
}
GEMMA_ROPES = {
    "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
    "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
}
DELTA_RULE = {"linear_num_key_heads": 3, "linear_num_value_heads": 6, "linear_key_head_dim": 16}
DELTA_RULE |= {"linear_value_head_dim": 24, "layer_types": ["linear_attention", "full_attention", "linear_attention"]}


def heads(hidden, queries, keys):
    return {"hidden_size": hidden, "num_attention_heads": queries, "num_key_value_heads": keys}


ARCHITECTURES = {
    "llama3": ("llama", ROTARY | heads(64, 4, 2) | {"rope_parameters": LLAMA3_ROPE}),
    "llama with biases": ("llama", ROTARY | heads(32, 2, 2) | {"attention_bias": True, "mlp_bias": True}),
    # Its vocabulary is more than one part of the head.
    "smollm2": ("llama", ROTARY | heads(72, 9, 3) | {"tie_word_embeddings": True, "vocab_size": 8300}),
    "qwen2": ("qwen2", ROTARY | heads(112, 14, 2) | {"rope_theta": 1e6, "rms_norm_eps": 1e-2}),
    "qwen3": ("qwen3", ROTARY | heads(48, 4, 2) | {"head_dim": 32, "tie_word_embeddings": True}),
    "gpt2": ("gpt2", COMMON | {"n_embd": 48, "n_head": 3, "n_positions": POSITIONS}),
    "mistral": ("mistral", ROTARY | heads(48, 4, 2) | {"sliding_window": 50}),
    "mixtral": ("mixtral", ROTARY | heads(48, 4, 2) | EXPERTS),
    "qwen3_moe": (
        "qwen3_moe",
        ROTARY | heads(48, 4, 2) | EXPERTS | {"moe_intermediate_size": 40, "mlp_only_layers": [1], "head_dim": 16},
    ),
    "granitemoe": ("granitemoe", ROTARY | heads(48, 4, 2) | EXPERTS | GRANITE | {"tie_word_embeddings": True}),
    "gemma3_text": (
        "gemma3_text",
        ROTARY | heads(48, 4, 2) | LAYERS_WITH_WINDOWS | {"head_dim": 16, "rope_parameters": GEMMA_ROPES},
    ),
    "gpt_oss": (
        "gpt_oss",
        ROTARY | heads(64, 4, 2) | EXPERTS | LAYERS_WITH_WINDOWS | {"head_dim": 16, "rope_parameters": YARN},
    ),
    "qwen3_5_text": ("qwen3_5_text", ROTARY | heads(48, 4, 2) | DELTA_RULE | {"head_dim": 32}),
}


def randomised(model, dtype=torch.float32):
    """Default weights are so small, and biases and norms so plain, that they would hide a misplaced one."""
    config = model.config.get_text_config()
    stores_less_one = config.model_type in ("gemma3_text", "qwen3_5_text")
    for key, parameter in model.named_parameters():
        if parameter.dim() == 1 or key.endswith("bias"):
            parameter.data.normal_(key.endswith("weight") and not stores_less_one, 0.3)
        else:
            parameter.data.normal_(0, 0.5 if "conv1d" in key else 0.7 / config.hidden_size**0.5)
        parameter.data = parameter.data.to(dtype).float()
    return model.eval()


def random_model(name, dtype=torch.float32):
    model_type, settings = ARCHITECTURES[name]
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **copy.deepcopy(settings))
    return randomised(transformers.AutoModelForCausalLM.from_config(config), dtype)


def reference(model):
    ids = torch.randint(model.config.get_text_config().vocab_size, (POSITIONS,))
    with torch.no_grad():
        return ids.tolist(), model(ids[None]).logits[0].numpy()


def assert_matches(actual, expected):
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-5)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_logits_match_whole_and_in_chunks_alone_and_in_a_batch(llm, tmp_path, name):
    model = random_model(name)
    model.save_pretrained(tmp_path / "model", max_shard_size="100KB")
    assert (tmp_path / "model/model.safetensors.index.json").exists()
    ids, expected = reference(model)
    for options in [(), ("--chunk", 1), ("--chunk", 37, "--padded"), ("--chunk", 100, "--batch-invariant")]:
        assert_matches(llm.logits(tmp_path / "model", ids, *options), expected)
    other_ids, others = reference(model)
    for options in [(), ("--chunk", 53)]:
        together = llm.logits(tmp_path / "model", other_ids + ids, "--batch", 2, *options)
        assert_matches(together, np.concatenate([others, expected]))


@pytest.mark.parametrize("name", ["mistral", "gpt_oss", "qwen3_5_text"])
def test_requests_that_take_over_pages_and_states_get_their_own_tokens(llm, tmp_path, name):
    model = random_model(name)
    model.save_pretrained(tmp_path)
    prompts = [torch.randint(97, (length,)).tolist() for length in (150, 3, 70, 1, 99)]
    requests = [{"id": number, "ids": ids, "maxTokens": 30} for number, ids in enumerate(prompts)]
    answers = llm.generate(tmp_path, requests, "--sequences", 2, "--chunk", 16)
    for number, ids in enumerate(prompts):
        tokens = [event["token"] for event in answers[number]]
        with torch.no_grad():
            assert tokens == model(torch.tensor([ids + tokens])).logits[0, len(ids) - 1 : -1].argmax(1).tolist()


def test_the_cache_of_a_window_does_not_grow_with_the_context(llm, tmp_path):
    random_model("mistral").save_pretrained(tmp_path)
    options = ("--chunk", 16, "--generate", 1, "--repeats", 1, "--json", "--prompt")
    short, long = (json.loads(llm("bench", tmp_path, *options, length))["cacheBytes"] for length in (150, 500))
    assert short == long


VISION = {
    "gemma3": {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2},
    "qwen3_5": {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 2, "out_hidden_size": 48},
}


@pytest.mark.parametrize("wrapper", VISION)
def test_a_model_that_also_sees_images_runs_on_text(llm, tmp_path, wrapper):
    torch.manual_seed(0)
    text = copy.deepcopy(ARCHITECTURES[wrapper + "_text"][1])
    config = transformers.AutoConfig.for_model(wrapper, text_config=text, vision_config=VISION[wrapper])
    model = randomised(transformers.AutoModelForImageTextToText.from_config(config))
    model.save_pretrained(tmp_path)
    ids, expected = reference(model)
    assert_matches(llm.logits(tmp_path, ids), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_published_llama_has_16_bits_older_rope_keys_and_a_redundant_head(llm, tmp_path, dtype):
    model = random_model("llama3", dtype)
    model.lm_head.weight.data = model.model.embed_tokens.weight.data.clone()
    save_file({key: value.to(dtype) for key, value in model.state_dict().items()}, tmp_path / "model.safetensors")
    config = model.config.to_dict() | {"tie_word_embeddings": True}
    scaling = config.pop("rope_parameters")
    config |= {"rope_theta": scaling.pop("rope_theta"), "rope_scaling": scaling}
    (tmp_path / "config.json").write_text(json.dumps(config))
    ids, expected = reference(model)
    assert_matches(llm.logits(tmp_path, ids, "--dtype", "float32"), expected)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_by_default_bfloat16_weights_stay_within_the_promised_divergence(llm, tmp_path, name):
    model = random_model(name, torch.bfloat16)
    ids, expected = reference(model)
    model.bfloat16().save_pretrained(tmp_path)
    ours, theirs = (torch.tensor(logits).log_softmax(1) for logits in (llm.logits(tmp_path, ids), expected))
    assert torch.nn.functional.kl_div(ours, theirs, reduction="batchmean", log_target=True) < 0.002


# Keys that no config lists as its own, but that the models' shared code reads.
FURTHER_KEYS = {
    "is_causal": [False],
    "rope_scaling": [{}, {"rope_type": "linear", "factor": 2.0}],
    "rope_theta": [123.0],
    "partial_rotary_factor": [0.5],
    "original_max_position_embeddings": [16],
    "sliding_window": [4],
    "attention_chunk_size": [4],
    "layer_types": [["sliding_attention"] * 3],
    "num_attention_heads": [1],
    "head_dim": [8],
    "transformers_weights": ["other.safetensors"],
}


def changes_of(config):
    for key, value in config.items():
        if isinstance(value, dict):
            yield from ((key, value | {inner: other}) for inner, other in changes_of(value))
        elif isinstance(value, bool) or value is None:
            yield key, not value
        elif isinstance(value, int | float):
            yield key, (value or 0.125) * 2
        elif "act" in key:
            yield from ((key, other) for other in ("relu", "gelu", "gelu_pytorch_tanh"))


@pytest.mark.parametrize("name", [name for name in ARCHITECTURES if name not in ("llama with biases", "smollm2")])
def test_each_key_of_a_config_is_obeyed_or_refused(llm, tmp_path, name):
    model = random_model(name)
    model.save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({key: value * 1.25 for key, value in weights.items()}, tmp_path / "other.safetensors", {"format": "pt"})
    config = json.loads(model.config.to_json_string(use_diff=False))
    ids = torch.randint(model.config.vocab_size, (1, 24))
    out = tmp_path / "logits.out"
    obeyed = 0
    for key, value in [
        *changes_of(config),
        *((key, value) for key, values in FURTHER_KEYS.items() for value in values),
    ]:
        (tmp_path / "config.json").write_text(json.dumps(config | {key: value}))
        command = [
            llm.program,
            "logits",
            "--model",
            tmp_path,
            "--ids",
            ",".join(map(str, ids[0].tolist())),
            "--out",
            out,
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            assert done.returncode == 2
            assert key in done.stderr or "the tensor" in done.stderr or "heads" in done.stderr
            continue
        try:
            with torch.no_grad():
                changed = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
                first = changed(ids[:, :-1], use_cache=True, return_dict=True)  # some keys show only in a cache
                last = changed(ids[:, -1:], past_key_values=first.past_key_values, return_dict=True)
        except Exception:  # then there are no logits to differ from
            continue
        expected = torch.cat([first.logits, last.logits], 1)[0]
        torch.testing.assert_close(load_file(out)["logits"], expected, rtol=0, atol=2e-5, msg=f"{key}: {value}")
        obeyed += 1
    assert obeyed > 10


def test_a_published_gpt2_has_masks_and_no_prefix(llm, tmp_path):
    model = random_model("gpt2")
    model.save_pretrained(tmp_path)
    file = tmp_path / "model.safetensors"
    tensors = {key.removeprefix("transformer."): value.clone() for key, value in load_file(file).items()}
    save_file(tensors | {"h.0.attn.bias": torch.ones(1, 1, 8, 8), "h.0.attn.masked_bias": torch.tensor(-1e4)}, file)
    ids, expected = reference(model)
    assert_matches(llm.logits(tmp_path, ids), expected)


@pytest.mark.parametrize("name", ["qwen3", "gpt2"])
@pytest.mark.parametrize(
    ("options", "step"),
    [
        (("--cache-dtype", "float16"), 2**-12),  # of all the activations, only keys and values round
        (("--dtype", "float16"), 2**-11),
        (("--dtype", "bfloat16"), 2**-8),
        (("--weights", "int8"), 1 / 127),
        (("--weights", "int4"), 1 / 8),
    ],
)
def test_a_narrower_number_costs_about_its_own_step(llm, tmp_path, name, options, step):
    model = random_model(name)
    model.save_pretrained(tmp_path)
    ids, expected = reference(model)
    error = np.linalg.norm(llm.logits(tmp_path, ids, *options) - expected) / np.linalg.norm(expected)
    assert step / 10 < error < 4 * step


@pytest.mark.parametrize("name", ["gemma3_text", "gpt_oss", "qwen3_5_text"])
def test_bfloat16_strays_no_further_than_in_transformers(llm, tmp_path, name):
    model = random_model(name, torch.bfloat16)
    model.save_pretrained(tmp_path)
    ids, expected = reference(model)
    with torch.no_grad():
        theirs = model.bfloat16()(torch.tensor([ids])).logits[0].float().numpy()
    ours = llm.logits(tmp_path, ids, "--dtype", "bfloat16")
    # The median, since a token whose choice of experts is close may differ widely on either side.
    assert np.median(np.abs(ours - expected)) < 1.2 * np.median(np.abs(theirs - expected))


@pytest.mark.parametrize("template", ["{% for m in messages %}{{ m.content }}|{% endfor %}", None])
def test_chat_streams_the_replies_of_transformers(llm, tmp_path, monkeypatch, capsys, template):
    letters = tokenizers.Tokenizer(tokenizers.models.BPE({chr(0x30 + i + (i > 78) * 99): i for i in range(97)}, []))
    letters.decoder = tokenizers.decoders.Fuse()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters, chat_template=template)
    tokenizer.save_pretrained(tmp_path)
    model = random_model("qwen2")
    model.save_pretrained(tmp_path)

    def reply(text):
        ids = tokenizer(text, return_tensors="pt").input_ids
        return tokenizer.decode(model.generate(ids, max_new_tokens=8, do_sample=False)[0, ids.shape[1] :])

    first = reply("hello|" if template else "hello")
    second = reply(f"hello|{first}|again|" if template else "again")
    options = ["--model", str(tmp_path), "--engine", llm.program, "--temperature", "0", "--max-tokens", "8"]
    monkeypatch.setattr(sys, "argv", ["chat.py", *options])
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"hello\n{'long' * 200}\nagain\n"))
    capsys.readouterr()
    runpy.run_path(str(ROOT / "examples/llm/chat.py"), run_name="__main__")
    printed = capsys.readouterr()
    assert printed.out.replace("> ", "").split() == [first, second]
    assert "does not fit" in printed.err


def test_chat_prints_each_character_once_and_keeps_every_stop_token(tmp_path, capsys):
    chat = runpy.run_path(str(ROOT / "examples/llm/chat.py"))
    names = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "\u2581"]
    tokenizer = transformers.LlamaTokenizer(vocab={name: number for number, name in enumerate(names)}, merges=[])
    text = "\u4e16\U0001f600\u754c"
    assert chat["stream_text"](tokenizer, (3 + byte for byte in text.encode())) == text
    assert capsys.readouterr().out == text + "\n\n"
    (tmp_path / "config.json").write_text('{"eos_token_id": [7, 8], "text_config": {"eos_token_id": 9}}')
    assert set(chat["end_tokens"](tmp_path, tokenizer)) == {2, 7, 8, 9}
