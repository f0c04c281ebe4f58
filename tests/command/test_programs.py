"""Programs in JSON, through run, explain and bench."""

import copy
import re

import numpy as np
import pytest
from safetensors.numpy import load_file


def call(function, inputs, output, **keys):
    param = {"elewiseType": function}
    return {"opName": "Elewise", "specificParam": param, "inputs": inputs, "outputs": [output], **keys}


# y = x * w + w, and total += the last row of y.
AFFINE = {
    "name": "affine",
    "tokens": {"max": 8, "run": 2},
    "inputs": {
        "x": {"dtype": "float32", "dims": ["tokens", 2], "data": [[1, 2], [3, 4]]},
        "w": {"dtype": "float32", "dims": [2], "data": [10, 100]},
    },
    "states": {"total": {"dtype": "float32", "dims": [1, 2], "fill": 1}},
    "nodes": [
        call("mul", ["x", "w"], "product"),
        call("add", ["product", "w"], "y"),
        {"view": "narrow", "inputs": ["y"], "axis": 0, "start": "Tokens - 1", "length": 1, "outputs": ["last"]},
        call("add", ["total", "last"], None, into=["total"]),
    ],
    "outputs": ["y"],
}


def changed(*path, to):
    program = copy.deepcopy(AFFINE)
    place = program
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = to
    return program


def test_the_examples_agree_with_libtorch(mki, examples):
    reports = mki.json("run", examples.parent / "programs")
    assert {report["status"] for report in reports} == {"pass"}


def test_outputs_and_states_are_saved_by_name(mki):
    (report,) = mki.json("run", mki.write(AFFINE), "--save", "out")
    saved = load_file(mki.folder / report["saved"])
    assert report["status"] == "pass"
    assert {name: tensor.tolist() for name, tensor in saved.items()} == {
        "y": [[20, 300], [40, 500]],
        "total": [[41, 501]],
    }


def test_expected_results_decide_without_libtorch(mki_without_torch):
    mki = mki_without_torch
    np.save(mki.folder / "y.npy", np.array([[20, 300], [40, 500]], np.float32))
    right = changed("expected", to={"y": {"file": "y.npy"}})
    wrong = changed("expected", to={"total": {"dtype": "float32", "dims": [1, 2], "data": [41, 502]}})
    reports = mki.json("run", mki.write(right, wrong, AFFINE), status=1)
    assert [report["status"] for report in reports] == ["pass", "fail", "skip"]
    assert reports[1]["message"].startswith("total: ")


def test_a_node_that_misses_its_golden_fails_the_program(mki):
    program = changed("nodes", 0, to=call("exp", ["x"], "product")) | {"atol": 0, "rtol": 0, "tokens": {"max": 500}}
    program["inputs"]["x"].pop("data")
    (report,) = mki.json("run", mki.write(program), status=1)
    assert report["status"] == "fail"
    assert report["message"].startswith('node 0 "product" (ELEWISE_EXP): ')


def test_a_refused_node_is_an_error_of_its_case_alone(mki):
    bad = changed("inputs", "w", to={"dtype": "float32", "dims": [3]})
    cases = mki.write(bad, bad | {"expectError": "INVALID_ARGUMENT"}, AFFINE | {"expectError": "OUT_OF_RANGE"}, AFFINE)
    reports = mki.json("run", cases, status=1)
    assert [report["status"] for report in reports] == ["error", "pass", "fail", "pass"]
    assert 'node 0 "product" (ELEWISE_MUL) of x[tokens, 2], w[3]: ' in reports[0]["message"]
    assert mki.json("explain", cases, status=1)[0]["message"] == reports[0]["message"]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("nodes", 1, "inputs", 0), "prodcut", 'nodes[1].inputs[0]: no tensor is called "prodcut"; did you mean "pro'),
        (("nodes", 0, "inputs", 0), "last", 'there is a cycle: "last" depends on "product", which is made by this'),
        (("nodes", 0, "inputs", 0), "product", 'there is a cycle: "product" is made by this node'),
        (("nodes",), [call("neg", ["h"], "y"), call("neg", ["x"], "h")], "made by nodes[1], which must come first"),
        (("nodes", 1, "outputs"), ["x"], 'there is a tensor called "x" already'),
        (("nodes", 1, "outputs"), ["y", "z"], "the node has only 1 output"),
        (("nodes", 0, "opName"), "Elewize", 'did you mean "ElewiseOperation"'),
        (("nodes", 0, "input"), [], 'unknown key "input"; did you mean "inputs"'),
        (("nodes", 2, "start"), "tokens/2", 'needs an integer, or a text such as "tokens"'),
        (("nodes", 2, "inputs"), [None], "needs the name of one tensor"),
        (("nodes", 2, "view"), "slice", 'unknown name "slice"'),
        (("inputs", "x", "dims", 0), f"{2**62}*tokens", "overflows"),
        (("inputs", "x"), {"dtype": "int32", "dims": [2]}, 'needs "data", "fill", "random" or "file"'),
        (("inputs", "w"), {"file": "absent.npy"}, "absent.npy"),
        (("inputs", "w"), {"dtype": "float32", "dims": [2], "file": "short.bin"}, "short.bin has 1 elements"),
        (("tokens", "run"), 9, "tokens.run"),
        (("outputs",), ["why"], 'no tensor is called "why"'),
        (("expected",), {"product": {}}, 'no output or state is called "product"'),
        (("opName",), "Copy", 'unknown key "opName"'),
        (("formatVersion",), 2, "newer than this library"),
    ],
)
def test_a_bad_file_says_where_and_why(mki, path, value, message):
    (mki.folder / "short.bin").write_bytes(bytes(4))
    stderr = mki("run", mki.write(changed(*path, to=value)), status=2).stderr
    assert re.match(r"mki: cases\.json:1:\d+: ", stderr)
    assert message in stderr


