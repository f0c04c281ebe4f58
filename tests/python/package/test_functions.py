"""The typed functions. NumPy computes what is expected."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mki
from mki._calling import FUNCTIONS, LIST_FIELDS

X = np.array([[1, -2, 3], [-4, 5, 0.5]], np.float32)
POSITIVE = np.abs(X)
SIGMOID = 1 / (1 + np.exp(-X))


def test_every_operation_has_a_documented_function_and_dir_shows_only_the_api():
    assert {function.operation for function in FUNCTIONS.values()} == mki.ops().keys()
    assert all("→" in getattr(mki, name).__doc__ for name in FUNCTIONS)
    assert [name for name in dir(mki) if name.startswith("_")] == ["__version__"]
    assert {"os", "importlib", "Function"}.isdisjoint(dir(mki))
    lists = {param["name"] for each in mki.ops().values() for param in each["params"] if param["kind"] == "integerList"}
    assert lists == set(LIST_FIELDS)


@pytest.mark.parametrize(
    ("name", "inputs", "keywords", "expected"),
    [
        ("add", (X, 1), {}, X + 1),
        ("sub", (1, X), {}, 1 - X),
        ("maximum", (X, 0), {}, np.maximum(X, 0)),
        ("logical_and", (X > 0, X < 2), {}, (X > 0) & (X < 2)),
        ("where", (X > 0, X, 7), {}, np.where(X > 0, X, 7)),
        ("rsqrt", (POSITIVE,), {}, POSITIVE**-0.5),
        ("cast", (X, np.int32), {}, X.astype(np.int32)),
        ("silu", (X,), {}, X * SIGMOID),
        ("swiglu", (X, X), {"up_offset": 1}, X * SIGMOID * (X + 1)),
        ("rms_norm", (X,), {"epsilon": 0}, X / np.sqrt((X * X).mean(1, keepdims=True))),
        ("sum", (X,), {"axes": 1}, X.sum(1)),
        ("max", (X, (0, 1)), {"keep_dims": True}, X.max(keepdims=True)),
        ("argmin", (X, 0), {}, X.argmin(0)),
        ("matmul", (X, X), {"transpose_b": True}, X @ X.T),
        ("linear", (X, X), {"bias": X[0, :2]}, X @ X.T + X[0, :2]),
        ("concat", ([X, X],), {"axis": 1}, np.hstack([X, X])),
        ("concat", (X, X), {}, np.vstack([X, X])),
        ("fill", (2.5, 3), {}, np.full(3, 2.5, np.float32)),
        ("fill", (np.array(7),), {"dims": [2]}, np.array([7, 7])),
        ("sample", (X,), {"temperature": 0.7, "top_k": 1}, np.array([2, 1])),
        ("sample", (X, 0), {}, np.array([2, 1])),
    ],
)
def test_a_function_gives_numpys_result(name, inputs, keywords, expected):
    result = getattr(mki, name)(*inputs, **keywords)
    assert result.dtype == expected.dtype
    assert_allclose(result, expected, rtol=1e-6)


def test_several_outputs_come_as_a_tuple_and_out_is_obeyed():
    assert_array_equal(mki.top_k(X, 1)[1], [[2], [1]])
    assert_array_equal(mki.rms_norm(X, residual=X)[1], 2 * X)
    (whole,) = mki.split(X, sizes=2)
    assert_array_equal(whole, X)
    out = np.empty_like(X)
    assert mki.neg(X, out=out, threads=1, require="batchInvariant") is out


def test_only_a_seed_repeats_the_draws():
    logits = np.zeros((16, 1000), np.float32)
    assert not np.array_equal(mki.sample(logits), mki.sample(logits))
    assert_array_equal(mki.sample(logits, rand_seed=0), mki.sample(logits, rand_seed=0))


def test_a_mistake_names_the_argument_and_the_choices():
    with pytest.raises(TypeError, match='sum has no argument "axis"; it has x, axes, keep_dims, out'):
        mki.sum(X, axis=1)
    with pytest.raises(ValueError, match=r"the argument format.*PACK_INT8"):
        mki.pack_weight(X, "int3")
    with pytest.raises(ValueError, match="the argument keep_dims"):
        mki.sum(X, keep_dims="yes")
    with pytest.raises(TypeError, match=r"input 1 \(weight\): it has the type list"):
        mki.linear(X, [1.0])
    with pytest.raises(TypeError, match=r"1\.5 is no int64"):
        mki.sample(X, top_k=1.5)
    with pytest.raises(ValueError, match="h1000"):
        mki.explain("Softmax", X, target="h1000")
    with pytest.raises(ValueError, match="NormOperation"):
        mki.ops("Nrom")
    assert mki.ops("Norm") == mki.ops()["NormOperation"]


def test_a_tuning_file_decides(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.json"):
        mki.load_tuning(tmp_path / "absent.json")
    (tmp_path / "case.json").write_text('{"opName": "Softmax", "inTensors": [{"dtype": "float32", "dims": [2]}]}')
    mki_command = Path(mki.__file__).parents[2] / "bin/mki"
    subprocess.run([mki_command, "tune", "case.json", "--out", "tuning.json"], cwd=tmp_path, check=True)
    tuning = json.loads((tmp_path / "tuning.json").read_text())
    inputs = [{"dtype": "float32", "dims": [2, 64]}] * 2
    tuning["machines"][0]["records"] = [{"opName": "LinearOperation", "inTensors": inputs, "kernel": "LinearF32Kernel"}]
    (tmp_path / "tuning.json").write_text(json.dumps(tuning))
    program = """import mki
x = mki.TensorDesc("float32", (2, 64))
print(mki.plan("Linear", x, x).kernel)
mki.load_tuning("tuning.json")
print(mki.plan("Linear", x, x).kernel)"""
    printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.split() == ["LinearF32DotsKernel", "LinearF32Kernel"]


def test_a_script_passes_mypy_and_each_mistake_in_one_does_not(tmp_path):
    script = """
import numpy as np
from numpy.typing import NDArray
import mki

def layer(x: NDArray[np.float32], weight: mki.PackedWeight) -> NDArray[np.float32]:
    normed, total = mki.rms_norm(x, residual=x, epsilon=1e-6)
    return mki.add(mki.gelu(mki.linear(normed, weight, threads=1)), mki.mul(mki.sum(total, axes=1), 2))

program = mki.Program(max_tokens=8)
value: mki.Value = mki.softmax(program.input("x", "float32", (mki.TOKENS, 4))).reshape(-1, 2)
y: NDArray[np.float32] = mki.rms_norm(layer(np.ones((1, 4), np.float32), mki.pack_weight(np.ones((4, 4)), "int8")))
"""
    mistakes = ["mki.sum(y, axis=1)", 'mki.softmax(y, axis="last")', 'mki.pack_weight(y, "int3")', "mki.relu([1.0])"]
    (tmp_path / "script.py").write_text(script + "\n".join(mistakes))
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "--config-file=config", "script.py"]
    (tmp_path / "config").write_text(
        "[mypy]\n[mypy-torch.*,transformers.*]\nfollow_imports = skip\nfollow_imports_for_stubs = true\n"
    )
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    faulty = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert faulty == {script.count("\n") + 1 + index for index in range(len(mistakes))}, report
