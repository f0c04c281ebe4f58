"""What DLPack does not say about NumPy, PyTorch and other array libraries. `_core` calls these functions.

PyTorch is never imported: whoever has one of its tensors has done that.
"""

import enum
import importlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Library(enum.IntEnum):
    """As `Library` in array_kind.h."""

    OTHER = 0
    NUMPY = 1
    TORCH = 2
    NUMBER = 3


class Symbolic:
    """An input that has no memory. A typed function that is given one calls its `record` instead of running."""

    __slots__ = ()


def library_of(kind: Any) -> int:
    if issubclass(kind, int | float | np.generic):
        return Library.NUMBER.value
    if issubclass(kind, np.ndarray):
        if hasattr(kind, "mask"):
            raise TypeError("it is a masked array, whose mask would be ignored")
        return Library.NUMPY.value
    torch = sys.modules.get("torch")
    if torch is not None and issubclass(kind, torch.Tensor):
        if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"it is a {kind.__name__}, whose memory need not hold its values")
        return Library.TORCH.value
    if issubclass(kind, Symbolic):
        raise TypeError("it is a value of a program, which only the typed functions take")
    if not hasattr(kind, "__dlpack__"):
        raise TypeError(f"it has the type {kind.__name__}, needs an array with __dlpack__")
    return Library.OTHER.value


def to_builtin(value: object) -> object:
    """A parameter as a bool, int, float, str or tuple, if it stands for one."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    return tuple(value) if isinstance(value, range) else value


def new_numpy_array(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    if not hasattr(np, dtype):
        try:
            importlib.import_module("ml_dtypes")  # it teaches NumPy the name
        except ImportError:
            raise TypeError(f"NumPy has {dtype} only with the package ml_dtypes") from None
    return np.empty(shape, dtype)


def raw_bits(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy does not export the dtypes of ml_dtypes, but does export their bits."""
    return array.view(f"u{array.dtype.itemsize}")


def is_torch_grad_enabled() -> bool:
    return bool(sys.modules["torch"].is_grad_enabled())


def check_torch_modes(tensor: Any) -> None:
    """PyTorch does not see our calls, so a tracer would keep a result as a constant, and a tangent would go stale."""
    torch = sys.modules["torch"]
    core = torch._C
    if core._is_tracing() or ((core._len_torch_dispatch_stack() or core._len_torch_function_stack()) and _is_in_fx()):
        raise ValueError("PyTorch is tracing, and would keep the result as a constant; wrap the call in a custom op")
    forward_ad = torch.autograd.forward_ad
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError("it has a tangent of forward-mode AD, which would be lost; use detach()")


def _is_in_fx() -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return proxies is not None and proxies.get_proxy_mode() is not None


def follow_torch_threads() -> bool:
    """PyTorch passes `set_num_threads` on to a thread's OpenMP when that thread first asks. False while it loads."""
    ask = getattr(sys.modules["torch"], "get_num_threads", None)
    return ask is not None and ask() > 0


def note_torch_write(tensor: Any) -> None:
    """Lets autograd notice that a tensor which it saved has changed."""
    sys.modules["torch"].autograd.graph.increment_version(tensor)


def show_to_torch(weight: Any, memory: Any, packing: tuple[int, ...]) -> None:
    """PyTorch's graphs hold a packed weight as a tensor of bytes and some integers. Its compiler reads both here."""
    torch = sys.modules.get("torch")
    if torch is not None and (memory.__dlpack_device__()[0] == 1 or torch.cuda.is_available()):
        with torch.inference_mode(False):
            weight._bytes = torch.from_dlpack(memory)
        weight._packing = packing


def adopt(exported: object, like: Any) -> object:
    """`exported` as an array of the library of `like`, or unchanged if that has no `from_dlpack`."""
    namespaces = [like.__array_namespace__()] if hasattr(like, "__array_namespace__") else []
    namespaces += [sys.modules.get(kind.__module__.partition(".")[0]) for kind in type(like).__mro__]
    for namespace in namespaces:
        if hasattr(namespace, "from_dlpack"):
            return namespace.from_dlpack(exported)
    return exported
