import json
import os
import pty
from pathlib import Path
from xml.etree import ElementTree

import pytest
from sample_cases import BAD_INDEX, REFUSED, RIGHT, WRONG, elewise, product, tensor


def column(rows, key):
    return [row[key] for row in rows]


def test_the_examples_pass_and_cover_every_operation(mki, examples):
    assert set(column(mki.json("run", examples), "status")) == {"pass"}
    text = "".join(path.read_text() for path in examples.glob("*.json"))
    assert [name for name in column(mki.json("ops"), "name") if f'"{name}"' not in text] == []


def test_a_wrong_result_fails_and_the_other_cases_still_run(mki):
    wrong, refused, bad_index, right = mki.json("run", mki.write(WRONG, REFUSED, BAD_INDEX, RIGHT), status=1)
    assert wrong["status"] == "fail"
    assert "2 of 3 elements differ; the worst, at [2], is 18, expected 28" in wrong["message"]
    assert (refused["status"], refused["errorKind"], refused["kernel"]) == ("error", "INVALID_ARGUMENT", None)
    assert (bad_index["status"], bad_index["errorKind"]) == ("error", "OUT_OF_RANGE")
    assert (right["status"], right["errorKind"], right["kernel"]) == ("pass", None, "MulF32Kernel")


def test_the_table_is_aligned_and_ends_with_a_count(mki):
    done = mki("run", mki.write(RIGHT, WRONG | {"name": "a longer name"}), status=1)
    lines = done.stdout.splitlines()
    assert lines[:3] == [
        "status  case           kernel",
        "pass    right          MulF32Kernel@cpu",
        "fail    a longer name  MulF32Kernel@cpu",
    ]
    assert lines[-1] == "2 cases: 1 pass, 1 fail"
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (REFUSED | {"expectError": "INVALID_ARGUMENT"}, "pass"),
        (BAD_INDEX | {"expectError": "OUT_OF_RANGE"}, "pass"),
        ({"opName": "Absent", "expectError": "NOT_FOUND"}, "pass"),
        (product(kernel="MulF16Kernel", expectError="UNSUPPORTED"), "pass"),
        (BAD_INDEX | {"expectError": "INVALID_ARGUMENT"}, "fail"),
        (product(expectError="INVALID_ARGUMENT"), "fail"),
        # The input has no elements, which is the fault of the case and not the error that it expects.
        (elewise("neg", {"dtype": "int32", "dims": [2]}, expectError="INVALID_ARGUMENT"), "error"),
        (WRONG | {"atol": 10}, "pass"),
        (WRONG | {"atol": 9}, "fail"),
        (product(outTensors=[tensor([4, 10, 18], "float16")]), "fail"),
        (product(outTensors=[tensor([4, 10, 18])] * 2), "fail"),
        (RIGHT | {"inPlace": [[0, 1]], "threads": 3}, "pass"),
        (RIGHT | {"outStrides": [[5]]}, "pass"),
    ],
)
def test_status(mki, case, expected):
    assert column(mki.json("run", mki.write(case), status=int(expected != "pass")), "status") == [expected]


def test_no_check_only_runs(mki):
    assert column(mki.json("run", mki.write(WRONG), "--no-check"), "status") == ["ran"]
    assert column(mki.json("run", mki.write(REFUSED), "--no-check", status=1), "status") == ["error"]


def test_without_libtorch_a_golden_is_skipped_visibly(mki_without_torch):
    mki = mki_without_torch
    skipped, right = mki.json("run", mki.write(product(), RIGHT))
    assert (skipped["status"], right["status"]) == ("skip", "pass")
    assert "LibTorch" in skipped["message"]
    assert column(mki.json("run", mki.write(product()), "--against", "cpu"), "status") == ["pass"]


def test_folders_are_searched_in_order_and_filtered(mki):
    for name in ["b/deep/Two.json", "b/one.json", "b/.hidden/three.json", "a.json"]:
        mki.write(RIGHT | {"name": Path(name).stem}, name=name)
    assert column(mki.json("run", "b", "a.json"), "name") == ["Two", "one", "a"]
    assert column(mki.json("run", ".", "--filter", "TW"), "name") == ["Two"]


def test_names_stay_text_in_every_output(mki):
    names = ['</testcase>&amp;"\\ ]]> µ😀', "../../up\n\x1b[2J\x00\uffff", "x" * 1000]
    arguments = ["run", mki.write(*(WRONG | {"name": name} for name in names)), "--save", "out", "--junit", "out.xml"]
    rows = mki.json(*arguments, status=1)
    assert column(rows, "name") == names
    assert sorted(column(rows, "saved")) == sorted(f"out/{path.name}" for path in (mki.folder / "out").iterdir())
    spelled = r"../../up\x0a\x1b[2J\x00\xef\xbf\xbf"
    cases = ElementTree.parse(mki.folder / "out.xml").iter("testcase")
    assert [case.get("name") for case in cases] == [names[0], spelled, names[2]]
    assert spelled in mki(*arguments, status=1).stdout


