"""Which cases `mki bench --sweep` draws, and its summary. No test here depends on how long anything takes."""

import json
import math
import re
import statistics

import pytest

COLLECTIVES = {"AllGatherOperation", "AllReduceOperation", "BroadcastOperation", "ReduceScatterOperation"}
QUICK = ("--sizes", "tiny", "--seconds", "0.001")


def draw(mki, *arguments):
    mki("bench", "--sweep", *arguments, "--save-cases", "drawn.json")
    return json.loads((mki.folder / "drawn.json").read_text())


def test_every_operation_and_float_dtype_gets_cases_that_it_accepts(mki):
    cases = draw(mki)
    operations = {operation["name"] for operation in mki.json("ops")} - COLLECTIVES
    for dtype in ["float32", "float16", "bfloat16"]:
        assert {case["opName"] for case in cases if f" {dtype} " in case["name"].split(":")[0]} == operations
    assert all(row["chosen"] for row in mki.json("explain", "drawn.json"))


def test_the_cases_have_every_size_and_layout(mki):
    cases = draw(mki, "Reduce", "--effort", "2")
    counts = [math.prod(case["inTensors"][0]["dims"]) for case in cases]
    assert min(counts) < 100 and max(counts) > 10_000_000
    assert any("strides" in case["inTensors"][0] for case in cases)
    assert any(case["specificParam"]["axes"] == [0] and len(case["inTensors"][0]["dims"]) > 1 for case in cases)


def test_a_case_depends_on_the_seed_alone(mki):
    few = draw(mki, "Gather", "--sizes", "small,huge")
    many = draw(mki, "Cumsum", "Gather", "--effort", "2")
    assert all(case in many for case in few)
    assert draw(mki, "--filter", few[0]["name"]) == few[:1]
    assert draw(mki, "Gather", "--sizes", "small,huge", "--seed", "1") != few


def test_the_summary_follows_from_the_table(mki):
    lines = mki("bench", "--sweep", "Transpose", *QUICK, status=(0, 1)).stdout.splitlines()
    speedups = [
        float(found[1]) for line in lines if (found := re.match(r"pass .* ([\d.]+) +\d+% +0\.9 +(met|MISSED)", line))
    ]
    (summary,) = [line.split() for line in lines if line.startswith("TransposeOperation")]
    assert (int(summary[1]), float(summary[2])) == (len(speedups), min(speedups))
    assert float(summary[3]) == pytest.approx(statistics.median(speedups), rel=0.02, abs=0.002)
    assert float(summary[4]) == pytest.approx(statistics.geometric_mean(speedups), rel=0.02, abs=0.002)
    assert lines[-2] == f"geometric mean of {len(speedups)} speedups: {summary[4]}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "needs case files or --sweep"),
        (("--sweep", "Gathr"), 'did you mean "Gather'),
        (("--sweep", "AllReduce"), "no cases for AllReduceOperation"),
        (("--sweep", "--sizes", "hug"), 'did you mean "huge"'),
        (("--sweep", "--effort", "0"), "--effort"),
        (("--sweep", "--filter", "no such case"), 'no name has "no such case"'),
        (("cases.json", "--seed", "1"), "--seed requires --sweep"),
    ],
)
def test_a_bad_request_names_its_cause(mki, arguments, message):
    assert message in mki("bench", *arguments, status=2).stderr
