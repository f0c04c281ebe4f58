"""The mechanics of the GPU bundle, as far as they need no GPU."""

import json
import os
import sys

import pytest

from source_tree import ROOT

MAKE_BUNDLE = (sys.executable, ROOT / "scripts/make_gpu_bundle.py")
NO_GPU = {"PATH": os.defpath, "CUDA_VISIBLE_DEVICES": ""}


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


def test_finding_no_gpu_is_a_failure(bundle, run, tmp_path):
    assert "no CUDA device" in run(sys.executable, bundle / "run.py", cwd=tmp_path, env=NO_GPU, status=1)


@pytest.mark.skipif(os.environ.get("MKI_TEST_FULL") != "1", reason="it needs MKI_TEST_FULL=1")
def test_it_builds_and_runs_the_tests_of_the_torch_binding(bundle, run, tmp_path):
    assert "PASS  torch: " in run(sys.executable, bundle / "run.py", "--rehearse", "torch", cwd=tmp_path)


@pytest.mark.parametrize(
    ("script", "status", "summary"),
    [
        ('shift 6; case "$2" in check) exec "$@" Fill ;; esac; exec "$@"', 0, "3 passed, 0 skipped, 0 failed"),
        ("exit 255", 0, "0 passed, 3 skipped, 0 failed"),
        ('shift 6; case "$*" in *probe*) exec "$@" ;; esac; exit 9', 1, "0 passed, 0 skipped, 3 failed"),
    ],
    ids=["finds nothing", "cannot start", "finds a fault"],
)
def test_the_verdict_follows_the_sanitizer(bundle, run, tmp_path, script, status, summary):
    stand_in = tmp_path / "compute-sanitizer"
    stand_in.write_text(f"#!/bin/sh\n{script}\n")
    stand_in.chmod(0o755)
    command = (sys.executable, bundle / "run.py", "--rehearse", "sanitizer")
    assert summary in run(*command, cwd=tmp_path, env={"PATH": str(tmp_path)}, status=status)
    assert json.loads((tmp_path / "gpu-results/probe.json").read_text())[0]["status"] == "pass"
