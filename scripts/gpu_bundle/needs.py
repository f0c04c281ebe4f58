"""For the scripts that `run.py` starts: ends the process as skipped if this machine lacks what they need."""

import importlib.util
import sys
from typing import NoReturn

from steps import SKIPPED


def skip(reason: str) -> NoReturn:
    print(reason)
    sys.exit(SKIPPED)


def torch_for(device: str, *others: str) -> None:
    if missing := [name for name in ("torch", *others) if importlib.util.find_spec(name) is None]:
        skip(f"it needs {' and '.join(missing)}")
    import torch

    if device != "cpu" and not torch.cuda.is_available():
        skip("this PyTorch cannot use the GPU")
