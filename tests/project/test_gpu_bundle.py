"""The mechanics of the GPU bundle, as far as they need no GPU."""

import json
import os
import re
import sys
import tarfile

import pytest

from source_tree import ROOT

MAKE_BUNDLE = (sys.executable, ROOT / "scripts/make_gpu_bundle.py")
NO_GPU = {"PATH": os.defpath, "CUDA_VISIBLE_DEVICES": ""}
full = pytest.mark.skipif(os.environ.get("MKI_TEST_FULL") != "1", reason="it needs MKI_TEST_FULL=1")


@pytest.fixture(scope="module")
def bundle(build, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    run(*MAKE_BUNDLE, build, folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_it_takes_only_the_c_library_from_the_machine(bundle, run):
    for program in bundle.glob("bin/*"):
        lines = [line for line in run("ldd", program, env=NO_GPU).splitlines() if "=>" in line]
        foreign = {line.split(".")[0].strip() for line in lines if f"=> {bundle}" not in line}
        assert "libc" in foreign
        assert foreign <= {"libc", "libm", "libdl", "librt", "libpthread"}


def test_it_does_not_overwrite_another_folder(build, run, tmp_path):
    (tmp_path / "lib").mkdir()
    assert "is no earlier bundle" in run(*MAKE_BUNDLE, build, tmp_path, status=1)
    assert list(tmp_path.rglob("*")) == [tmp_path / "lib"]


def rehearse(run, bundle, folder, *arguments, status=0, **environment):
    """The summary, and the verdict of each step from the one archive that is left."""
    command = (sys.executable, bundle / "run.py", *arguments, "--out", folder / "out")
    printed = run(*command, env=os.environ | environment, status=status)
    (archive,) = (folder / "out").iterdir()
    with tarfile.open(archive) as packed:
        steps = {each["step"]: each for each in json.load(packed.extractfile("reports/steps.json"))}
    summary = printed[printed.index("==== mki") :]
    assert len(summary.splitlines()) < 60
    return summary, steps


def with_verdict(steps, verdict):
    return {name for name, step in steps.items() if step["verdict"] == verdict}


def stand_in(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def test_finding_no_gpu_is_a_failure(bundle, run, tmp_path):
    summary, steps = rehearse(run, bundle, tmp_path, status=1, **NO_GPU)
    assert "no CUDA device" in summary
    assert list(steps) == ["device"]


def test_the_main_job_runs_from_it_on_the_cpu(bundle, run, tmp_path):
    summary, steps = rehearse(run, bundle, tmp_path, "operation", "examples", "engine", "--rehearse")
    assert set(steps) - with_verdict(steps, "PASS") == {"examples cuBLASLt"}
    assert {"operation Linear", "operation TopK", "examples cases", "engine against transformers"} <= set(steps)
    assert "says nothing of GPUs" in summary


def test_a_hang_and_a_crash_cost_only_their_own_steps(bundle, run, tmp_path):
    script = f'case "$2" in */Linear.json) sleep 600 ;; */Norm.json) kill -SEGV $$ ;; esac; exec {bundle}/bin/mki "$@"'
    stand_in(tmp_path, "mki", script)
    options = ("--rehearse", "--programs", tmp_path, "--step-seconds", "5")
    summary, steps = rehearse(run, bundle, tmp_path, "operation", *options, status=1)
    assert set(steps) - with_verdict(steps, "PASS") == {"operation Linear", "operation Norm"}
    assert "FAIL operation Linear: no end after 5 s" in summary
    assert "FAIL operation Norm: was killed by SIGSEGV" in summary


def test_what_the_time_does_not_reach_is_listed_as_not_run(bundle, run, tmp_path):
    stand_in(tmp_path, "mki", f'[ "$1" != check ] || sleep 600; exec {bundle}/bin/mki "$@"')
    summary, steps = rehearse(run, bundle, tmp_path, "sweep", "--rehearse", "--programs", tmp_path, "--minutes", "0.06")
    assert with_verdict(steps, "NOT RUN") == set(steps) - {"device"}
    assert "NOT RUN: sweep Linear, sweep PagedAttention" in summary


def test_a_vendor_row_that_skips_is_a_failure(bundle, run, tmp_path):
    rows = [
        {"name": "own", "status": "pass", "cases": 1},
        {"name": "of the CPU", "status": "skip", "message": "it has no cuda implementation in this build"},
        {"name": "LinearBF16CublasLtKernel", "status": "skip", "message": "libcublasLt.so.13 cannot be loaded"},
    ]
    stand_in(tmp_path, "mki", f"[ $1 = check ] && echo '{json.dumps(rows)}' || echo '{json.dumps(rows[:1])}'")
    options = ("--rehearse=cuda", "--programs", tmp_path, "--operations", "Linear")
    summary, _ = rehearse(run, bundle, tmp_path, "sweep", *options, status=1)
    assert "1 of 2 did not pass; LinearBF16CublasLtKernel: skip" in summary


@full
def test_timings_stand_beside_pytorch_and_name_the_kernel(bundle, run, tmp_path):
    summary, _ = rehearse(run, bundle, tmp_path, "timing", "--rehearse", "--seconds", "0.02")
    assert re.search(r"^ +[\d.]+ +[\d.]+ +[\d.]+ .*: Linear\w+Kernel$", summary, re.MULTILINE)
    assert "batch 32: prefill" in summary


@full
def test_it_builds_and_runs_the_tests_of_the_torch_binding_and_further_ones(bundle, run, tmp_path):
    source = '#include <gtest/gtest.h>\n#include "flag_gems/operators.h"\nTEST(Extra, Fails) { FAIL(); }\n'
    (tmp_path / "extra.txt").write_text(source)
    _, steps = rehearse(run, bundle, tmp_path, "torch", "--rehearse", "--extra-tests", tmp_path / "extra.txt", status=1)
    assert (steps["torch torch_test"]["verdict"], steps["torch extra"]["verdict"]) == ("PASS", "FAIL")


@full
def test_the_main_job_runs_from_it_on_the_host_runner(build, bundle, run, tmp_path):
    options = ("--rehearse=cuda", "--programs", build.parent / "sanitized/bin")
    _, steps = rehearse(run, bundle, tmp_path, "operation", "examples", "engine", *options, MKI_HOST_RUNNER="forward")
    assert with_verdict(steps, "PASS") == set(steps)


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ('shift 8; exec "$@"', "PASS"),
        ("exit 255", "SKIP"),
        ('shift 8; case "$*" in *probe*) exec "$@" ;; esac; exit 9', "FAIL"),
    ],
    ids=["finds nothing", "cannot start", "finds a fault"],
)
def test_the_verdict_follows_the_sanitizer(bundle, run, tmp_path, script, verdict):
    stand_in(tmp_path, "compute-sanitizer", script)
    arguments = ("sanitizer", "--rehearse", "--operations", "Fill")
    _, steps = rehearse(run, bundle, tmp_path, *arguments, status=int(verdict == "FAIL"), PATH=str(tmp_path))
    assert [step["verdict"] for name, step in steps.items() if name != "device"] == [verdict] * 3
