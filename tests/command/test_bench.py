"""What is timed and how it is judged. No test here depends on how long anything takes."""

import pytest
from sample_cases import BAD_INDEX, RIGHT, WRONG, elewise, product, tensor

QUICK = ("--seconds", "0.01")


def test_every_figure_is_reported(mki):
    plain, in_place = mki.json("bench", mki.write(product(minSpeedup=0), product(inPlace=[[0, 0]], threads=3)), *QUICK)
    for row in plain, in_place:
        assert (row["status"], row["kernel"]) == ("pass", "MulF32Kernel")
        for key in ["microseconds", "byNameMicroseconds", "torchMicroseconds", "limitMicroseconds", "speedup"]:
            assert row[key] > 0
        assert 0 < row["limitShare"] <= 1
        assert row["gigabytesPerSecond"] * row["microseconds"] * 1000 == pytest.approx(3 * 3 * 4)
    assert (plain["meetsTarget"], in_place["meetsTarget"], in_place["threads"]) == (True, None, 3)


def test_a_product_is_measured_against_its_multiply_adds(mki):
    # Each element that is moved takes part in hundreds of them, so no memory is slow enough to matter.
    square = {"dtype": "float32", "dims": [512, 512]}
    (row,) = mki.json("bench", mki.write({"opName": "MatMul", "inTensors": [square, square], "threads": 1}), *QUICK)
    assert row["limitMethod"] == "float32 multiply-adds on 1 thread"


def test_a_missed_target_is_shown_and_fails(mki):
    # An empty call has no limit to be near.
    name = mki.write(elewise("neg", tensor([]), minSpeedup=1e15))
    (row,) = mki.json("bench", name, *QUICK, status=1)
    assert (row["meetsTarget"], row["limitShare"]) == (False, None)
    lines = mki("bench", name, *QUICK, "--threads", "1", status=1).stdout.splitlines()
    assert lines[0] == f"{row['processor']}, {row['instructionSet']}, 1 thread"
    assert lines[3].endswith("MISSED")
    assert lines[-1] == "1 case: 1 pass; 0 of 1 target met"


def test_only_right_results_are_timed(mki):
    rows = mki.json("bench", mki.write(WRONG, BAD_INDEX, BAD_INDEX | {"expectError": "OUT_OF_RANGE"}), *QUICK, status=1)
    assert [(row["status"], row["microseconds"]) for row in rows] == [("fail", None), ("error", None), ("skip", None)]


def test_without_libtorch_there_is_a_limit_but_no_baseline(mki_without_torch):
    mki = mki_without_torch
    name = mki.write(RIGHT | {"minSpeedup": 1e15}, product())
    checked, unchecked = mki.json("bench", name, *QUICK)
    assert (checked["status"], unchecked["status"]) == ("pass", "ran")
    assert (checked["torchMicroseconds"], checked["speedup"], checked["meetsTarget"]) == (None, None, None)
    assert checked["limitShare"] > 0
    assert "LibTorch µs" not in mki("bench", name, *QUICK).stdout
