"""Builds and loads `intercept.cpp`. It depends on PyTorch's C++ interface, so no wheel can hold it ready-made."""

import ctypes
import functools
import hashlib
import logging
import os
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch

from mki.torch import _dispatch

_SOURCES = Path(__file__).with_name("sources")
_library: ctypes.CDLL | None = None


def _compiler_command() -> list[str]:
    home = (Path(torch.__file__).parent / "lib/libc10.so").resolve().parents[1]  # conda keeps it outside the package
    return [
        *shlex.split(os.environ.get("CXX", "c++")),
        *("-std=c++20", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-DAT_PER_OPERATOR_HEADERS"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *("-I", str(_SOURCES), "-isystem", str(home / "include"), str(_SOURCES / "bindings/torch/intercept.cpp")),
        *("-L", str(home / "lib"), "-ltorch_cpu", "-lc10"),
    ]


def _build() -> Path:
    """Once for each version of PyTorch and of the sources."""
    digest = hashlib.sha256(f"{torch.__version__} {torch.version.git_version} {torch.__config__.show()}".encode())
    for source in sorted(_SOURCES.glob("bindings/torch/*")):
        digest.update(source.read_bytes())
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mki/torch"
    library = folder / f"intercept-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        logging.getLogger("mki").info("compiling %s, which takes some seconds", library)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as unfinished:
            built = Path(unfinished) / library.name
            result = subprocess.run([*_compiler_command(), "-o", built], capture_output=True, text=True, check=False)
            if result.returncode != 0:
                raise OSError(f"the compiler failed: {result.stderr[:1000]}")
            built.replace(library)
    return library


@functools.cache
def _open() -> ctypes.CDLL | str:
    """The library, or why there is none."""
    try:
        return ctypes.PyDLL(str(_build()))  # which keeps the GIL: the calls are short
    except (OSError, RuntimeError) as error:
        return f"mki.torch cannot build its native interception, which needs a C++20 compiler as c++ or $CXX: {error}"


@functools.cache
def _warn(reason: str) -> None:
    logging.getLogger("mki").warning(
        '%s\nIt intercepts in Python, which is slower. intercept="python" says so.', reason
    )


def load(operators: Mapping[str, bool], is_required: bool) -> bool:
    global _library
    if _library is not None:
        return True
    opened = _open()
    if isinstance(opened, str):
        if is_required:
            raise RuntimeError(opened)
        _warn(opened)
        return False
    opened.MkiRemember.argtypes = [ctypes.c_void_p]
    opened.MkiTakeCounts.restype = ctypes.c_char_p
    for name, has_rule in operators.items():
        opened.MkiIntercept(name.encode(), has_rule)
    _dispatch.listeners.append(opened.MkiRemember)
    _library = opened
    return True


def add_counts(handled: Counter[str], declined: Counter[str]) -> None:
    """Moves over what the library has counted on this thread."""
    for line in _library.MkiTakeCounts().decode().splitlines() if _library else ():
        name, ours, theirs = line.split()
        handled[name] += int(ours)
        declined[name] += int(theirs)
