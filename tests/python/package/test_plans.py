"""`mki.plan`, `mki.explain` and `mki.ops`, and the package's types."""

import ast
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mki

X = np.arange(6, dtype=np.float32).reshape(2, 3)
MUL = {"elewiseType": "mul"}


def test_a_plan_runs_again_on_other_arrays():
    plan = mki.plan("Elewise", mki.TensorDesc(np.float32, (2, 3), strides=(3, 1)), X[0], **MUL)
    (output,) = plan.outputs
    assert (plan.kernel, plan.device, plan.scratch_bytes) == ("MulF32Kernel", "cpu", 0)
    assert (output.dtype, output.shape, output.strides, output.nbytes) == ("float32", (2, 3), (3, 1), 24)
    out = np.empty_like(X)
    for row in X:
        assert_array_equal(plan(X, row), X * row)
        assert plan(X + 1, b=row, c=None, out=out) is out
        assert_array_equal(out, (X + 1) * row)


def test_a_plan_refuses_what_it_was_not_made_for():
    plan = mki.plan("Copy", X, out=np.empty((3, 2), np.float32).T)
    with pytest.raises(ValueError, match=r"input 0 is float32\[3, 2\].*, but the plan is for float32\[2, 3\]"):
        plan(X.T)
    with pytest.raises(ValueError, match=r"output 0 is float32\[2, 3\], but the plan is for .* strides"):
        plan(X)
    with pytest.raises(TypeError, match='no "kernel"'):
        plan(X, kernel="CopyKernel")
    with pytest.raises(ValueError, match=r"dims \[-1\] have a negative extent"):
        mki.TensorDesc("float32", [-1])


def test_wishes_choose_the_kernel():
    assert mki.plan("Elewise", X, X, kernel="mulf32stridedkernel", **MUL).kernel == "MulF32StridedKernel"
    for promises in ("strided", {"repeatable", "strided"}):
        assert mki.plan("Elewise", X, X, require=promises, **MUL).kernel == "MulF32StridedKernel"
    large = mki.TensorDesc("float32", (1024, 1024))
    tilings = [mki.explain("Elewise", large, large, threads=threads, **MUL)["tiling"] for threads in (1, 4)]
    assert tilings[0] != tilings[1]


def test_explain_gives_every_verdict_without_memory_or_a_device():
    huge = mki.TensorDesc("float16", (2**20, 2**20))
    report = mki.explain("Elewise", huge, huge, **MUL)
    assert (report["chosen"], report["outTensors"]) == ("MulF16Kernel", [{"dtype": "float16", "dims": [2**20] * 2}])
    verdicts = {candidate["kernel"]: candidate for candidate in report["candidates"]}
    assert "needs float32" in verdicts["MulF32Kernel"]["reason"]
    assert mki.explain("Elewise", huge, huge, target="h100", **MUL)["device"] == "cuda:0"


def test_explain_says_why_a_call_is_invalid():
    for report in (mki.explain("Elewise", X, X.T, **MUL), mki.explain("Copy", X, out=X.T)):
        assert (report["chosen"], report["errorKind"]) == (None, "INVALID_ARGUMENT")
        assert "[3, 2]" in report["message"]


def test_ops_describes_each_operation():
    gather = mki.ops()["GatherOperation"]
    assert [each["name"] for each in gather["inputs"]] == ["x", "indices"]
    assert {"name": "axis", "kind": "integer", "default": 0, "optional": False} in gather["params"]


def test_no_parameter_or_input_is_hidden_by_an_option():
    names = {each["name"] for operation in mki.ops().values() for each in operation["inputs"] + operation["params"]}
    assert "axis" in names
    assert names.isdisjoint({"out", "kernel", "require", "threads", "tile", "stream", "target"})


def test_the_reports_have_the_keys_that_their_types_declare():
    assert set(mki.explain("Copy", X)) == mki.Explanation.__required_keys__
    assert set(mki.ops()["CopyOperation"]) == mki.OperationInfo.__required_keys__


def test_the_stub_declares_what_the_module_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    stub = ast.parse(Path(mki.__file__).with_name("_core.pyi").read_text(encoding="utf-8"))
    declared = {node.name: node for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    del declared["Array"]
    assert set(declared) == public(vars(mki._core))
    for name, node in declared.items():
        if isinstance(node, ast.ClassDef):
            assert public(member.name for member in node.body) == public(vars(getattr(mki._core, name)))
