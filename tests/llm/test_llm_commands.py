"""The three commands, and what they make of bad models and requests."""

import json
import os
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save, save_file

Q_PROJ = "model.layers.0.self_attn.q_proj.weight"


def refusal(llm, model, *options, ids="1,2"):
    out = llm.folder / "refused.safetensors"
    message = llm("logits", model, "--ids", ids, "--out", out, *options, status=2)
    assert not out.exists()
    return message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "mamba"}, 'model_type is "mamba", needs one of ["gemma3", "gemma3_text", "gpt2", '),
        ({"model_type": None}, "model_type is missing"),
        ({"model_type": "qwen2"}, "q_proj.bias is missing"),
        ({"rope_scaling": {"type": "dynamic"}}, 'rope_scaling: type is "dynamic"'),
        ({"rope_parameters": {"rope_type": "llama3"}}, "rope_parameters: factor is missing"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor: it is 0.5"),
        ({"use_sliding_window": True}, "use_sliding_window is true"),
        (
            {
                "model_type": "gemma3_text",
                "num_key_value_heads": 2,
                "rope_scaling": {"type": "yarn", "truncate": False},
            },
            "truncate is false",
        ),
        ({"hidden_act": "gelu"}, 'hidden_act is "gelu"'),
        ({"num_attention_heads": 0}, "num_attention_heads: it is 0"),
        ({"num_attention_heads": 4, "num_key_value_heads": 3}, "4 heads cannot share 3 key heads"),
        ({"head_dim": 7}, "rope needs an even number"),
        ({"hidden_size": 1 << 24}, "heads have 8388608 elements, above the limit of 4096"),
        ({"intermediate_size": 33}, "gate_proj.weight is float32[32, 16], but the model's config calls for [33, 16]"),
        ({"num_hidden_layers": 1 << 24}, "model.layers.1.input_layernorm.weight is missing"),
        ({"tie_word_embeddings": False}, "lm_head.weight is missing"),
    ],
)
def test_a_config_that_would_give_wrong_numbers_is_refused(llm, llama, change, message):
    llama.config |= change
    assert message in refusal(llm, llama.save())


def test_a_missing_unused_or_integer_tensor_is_named(llm, llama):
    weight = llama.tensors.pop(Q_PROJ)
    assert f"{Q_PROJ} is missing" in refusal(llm, llama.save())
    llama.tensors[Q_PROJ] = weight.astype(np.int8)
    assert f"{Q_PROJ} is int8[16, 16]" in refusal(llm, llama.save())
    llama.tensors |= {Q_PROJ: weight, "model.layers.0.self_attn.q_proj.bias": weight[0]}
    assert "q_proj.bias has no place" in refusal(llm, llama.save())


def test_a_truncated_or_absent_checkpoint_is_refused(llm, llama):
    file = llama.save() / "model.safetensors"
    whole = file.read_bytes()
    for size, message in {len(whole) - 1: "but the file has", 100: "is cut short", 0: "ends before byte 8"}.items():
        file.write_bytes(whole[:size])
        assert message in refusal(llm, llama.folder)
    file.unlink()
    assert "model.safetensors: cannot read it" in refusal(llm, llama.folder)
    assert "config.json: cannot read it" in refusal(llm, llm.folder / "nowhere")


def test_unaligned_data_and_derived_buffers_change_nothing(llm, llama):
    expected = llm.logits(llama.save(), [3, 39, 0])
    llama.tensors["model.layers.0.self_attn.rotary_emb.inv_freq"] = np.ones(4, np.float32)
    file = llama.save() / "model.safetensors"
    whole = file.read_bytes()
    size = int.from_bytes(whole[:8], "little")
    file.write_bytes((size + 1).to_bytes(8, "little") + whole[8 : 8 + size] + b" " + whole[8 + size :])
    assert np.array_equal(llm.logits(llama.folder, [3, 39, 0]), expected)


def test_a_config_and_its_folder_may_be_spelt_as_people_save_them(llm, llama):
    expected = llm.logits(llama.save(), [3, 39, 0])
    folder = llama.folder.rename(llm.folder / "mon modèle")
    text = json.dumps(llama.config | {"intermediate_size": 32.0}, indent=2).replace("\n}", ", // why\n}")
    (folder / "config.json").write_text(text, encoding="utf-16", newline="\r\n")
    assert np.array_equal(llm.logits(folder, [3, 39, 0]), expected)


def test_bad_shards_are_refused(llm, llama):
    (llama.save() / "model.safetensors").rename(llama.folder / "a.safetensors")
    save_file({Q_PROJ: llama.tensors[Q_PROJ]}, llama.folder / "b.safetensors")
    faults = {"b.safetensors": "in another file too", "c.safetensors": "cannot read it", "../b": "in the same folder"}
    faults["a.safetensors\0b"] = "in the same folder"
    for name, message in faults.items():
        index = {"weight_map": dict.fromkeys(llama.tensors, "a.safetensors") | {Q_PROJ: name}}
        (llama.folder / "model.safetensors.index.json").write_text(json.dumps(index))
        assert message in refusal(llm, llama.folder)


