"""Builds and loads `intercept.cpp`. It depends on PyTorch's C++ interface, so no wheel can hold it ready-made."""

import contextlib
import ctypes
import functools
import hashlib
import logging
import os
import shlex
import stat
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


def _fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _is_private(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _load_from(folder: Path) -> ctypes.CDLL:
    """It is built once for each version of PyTorch and of the sources. Its name ends in the hash of its bytes."""
    sources = b"".join(source.read_bytes() for source in sorted(_SOURCES.glob("bindings/torch/*")))
    version = f"{torch.__version__} {torch.version.git_version} {torch.__config__.show()}"
    stem = f"intercept-{_fingerprint(version.encode() + sources)}"
    for library in folder.glob(f"{stem}-*.so"):
        with contextlib.suppress(OSError):
            if _is_private(library.lstat()) and library.stem.endswith(_fingerprint(library.read_bytes())):
                return ctypes.PyDLL(str(library))  # which keeps the GIL: the calls are short
        library.unlink(missing_ok=True)
    logging.getLogger("mki").info("compiling the interceptor in %s, which takes some seconds", folder.resolve())
    with tempfile.TemporaryDirectory(dir=folder.resolve()) as unfinished:
        built = Path(unfinished) / "intercept.so"
        result = subprocess.run([*_compiler_command(), "-o", built], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise OSError(f"the compiler failed: {result.stderr[:1000]}")
        built.chmod(0o700)
        return ctypes.PyDLL(str(built.replace(folder / f"{stem}-{_fingerprint(built.read_bytes())}.so")))


def _load() -> ctypes.CDLL:
    """Whoever can write the library can run code as this user, so it comes only from a folder of the user's own."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mki/torch"
    with contextlib.ExitStack() as stack:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Held open, it stays the same folder even if someone replaces one above it.
        folder = os.open(cache, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, folder)
        if _is_private(os.fstat(folder)):
            return _load_from(Path(f"/proc/self/fd/{folder}"))
        logging.getLogger("mki").warning("others can write %s, so each process compiles the interceptor anew", cache)
        return _load_from(Path(stack.enter_context(tempfile.TemporaryDirectory())))


@functools.cache
def _open() -> ctypes.CDLL | str:
    """The library, or why there is none."""
    try:
        return _load()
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
