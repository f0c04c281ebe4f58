"""Runs unchanged PyTorch code on mki's kernels. Importing this module imports PyTorch.

>>> with mki.torch.enabled() as calls:
...     y = torch.arange(3.0).mul(2).lgamma()
>>> calls.handled, calls.declined
({'aten::mul': 1}, {'aten::lgamma': 1})
"""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Literal

import torch

from mki.torch import _dispatch, _native, _ops  # noqa: F401 (`_ops` registers torch.ops.mki)
from mki.torch._optimize import Report, optimize, report

__all__ = ["Calls", "Report", "enabled", "optimize", "report"]

_lock = threading.Lock()


class Calls:
    """How often each ATen operation was called in a block. Views and allocations are not counted."""

    def __init__(self) -> None:
        self._start = _totals()
        self._end: tuple[Counter[str], Counter[str]] | None = None

    @property
    def handled(self) -> dict[str, int]:
        """Those that ran on our kernels."""
        return dict((self._end or _totals())[0] - self._start[0])

    @property
    def declined(self) -> dict[str, int]:
        """Those that went to PyTorch."""
        return dict((self._end or _totals())[1] - self._start[1])

    def __repr__(self) -> str:
        return f"Calls(handled={self.handled}, declined={self.declined})"


def _totals() -> tuple[Counter[str], Counter[str]]:
    """Of this thread, so far."""
    state = _dispatch.state
    _native.add_counts(state.handled, state.declined)
    return state.handled.copy(), state.declined.copy()


@contextlib.contextmanager
def enabled(*, intercept: Literal["auto", "native", "python"] = "auto") -> Iterator[Calls]:
    """Inside the block, this thread's calls on CPU tensors run on our kernels wherever those are right and no slower.

    Intercepting a call in Python takes tens of microseconds. `"native"` does it in C++, with a small module that is
    compiled against the installed PyTorch on first use. `"auto"` uses that module if it can be built.
    """
    if intercept not in ("auto", "native", "python"):
        raise ValueError(f'intercept is {intercept!r}, needs "auto", "native" or "python"')
    with _lock:
        operators = _dispatch.register()
        is_native = intercept != "python" and _native.load(operators, is_required=intercept == "native")
    with contextlib.ExitStack() as stack:
        for key in (_dispatch.KEY_NAME, *([_dispatch.NATIVE_KEY_NAME] if is_native else [])):
            stack.enter_context(torch._C._IncludeDispatchKeyGuard(torch._C._dispatch_key_parse(key)))
        calls = Calls()
        try:
            yield calls
        finally:
            calls._end = _totals()
