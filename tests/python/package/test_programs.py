"""`mki.Program`. NumPy computes what is expected."""

import gc
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch
from foreign import Foreign
from numpy.testing import assert_allclose, assert_array_equal

import mki
from source_tree import ROOT

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.standard_normal((6, 32), np.float32)


def tokens(count):
    return RANDOM.standard_normal((count, 32), np.float32)


def layer():
    program = mki.Program("layer", max_tokens=64)
    x = program.input("x", np.float32, ("tokens", 32))
    y = mki.relu(mki.linear(x, mki.pack_weight(WEIGHT)) * 2 - np.float32(1)) + WEIGHT[:, 0]
    program.output("y", y)
    program.output("last", y.reshape(-1, 2, 3).permute(0, 2, 1).narrow(0, -1, 1))
    return program


def expected_of(x):
    y = np.maximum(2 * x @ WEIGHT.T - 1, 0) + WEIGHT[:, 0]
    return y, y[-1:].reshape(1, 2, 3).swapaxes(1, 2)


def test_it_runs_on_any_token_count_and_outlives_its_recording():
    compiled = layer().compile()
    gc.collect()
    for count in (64, 1, 7):
        x = tokens(count)
        for actual, expected in zip(compiled(x=x), expected_of(x), strict=True):
            assert_allclose(actual, expected, atol=1e-5)


def test_outputs_are_of_the_inputs_library_or_the_callers_own():
    compiled, x, y = layer().compile(), tokens(3), np.empty((3, 6), np.float32)
    assert [type(each) for each in compiled(x=torch.from_numpy(x))] == [torch.Tensor] * 2
    assert_allclose(np.from_dlpack(compiled(x=Foreign(x))[0]), expected_of(x)[0], atol=1e-5)
    compiled.bind(x=x, y=y)
    assert compiled()[0] is y
    assert_allclose(y, expected_of(x)[0], atol=1e-5)


def test_it_explains_what_was_fused():
    explanation = layer().explain(2)
    assert explanation["tokens"] == 2
    assert [len(node["fused"]) for node in explanation["nodes"]][:2] == [0, 3]
    assert not any(node["fused"] for node in layer().explain(fuse=False)["nodes"])
    with pytest.raises(ValueError, match="h1000"):
        layer().explain(target="h1000")


def test_the_saved_form_loads_with_its_numbers_and_passes_as_a_case(tmp_path):
    program, x = layer(), tokens(5)
    program.save(tmp_path / "layer.json")
    compiled = mki.Program.load(tmp_path / "layer.json").compile()
    with pytest.raises(ValueError, match="constant"):
        compiled(x=x)
    compiled.bind(**program.constants)
    assert_allclose(compiled(x=x)[0], expected_of(x)[0], atol=1e-5)
    subprocess.run([Path(mki.__file__).parents[2] / "bin/mki", "run", tmp_path / "layer.json"], check=True)


def test_a_file_that_a_person_typed_loads_or_says_where_it_is_wrong(tmp_path):
    example = ROOT / "examples/programs/transformer_layer.json"
    (tmp_path / "typed.json").write_text("// a comment\n" + example.read_text(), encoding="utf-16")
    assert mki.Program.load(tmp_path / "typed.json").explain() == mki.Program.load(example).explain()
    with pytest.raises(ValueError, match=r"the program:1:\d+.*no tensor is called"):
        mki.Program.from_json('{"nodes": [{"opName": "Copy", "inputs": ["x"], "outputs": ["y"]}], "outputs": ["y"]}')


def test_states_last_from_run_to_run():
    program = mki.Program(max_tokens=4)
    x = program.input("x", "float32", (mki.TOKENS, 1))
    total = program.state("total", "float32", (1,))
    starts, slots = program.input("starts", "int64", (2,)), program.input("slots", "int64", ("tokens",))
    window = np.zeros((1, 1, 1), np.float32)
    y, _ = mki.causal_conv(
        x, np.float32([[10, 1]]), None, program.state("window", window), starts, np.array([0]), slots
    )
    mki.add(total, mki.sum(y, 0), out=total)
    compiled, sums = program.compile(), np.zeros(1, np.float32)
    assert compiled(x=np.float32([[1], [2]]), starts=np.array([0, 2]), slots=np.array([-1, 0]), total=sums) is None
    compiled(x=np.float32([[3]]), starts=np.array([0, 1]), slots=np.array([0]), total=sums)
    assert (sums.item(), window.item()) == (1 + 12 + 23, 3)


def test_imported_weights_special_numbers_and_settings_for_each_row():
    blocks = gguf.quants.quantize(np.eye(32, dtype=np.float32), gguf.GGMLQuantizationType.Q8_0)
    program = mki.Program(max_tokens=8)
    logits = mki.gather(mki.import_weight(blocks, source="Q8_0"), program.input("ids", "int32", ("tokens",)))
    with pytest.raises(ValueError, match="needs rng or rand_seed"):
        mki.sample(logits)
    program.output("drawn", mki.sample(mki.where(mki.greater(logits, 0.5), logits, -np.inf), 0.7, rand_seed=1))
    assert_array_equal(program.compile()(ids=np.int32([31, 4, 9])), [31, 4, 9])


def test_mistakes_are_named():
    compiled = layer().compile()
    with pytest.raises(TypeError, match='no input, state or output "X"; did you mean "x"'):
        compiled(X=tokens(1))
    with pytest.raises(ValueError, match="65"):
        compiled(x=tokens(65))
    with pytest.raises(ValueError, match="float64"):
        compiled(x=tokens(1).astype(float))
    with pytest.raises(ValueError, match="y: the program writes it, but it is read-only"):
        compiled(x=tokens(1), y=np.broadcast_to(np.float32(0), (1, 6)))
    program = mki.Program(max_tokens=2)
    x = program.input("x", "int32", ("tokens", 3))
    with pytest.raises(ValueError, match="no value of this program"):
        x + mki.Program().input("x", "int32", (3,))
    with pytest.raises(TypeError, match=r"2\.5 is no int32"):
        x * 2.5
    with pytest.raises(TypeError, match="only the typed functions"):
        mki.run("Copy", x)
    with pytest.raises(ValueError, match=r"x\[tokens, 3\]"):
        x + np.zeros(4, np.int32)


def test_a_program_adjusts_a_copy_of_its_input_and_writes_the_scales_of_an_int8_cache():
    program = mki.Program()
    logits = program.input("logits", "float32", (1, 2))
    program.output("adjusted", mki.adjust_logits(logits, np.array([[1]]), repetition=2))
    k = program.input("k", "float32", (1, 1, 2))
    caches = [program.state(name, "int8", (1, 1, 1, 2)) for name in ("keys", "values")]
    scales = [program.state(name, "float32", (1, 1, 1)) for name in ("k_scales", "v_scales")]
    mki.kv_cache_write(k, k, *caches, np.array([0]), *scales)
    given = {"logits": np.array([[4, 4]], np.float32), "k": np.array([[[254, -2]]], np.float32)}
    given |= {name: np.zeros((1, 1, 1, 2), np.int8) for name in ("keys", "values")}
    given |= {name: np.zeros((1, 1, 1), np.float32) for name in ("k_scales", "v_scales")}
    assert program.compile()(**given).tolist() == [[4, 2]]
    assert [given[name].ravel().tolist() for name in ("logits", "values", "v_scales")] == [[4, 4], [127, -1], [2]]