def test_bad_ids_and_options_are_refused(llm, llama):
    model = llama.save()
    assert "ids[1] is 40, outside 0..39" in refusal(llm, model, ids="1,40")
    assert "the model has 512 positions" in refusal(llm, model, ids=",".join("1" * 513))
    assert "--chunk" in refusal(llm, model, "--chunk", 0)
    assert "a float32 cache needs" in refusal(llm, model, "--dtype", "float16", "--cache-dtype", "float32")
    assert "no CUDA device" in refusal(llm, model, "--device", "cuda:99")


def test_generate_follows_the_logits_and_stops_where_it_is_told(llm, llama):
    prompt = [5, 6, 7]
    request = {"ids": prompt, "maxTokens": 6}
    events = llm.generate(llama.save(), [request])[1]
    tokens = [event["token"] for event in events]
    assert tokens == list(llm.logits(llama.folder, prompt + tokens[:-1])[2:].argmax(1))
    assert [event.get("finish") for event in events] == [None] * 5 + ["length"]

    llama.config["eos_token_id"] = tokens[0]
    answers = llm.generate(llama.save(), [request, request | {"stop": []}])
    assert answers == {1: [{"token": tokens[0], "finish": "stop"}], 2: events}


def test_each_sampling_setting_reaches_the_draw(llm, llama):
    hot = {"ids": [1], "maxTokens": 12, "temperature": 5, "seed": 0}
    changes = [{}, {}, {"seed": 1}, {"temperature": 0}, {"topK": 1}, {"topP": 0}, {"minP": 1}]
    answers = llm.generate(llama.save(), [hot | change for change in changes], "--batch-invariant")
    assert answers[1] == answers[2] != answers[3]
    assert answers[1] != answers[4] == answers[5] == answers[6] == answers[7]
    assert len({event["token"] for event in answers[1]}) > 4


def test_a_bad_request_is_refused_alone(llm, llama):
    good = {"ids": [1, 2, 3], "maxTokens": 4}
    faults = {
        b'{"ids": [1, -1]}': "ids[1] is -1, outside 0..39",
        b'{"ids": []}': "at least one token",
        b'{"ids": [1.5]}': "ids[0]: it is 1.5",
        b'{"ids": [1], "maxTokens": 65}': "does not fit: --cache-tokens allows 64 positions",
        b'{"ids": [1], "topP": 2}': "topP: it is 2, needs a number from 0 to 1",
        b'{"ids": [1], "temprature": 1}': 'did you mean "temperature"',
        b'{"ids": [1], "id": []}': "id: it is a list of 0, needs a string or an integer",
        b'{"ids": [1': "invalid JSON",
        b"[1, 2]": "needs an object",
        b"\xff\xfd": "request",
    }
    name = 'a "name"\n'
    requests = [*faults, good | {"id": name}, b" \r", {"ids": [1], "maxTokens": 64}]
    answers = llm.generate(llama.save(), requests, "--cache-tokens", 64, status=1)
    answers |= {event["line"]: [event] for event in answers.pop(None)}
    for line, message in enumerate(faults.values(), 1):
        (event,) = answers.pop(line)
        assert message in event["error"]
    assert [event["token"] for event in answers.pop(name)] == llm.tokens(llama.folder, good)
    assert {line: len(events) for line, events in answers.items()} == {len(requests): 64}


def test_a_request_without_a_seed_is_told_a_fresh_one(llm, llama):
    hot = {"ids": [1], "maxTokens": 12, "temperature": 5}
    first, second = llm.generate(llama.save(), [hot, hot], "--batch-invariant").values()
    assert first[0]["seed"] != second[0]["seed"]
    assert not any("seed" in event for event in first[1:])
    again = llm.tokens(llama.folder, hot | {"seed": second[0]["seed"]}, "--batch-invariant")
    assert again == [event["token"] for event in second]


def test_a_bad_request_is_never_reported_under_the_id_of_another(llm, llama):
    requests = [b'{"id": 0, "ids": [1], "topP": NaN}', {"id": 1, "ids": [1]}, {"ids": [-1]}, {"id": 3, "ids": [1]}]
    answers = llm.generate(llama.save(), requests, status=1)
    assert [event["line"] for event in answers.pop(None)] == [1, 3]
    assert not any("error" in event for events in answers.values() for event in events)


def test_requests_may_be_saved_as_windows_does_but_not_as_utf16(llm, llama):
    text = "".join(f'{{"id": "{name}", "ids": [1], "maxTokens": 1}}\r\n\r\n' for name in "a\u0a0a\u0100")
    expected = llm("generate", llama.save(), stdin=text.encode())
    assert expected.count("token") == 3
    assert llm("generate", llama.folder, stdin=text.encode("utf-8-sig")) == expected
    assert "is UTF-16, needs UTF-8" in llm("generate", llama.folder, stdin=text.encode("utf-16"), status=2)