def test_junit_gives_the_file_and_line_of_each_case(mki):
    (mki.folder / "two.json").write_text(f"[{json.dumps(RIGHT)},\n\n{json.dumps(WRONG)}]")
    mki("run", "two.json", "--junit", "out.xml", status=1)
    cases = ElementTree.parse(mki.folder / "out.xml").iter("testcase")
    assert [(case.get("file"), case.get("line")) for case in cases] == [("two.json", "1"), ("two.json", "3")]


def test_nested_data_needs_no_dims_and_a_near_miss_suggests_atol(mki):
    def root_of_two(expected, **more):
        tensors = {"inTensors": [{"dtype": "float32", "data": [[2], [4]]}]}
        tensors["outTensors"] = [{"dtype": "float32", "dims": [2, 1], "data": [expected, 2]}]
        return {"opName": "Elewise", "specificParam": {"elewiseType": "ELEWISE_SQRT"}} | tensors | more

    cases = mki.write(root_of_two(1.414), root_of_two(1.5), root_of_two(1.414, atol=0.001))
    near, far, allowed = mki.json("run", cases, status=1)
    assert near["message"].endswith('add "atol": 0.001')
    assert (far["status"], "atol" in far["message"], allowed["status"]) == ("fail", False, "pass")
    ragged = root_of_two(1) | {"inTensors": [{"dtype": "float32", "data": [[2], [4, 4]]}]}
    assert "needs a list of 1 for axis 1" in mki("run", mki.write(ragged), status=2).stderr


def test_junit_counts_each_status(mki_without_torch):
    mki = mki_without_torch
    mki("run", mki.write(RIGHT, WRONG, WRONG, REFUSED, product()), "--junit", "reports/out.xml", status=1)
    suite = ElementTree.parse(mki.folder / "reports/out.xml").find("testsuite")
    assert [suite.get(key) for key in ["tests", "failures", "errors", "skipped"]] == ["5", "2", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], ["failure"], ["error"], ["skipped"]]


@pytest.mark.parametrize("command", ["run", "explain", "bench"])
def test_an_absent_gpu_is_a_device_error(mki, command):
    (row,) = mki.json(command, mki.write(RIGHT), "--device", "cuda:999", status=1)
    assert row["errorKind"] == "DEVICE_ERROR"
    assert "cuda" in row["message"].lower()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "subcommand is required"),
        (["explian"], 'did you mean "explain"?'),
        (["tune", "cases.json", "--seconds", "0"], "needs more than 0"),
        (["ops", "Gahter"], 'did you mean "GatherOperation"?'),
        (["run"], "paths is required"),
        (["run", "absent.json"], "absent.json: cannot read it"),
        (["run", "cases.json", "typo.json", "--json"], 'typo.json:1:3: [0]: unknown key "opNme"'),
        (["run", "empty.json"], "no cases"),
        (["run", "cases.json", "--filter", "absent"], '"absent"'),
        (["run", "cases.json", "--device", "gpu"], "use cpu, cuda or cuda:N"),
        (["run", "cases.json", "--threads", "0"], "--threads"),
        (["run", "cases.json", "--against", "cpu", "--no-check"], "excludes"),
        (["explain", "cases.json", "--target", "h1000"], "a100, h100, h200, l40s or rtx4090"),
        (["bench", "cases.json", "--seconds", "nan"], "--seconds"),
    ],
)
def test_unusable_input_has_status_2(mki, arguments, cause):
    mki.write(RIGHT)
    mki.write({"opNme": "Fill"}, name="typo.json")
    mki.write(name="empty.json")
    done = mki(*arguments, status=2)
    assert cause in done.stderr
    assert done.stdout == "" or "error" in done.stdout  # `run` also reports a file among its cases


@pytest.mark.parametrize("option", ["--save", "--junit"])
def test_an_unwritable_file_is_reported_after_the_results(mki, option):
    done = mki("run", mki.write(RIGHT), option, "cases.json/below", status=2)
    assert "cannot write it" in done.stderr
    assert "1 case: 1 pass" in done.stdout


def test_a_terminal_sees_progress(mki):
    screen, terminal = pty.openpty()
    mki("run", mki.write(RIGHT, RIGHT), stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"[2/2] right" not in shown:
        shown += os.read(screen, 4096)  # raises at the end of the output
    os.close(screen)
    assert b"[1/2] right" in shown
