"""Threads, `fork` and imports."""

import ctypes
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import mki
from mki import _openmp


def run_python(program):
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")


def test_importing_and_running_leave_pytorch_alone():
    run_python("""
import sys, mki
plan = mki.plan("Fill", dims=[2], value=3)
assert plan().tolist() == [3, 3]
assert "torch" not in sys.modules
assert "libtorch" not in open("/proc/self/maps").read()
""")


def test_a_forked_child_computes_after_its_parent_has_used_threads():
    run_python("""
import os, numpy, mki
x = numpy.ones(1 << 22, "float32")
def total(): return mki.run("Reduce", x, reduceType="sum", threads=2)
assert total() == x.size
if os.fork() == 0:
    os._exit(int(total() != x.size))
assert os.wait()[1] == 0
""")


def test_the_interpreter_may_end_while_a_daemon_thread_is_in_a_call():
    run_python("""
import threading, numpy, mki
x, busy = numpy.ones(1 << 16, "float32"), threading.Event()
def work():
    while True:
        mki.run("Softmax", x, out=x, threads=1)
        busy.set()
threading.Thread(target=work, daemon=True).start()
busy.wait()
""")


def test_other_threads_run_during_a_call():
    # With this interval, only a call that releases the GIL lets the other thread go on.
    x, inside, seen = np.ones(1 << 20, np.float32), False, []
    start = threading.Event()
    other = threading.Thread(target=lambda: (start.wait(), seen.append(inside)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        inside = True
        start.set()
        for _ in range(10_000):
            if not seen:
                mki.run("Elewise", x, elewiseType="abs", out=x, threads=1)
        inside = False
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert seen == [True]


def test_threads_share_a_plan_that_needs_scratch():
    rows = np.random.default_rng(0).permuted(np.tile(np.arange(20_000, dtype=np.float32), (16, 1)), axis=1)
    plan = mki.plan("TopK", rows[0], k=500, threads=1)
    assert plan.scratch_bytes > 0
    with ThreadPoolExecutor(4) as pool:
        planned = pool.map(lambda row: plan(row)[1], rows)
        by_name = pool.map(lambda row: mki.run("TopK", row, k=500)[1], rows)
        assert_array_equal([*planned, *by_name], np.tile(np.argsort(-rows)[:, :500], (2, 1)))


def test_a_bundled_runtime_is_loaded_only_where_the_system_has_none(tmp_path):
    def loaded():
        return {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}

    ctypes.CDLL("libutil.so.1")  # small, and on every system
    library = next(path for path in loaded() if "libutil" in path)
    for name, is_needed in (("libutil.so.1", False), ("libnowhere.so.1", True)):
        copy = shutil.copy(library, tmp_path / name)
        _openmp.load_runtime(copy)
        assert (os.fspath(copy) in loaded()) == is_needed
