"""Operators for inference engines, on NumPy arrays, PyTorch tensors and anything else with DLPack.

>>> mki.run("ElewiseOperation", numpy.arange(3.0), 10, elewiseType="mul")
array([ 0., 10., 20.])
"""

import importlib
import os
from typing import TYPE_CHECKING

from mki import _openmp  # noqa: F401 (before `_core`)
from mki._core import PackedWeight, Plan, TensorDesc, __version__, load_plugin_file, plan, run, synchronize
from mki._reports import Explanation, OperationInfo, explain, ops

__all__ = [
    "Explanation",
    "OperationInfo",
    "PackedWeight",
    "Plan",
    "TensorDesc",
    "__version__",
    "explain",
    "load_plugin",
    "ops",
    "plan",
    "run",
    "synchronize",
]


def load_plugin(file: str | os.PathLike[str]) -> None:
    """Adds the operations and kernels of a shared library that was built for this version of mki."""
    load_plugin_file(os.fsencode(file))


if TYPE_CHECKING:
    from mki import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name == "torch":  # only now, because it imports PyTorch
            return importlib.import_module("mki.torch")
        raise AttributeError(f"module 'mki' has no attribute {name!r}")
