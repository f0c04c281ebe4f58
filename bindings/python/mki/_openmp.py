"""Loads OpenMP's runtime, and then `_core`, which needs it.

Two runtimes in one process would spin on each other's cores. So the one that is loaded already, or that the environment
has, comes first, and a wheel's own copy is the last resort. That keeps its name, so that PyTorch shares it in turn.
"""

import contextlib
import ctypes
import importlib
import os
from collections.abc import Iterator
from pathlib import Path


def load_runtime(bundled: Path) -> None:
    try:
        ctypes.CDLL(bundled.name)
    except OSError:
        ctypes.CDLL(str(bundled))


@contextlib.contextmanager
def short_spins() -> Iterator[None]:
    """As `RestartWithShortSpins` in mki/threads.h. GNU's runtime reads the variable only while it is loaded."""
    if {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
        yield
        return
    os.environ["GOMP_SPINCOUNT"] = "1000"
    try:
        yield
    finally:
        del os.environ["GOMP_SPINCOUNT"]


with short_spins():
    for library in Path(__file__).with_name("openmp").glob("*.so*"):
        load_runtime(library)
    importlib.import_module("mki._core")
