"""Loads OpenMP's runtime before `_core` needs it.

Two runtimes in one process would spin on each other's cores. So the one that is loaded already, or that the environment
has, comes first, and a wheel's own copy is the last resort. That keeps its name, so that PyTorch shares it in turn.
"""

import ctypes
from pathlib import Path


def load_runtime(bundled: Path) -> None:
    try:
        ctypes.CDLL(bundled.name)
    except OSError:
        ctypes.CDLL(str(bundled))


for library in Path(__file__).with_name("openmp").glob("*.so*"):
    load_runtime(library)
