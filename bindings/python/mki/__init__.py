"""Operators for inference engines, on NumPy arrays, PyTorch tensors and anything else with DLPack.

>>> mki.mul(numpy.arange(3.0), 10)
array([ 0., 10., 20.])
"""

import importlib
import os
from typing import TYPE_CHECKING

from mki import _openmp  # noqa: F401 (before `_core`)

# isort: split
from mki import _core, _functions
from mki._core import CompiledProgram, PackedWeight, Plan, TensorDesc, __version__, plan, run, synchronize
from mki._functions import *  # noqa: F403
from mki._program import Program
from mki._reports import Explanation, OperationInfo, explain, ops
from mki._values import TOKENS, Extent, Value

__all__ = [
    "TOKENS",
    "CompiledProgram",
    "Explanation",
    "Extent",
    "OperationInfo",
    "PackedWeight",
    "Plan",
    "Program",
    "TensorDesc",
    "Value",
    "__version__",
    "explain",
    "load_plugin",
    "load_tuning",
    "ops",
    "plan",
    "run",
    "synchronize",
]
__all__ += _functions.__all__


def load_plugin(file: str | os.PathLike[str]) -> None:
    """Adds the operations and kernels of a shared library that was built for this version of mki."""
    _core.load_plugin_file(os.fsencode(file))


def load_tuning(file: str | os.PathLike[str]) -> None:
    """Makes the records of a tuning file decide every plan from now on, in place of any earlier ones."""
    _core.load_tuning_file(os.fsencode(file))


def __dir__() -> list[str]:
    return [*__all__, "torch"]


if TYPE_CHECKING:
    from mki import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name == "torch":  # only now, because it imports PyTorch
            return importlib.import_module("mki.torch")
        raise AttributeError(f"module 'mki' has no attribute {name!r}")
