"""`mki check`, on the deliberately wrong kernels of tests/plugins/wrong_kernels.cpp."""

import json
import os
import signal
from pathlib import Path

import pytest

PLUGIN = ("--plugin", str(Path(os.environ["MKI_HARNESS"]).with_name("libwrong_kernels.so")))


def check(mki, *arguments, status=0):
    (row,) = mki.json(*PLUGIN, "check", *arguments, status=status)
    return row


def case_in(text):
    return json.JSONDecoder().raw_decode(text, text.index("{"))[0]


@pytest.mark.parametrize(
    ("kernel", "complaint"),
    [
        ("DropsTail", "output 0: 1 of "),
        ("WritesPastEnd", "wrote past the end"),
        ("WritesWhenEmpty", "wrote past the end, at byte 0 of 0"),
        ("IgnoresStrides", "elements differ"),
        ("RefusesStrides", "x has gaps"),
        ("ClearsFirst", "elements differ"),
        ("VariesWithThreads", "repeatable is broken"),
        ("VariesWithBatch", "batchInvariant is broken"),
        ("NeedsAlignment", "elements differ"),
        ("FailsAtRank0", "1 of 1 elements differ"),
        ("FailsAtRank8", "elements differ"),
        ("FailsWhenStreaming", "elements differ"),
        ("LosesNan", "is 0, expected nan"),
    ],
)
def test_a_wrong_kernel_is_caught_with_a_case_that_reproduces_it(mki, kernel, complaint):
    row = check(mki, kernel, status=1)
    assert row["status"] == "fail"
    assert complaint in row["message"]
    (again,) = mki.json("run", mki.write(row["case"]), *PLUGIN, status=1)
    assert complaint in again["message"]
    assert row["message"].endswith(again["message"])
    (mended,) = mki.json("run", *PLUGIN, mki.write(row["case"] | {"kernel": "Right"}))
    assert mended["status"] == "pass"


def test_a_right_kernel_passes_with_its_promises_tested(mki):
    row = check(mki, "Right")
    assert (row["name"], row["status"], row["case"]) == ("ThirdOperation/Right", "pass", None)
    assert row["tested"] == ["strided", "inPlace", "batchInvariant", "repeatable"]


def test_a_kernel_for_long_inputs_is_reached(mki):
    assert check(mki, "RightForLong")["status"] == "pass"


@pytest.mark.parametrize(
    ("kernel", "status", "reason"),
    [
        ("Unreachable", "fail", "no sample exercised it; Unreachable: the library is missing"),
        ("Unsampled", "fail", "UnsampledOperation has no sample generator"),
        ("Unjudged", "error", "UnjudgedOperation has no golden"),
        ("NeedsLibrary", "skip", "the library is missing"),
        ("NotForCpu", "skip", "no cpu implementation"),
    ],
)
def test_a_kernel_that_was_not_checked_never_passes(mki, kernel, status, reason):
    row = check(mki, kernel, status=int(status != "skip"))
    assert row["status"] == status
    assert reason in row["message"]


def test_the_text_holds_the_case(mki):
    text = mki(*PLUGIN, "check", "third", "--filter", "dropstail", status=1).stdout
    assert text.startswith("fail DropsTail@cpu: output 0: ")
    assert case_in(text) == check(mki, "DropsTail", status=1)["case"]


def test_a_crash_prints_its_case(mki):
    assert case_in(mki(*PLUGIN, "check", "Crashes", status=-signal.SIGABRT).stderr)["kernel"] == "Crashes"


def test_the_seed_and_the_effort_change_the_cases(mki):
    first, other = (check(mki, "ClearsFirst", "--seed", seed, status=1)["case"] for seed in ("0", "1"))
    assert first != other
    assert check(mki, "FillKernel", "--effort", "2")["cases"] > check(mki, "FillKernel")["cases"]


def test_the_cpu_kernels_stand_in_for_libtorch(mki_without_torch):
    assert "--against cpu" in mki_without_torch("check", "MulF32Kernel", status=2).stderr
    assert check(mki_without_torch, "DivI32StridedKernel", "--against", "cpu")["status"] == "pass"
    assert check(mki_without_torch, "FailsAtRank8", "--against", "cpu", status=1)["status"] == "fail"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["check", "Gater"], 'did you mean "GatherOperation"'),
        (["check", "--filter", "nothing"], 'no kernel has "nothing"'),
        (["check", "--effort", "0"], "--effort"),
        (["--plugin", "missing.so", "ops"], "missing.so: cannot open it"),
        ([*PLUGIN, "ops", *PLUGIN], "already an operation called ThirdOperation"),
    ],
)
def test_an_unusable_command_line_is_refused(mki, arguments, complaint):
    assert complaint in mki(*arguments, status=2).stderr