def test_stop_tokens_come_from_the_generation_config_too(llm, llama):
    request = {"ids": [5, 6, 7], "maxTokens": 6}
    first = llm.tokens(llama.save(), request)[0]
    (llama.folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [39, first]}))
    assert llm.generate(llama.folder, [request]) == {1: [{"token": first, "finish": "stop"}]}


def test_a_tied_weight_may_be_stored_as_the_head(llm, llama):
    expected = llm.logits(llama.save(), [3, 39, 0])
    llama.tensors["lm_head.weight"] = llama.tensors.pop("model.embed_tokens.weight")
    assert np.array_equal(llm.logits(llama.save(), [3, 39, 0]), expected)


@pytest.mark.parametrize("change", ["replace", "overwrite", "truncate"])
def test_a_file_that_changes_under_the_engine_gives_the_old_answers_or_an_error(llm, llama, change):
    request = json.dumps({"id": "a", "ids": [1, 2], "maxTokens": 1}) + "\n"
    file = llama.save() / "model.safetensors"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([llm.program, "generate", "--model", llama.folder], text=True, **streams) as engine:
        print(request, file=engine.stdin, flush=True)
        before = engine.stdout.readline()
        other = save({name: -weight for name, weight in llama.tensors.items()})
        if change == "replace":
            file.unlink()
        file.write_bytes(b"" if change == "truncate" else other)
        after, complaint = engine.communicate(request)
    assert (after, engine.returncode) == ((before, 0) if change == "replace" else ("", 2))
    assert change == "replace" or "model.safetensors: it has changed" in complaint


def test_logits_replace_no_other_file(llm, llama):
    file = llama.save() / "model.safetensors"
    before = file.read_bytes()
    assert "is not a file of logits" in llm("logits", llama.folder, "--ids", 1, "--out", file, status=2)
    assert file.read_bytes() == before


def test_a_quantised_head_bears_huge_activations_on_columns_that_all_tokens_share(llm, make_llama):
    llama = make_llama(vocabulary=300, hidden=64)
    for name in [name for name in llama.tensors if name.endswith(("o_proj.weight", "down_proj.weight"))]:
        llama.tensors[name][:] = 0  # so that only the head is rounded
    head = llama.tensors["lm_head.weight"] = llama.tensors["model.embed_tokens.weight"][::-1] / 8
    head[:, ::32] = 0.25 + head[:, ::32] / 300
    llama.tensors["model.norm.weight"][::32] = 300
    x = llama.tensors["model.embed_tokens.weight"][:20].astype(np.float64)
    expected = x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * llama.tensors["model.norm.weight"] @ head.T
    np.testing.assert_allclose(llm.logits(llama.save(), range(20), "--weights", "int8"), expected, atol=0.1)


def test_an_endless_line_is_refused_alone(llm, llama):
    answers = llm.generate(llama.save(), [b"1" * (17 << 20), {"ids": [1], "maxTokens": 1}], status=1)
    assert "above the limit of 16 MiB" in answers[None][0]["error"]
    assert answers[2][0]["finish"] == "length"


@pytest.mark.parametrize("device", ["cpu", "cuda"] if "MKI_HOST_RUNNER" in os.environ else ["cpu"])
def test_a_request_whose_logits_are_not_finite_fails_alone_and_spoils_no_page(llm, llama, device):
    embeddings = llama.tensors["model.embed_tokens.weight"]
    llama.tensors["lm_head.weight"] = embeddings.copy()
    good = {"ids": [1, 2], "maxTokens": 3}
    expected = llm.generate(llama.save(), [good])[1]
    unused = min(set(range(3, 40)) - {event["token"] for event in expected})
    embeddings[unused] = np.nan
    options = ("--device", device, "--sequences", 2, "--cache-tokens", 64)
    answers = llm.generate(llama.save(), [{"ids": [unused] * 9, "maxTokens": 3}, good, good], *options, status=1)
    assert "not finite" in answers[1][0]["error"]
    assert answers[2] == answers[3] == expected
    assert "not finite" in refusal(llm, llama.folder, ids=unused)


def test_a_request_joins_the_one_that_is_running_and_is_answered_while_input_stays_open(llm, llama):
    command = [llm.program, "generate", "--model", llama.save(), "--cache-tokens", "1024"]
    # An id this long fills the pipe, which holds the first request back however fast the engine is.
    first = "x" * 10_000
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(json.dumps({"id": first, "ids": [1], "maxTokens": 200}), file=process.stdin, flush=True)
        process.stdout.readline()
        print(json.dumps({"id": "second", "ids": [2], "maxTokens": 2}), file=process.stdin, flush=True)
        events = [json.loads(process.stdout.readline()) for _ in range(201)]
        assert [event["id"] for event in events if "finish" in event] == ["second", first]
    assert process.returncode == 0


def test_bench_reports_both_speeds(llm, llama):
    report = json.loads(llm("bench", llama.save(), "--prompt", 8, "--generate", 2, "--json"))
    assert min(report["prefillTokensPerSecond"], report["decodeTokensPerSecond"]) > 0
    assert "does not fit" in llm("bench", llama.folder, "--prompt", 512, status=2)