def test_explain_shows_what_was_fused(mki):
    cases = mki.write(AFFINE, changed("fuse", to=False), changed("nodes", 0, "tile", to=[1, 2]))
    fused, separate, tiled = mki.json("explain", cases)
    assert [(node["chosen"], node["fused"], node["inputs"]) for node in fused["nodes"]] == [
        ("ChainKernel", ['node 0 "product" (ELEWISE_MUL)', 'node 1 "y" (ELEWISE_ADD)'], ["x", "w"]),
        ("AddF32Kernel", [], ["total", "last"]),
    ]
    assert (fused["tokens"], fused["arenaBytes"], separate["arenaBytes"]) == (2, 0, 8 * 2 * 4)
    assert [node["tile"] or None for node in tiled["nodes"]] == [[1, 2], None, None]
    assert 'fused from node 0 "product"' in mki("explain", cases).stdout


def test_a_pin_in_the_environment_is_not_fused_away(mki):
    mki.environment["MKI_PIN"] = "MulF32Kernel,AddF32Kernel"
    (plan,) = mki.json("explain", mki.write(AFFINE))
    assert [node["decidedBy"] for node in plan["nodes"]] == ["pin"] * 3


def test_a_drawing_keeps_names_as_text(mki):
    name = 'a"] evil [x="\\N &lt;\n'
    cases = mki.write(changed("nodes", 3, "name", to=name) | {"name": name})
    dot = mki("explain", cases, "--dot").stdout
    assert dot.count(r"a\"] evil [x=\"\\N &amp;lt; ") == 2
    bare = re.sub(r'"(?:[^"\\\n]|\\.)*"', "TEXT", dot)
    assert "evil" not in bare
    assert re.findall(r"(\w+) -> (\w+)", bare) == [
        ("t0", "n0"),
        ("t1", "n0"),
        ("n0", "t3"),
        ("t2", "n1"),
        ("n0", "n1"),
        ("n1", "t2"),
    ]
    assert "draws programs" in mki("explain", mki.write({"opName": "Fill"}), "--dot", status=2).stderr


def test_bench_times_a_program_beside_its_separate_calls(mki):
    (report,) = mki.json("bench", mki.write(AFFINE), "--seconds", "0.01")
    assert report["status"] == "pass"
    assert all(report[key] > 0 for key in ("microseconds", "byNameMicroseconds", "torchMicroseconds"))


def test_a_recording_has_each_node_as_a_case_that_runs(mki):
    cases = mki.write(AFFINE)
    mki.environment["MKI_RECORD"] = "calls"
    mki("run", cases, "--no-check")
    del mki.environment["MKI_RECORD"]
    reports = mki.json("run", "calls")
    assert {report["status"] for report in reports} == {"pass"}
    assert sorted(report["kernel"] for report in reports) == ["AddF32Kernel", "AddF32Kernel", "MulF32Kernel"]


def test_a_trace_has_the_program_and_its_fused_nodes(mki):
    mki.environment["MKI_TRACE"] = "trace.json"
    mki("run", mki.write(AFFINE), "--no-check")
    trace = (mki.folder / "trace.json").read_text()
    assert all(name in trace for name in ("affine", "Chain", "AddF32Kernel"))


def test_tune_takes_the_nodes_that_have_a_choice(mki):
    rows = mki.json("tune", mki.write(AFFINE), "--out", "tuning.json", "--seconds", "0.01")
    assert [row["name"] for row in rows] == ["affine: node 2 (ELEWISE_ADD)"]
