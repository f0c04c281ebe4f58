"""Which kernel wins depends on the machine, so these tests ask only that the file and the report agree."""

import json
import os
import subprocess

import pytest
from sample_cases import BAD_INDEX, REFUSED, elewise, product

QUICKLY = ("--seconds", "0.01")
STRIDED_PRODUCT = {
    "opName": "ElewiseOperation",
    "specificParam": {"elewiseType": "ELEWISE_MUL"},
    "inTensors": [{"dtype": "float32", "dims": ["tokens"]}] * 2,
    "tokens": [3, 4],
    "kernel": "MulF32StridedKernel",
    "tile": [2],
}


def write_tuning(mki, *records, **hardware):
    """A file with those records, for this machine or for one that differs from it."""
    mki("tune", mki.write(product(kernel="MulF32Kernel"), name="pinned.json"), "--out", "tuning.json")
    path = mki.folder / "tuning.json"
    tuning = json.loads(path.read_text())
    tuning["machines"] = [{"hardware": tuning["machines"][0]["hardware"] | hardware, "records": records}]
    path.write_text(json.dumps(tuning))
    return path


def test_the_winners_and_only_they_decide_afterwards(mki):
    rows = [
        elewise("add", *[{"dtype": "float32", "dims": [count, 256]}] * 2, name=f"{count}") for count in (20, 31, 33)
    ]
    cases = mki.write(*rows, product(kernel="MulF32Kernel"))
    tuned = mki.json("tune", cases, "--out", "tuning.json", *QUICKLY)
    assert [row["tokens"] for row in tuned] == [[17, 32], [17, 32], [33, 64], None]
    assert [row["status"] == "skip" for row in tuned] == [False, True, False, True]
    tried = {(each["kernel"], each["tile"] is None) for each in tuned[0]["candidates"]}
    assert tried == {(kernel, plain) for kernel in ("AddF32Kernel", "AddF32StridedKernel") for plain in (False, True)}

    explained = mki.json("explain", cases, "--tuning", "tuning.json")
    for timed, planned in [(tuned[0], explained[0]), (tuned[0], explained[1]), (tuned[2], explained[2])]:
        assert (timed["status"] == "tuned") == (timed["speedup"] > 1 + timed["noise"])
        assert (planned["decidedBy"] == "tuning") == (timed["status"] == "tuned")
        assert planned["chosen"] == timed["kernel"]


def test_a_failing_case_is_reported_and_the_others_are_tuned(mki):
    rows = mki.json("tune", mki.write(REFUSED, BAD_INDEX, product()), *QUICKLY, status=1)
    assert [row["errorKind"] for row in rows] == ["INVALID_ARGUMENT", "OUT_OF_RANGE", None]
    assert json.loads((mki.folder / "tuning.json").read_text())["formatVersion"] == 1


def test_the_option_and_the_variable_load_a_file(mki):
    write_tuning(mki, STRIDED_PRODUCT)
    cases = mki.write(product())
    (row,) = mki.json("explain", cases, "--tuning", "tuning.json")
    assert (row["decidedBy"], row["chosen"], row["tile"]) == ("tuning", "MulF32StridedKernel", [2])
    mki.environment["MKI_TUNING"] = "tuning.json"
    assert mki.json("run", cases)[0]["kernel"] == "MulF32StridedKernel"


@pytest.mark.parametrize(
    ("change", "hardware", "warning"),
    [
        ({}, {"processor": "Another Processor"}, "other hardware, Another Processor"),
        ({"kernel": "GoneKernel"}, {}, 'no kernel is called "GoneKernel"'),
        ({"opName": "GoneOperation"}, {}, 'no operation is called "GoneOperation"'),
        ({"specificParam": {"goneField": 1}}, {}, "goneField"),
    ],
)
def test_a_record_that_does_not_apply_is_ignored_with_one_warning_and_kept(mki, change, hardware, warning):
    path = write_tuning(mki, STRIDED_PRODUCT | change, **hardware)
    done = mki("explain", mki.write(product(), product()), "--tuning", path, "--json")
    assert [row["decidedBy"] for row in json.loads(done.stdout)] == ["order", "order"]
    assert done.stderr.count(warning) == 1
    mki("tune", "cases.json", "--out", path, *QUICKLY)
    assert json.loads(path.read_text())["machines"][0]["records"][0] == STRIDED_PRODUCT | change


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("]}]}]}", "]}", "tuning.json:1:"),
        ('"formatVersion": 1', '"formatVersion": 2', "version 2 is newer"),
        ('"formatVersion": 1,', "", '"formatVersion" is missing'),
        ('"tile": [2]', '"tile": [0]', "records[0].tile[0]"),
        ("[3, 4]", "[4, 3]", "records[0].tokens[1]"),
        ('"kernel"', '"kernal"', 'did you mean "kernel"'),
    ],
)
def test_a_damaged_file_is_an_error_and_is_not_overwritten(mki, old, new, cause):
    path = write_tuning(mki, STRIDED_PRODUCT)
    damaged = path.read_text().replace(old, new)
    path.write_text(damaged)
    cases = mki.write(product())
    assert cause in mki("run", cases, "--tuning", "tuning.json", status=2).stderr
    assert cause in mki("tune", cases, "--out", "tuning.json", status=2).stderr
    assert path.read_text() == damaged


def test_an_interrupted_run_leaves_the_old_file_whole(mki):
    path = write_tuning(mki, STRIDED_PRODUCT)
    before = path.read_bytes()
    command = [os.environ["MKI_COMMAND"], "tune", mki.write(product()), "--out", path, "--seconds", "1000"]
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(command, cwd=mki.folder, timeout=0.5)
    assert path.read_bytes() == before


def test_the_nodes_of_a_program_obey_a_file(mki):
    write_tuning(mki, STRIDED_PRODUCT)
    case = product()
    node = {"opName": case["opName"], "specificParam": case["specificParam"], "inputs": ["a", "b"], "outputs": ["y"]}
    cases = mki.write({"inputs": dict(zip("ab", case["inTensors"], strict=True)), "nodes": [node], "outputs": ["y"]})
    (row,) = mki.json("explain", cases, "--tuning", "tuning.json")[0]["nodes"]
    assert (row["decidedBy"], row["chosen"], row["tile"]) == ("tuning", "MulF32StridedKernel", [2])
    assert mki.json("run", cases, "--tuning", "tuning.json")[0]["status"] == "pass"
