"""Compiles `mki::torch` and its tests against the PyTorch of this machine, for `run.py`."""

import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDED = (".", "params/include", "test_utils/compat")


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "c++"))


def build_tests(bundle: Path, folder: Path) -> Path:
    """Raises CalledProcessError, with the compiler's messages as its output."""
    import torch

    home = (Path(torch.__file__).parent / "lib/libc10.so").resolve().parents[1]  # conda keeps it outside the package
    flags = [
        *("-std=c++20", "-DAT_PER_OPERATOR_HEADERS", "-isystem", str(home / "include")),
        *(f"-I{bundle / 'sources' / name}" for name in INCLUDED),
    ]

    def run_compiler(output: Path, *arguments: str | Path) -> Path:
        command = [*compiler(), *arguments, "-o", output]
        subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
        return output

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sources = bundle.glob("sources/**/*.cpp")
        objects = list(pool.map(lambda path: run_compiler(folder / f"{path.stem}.o", *flags, "-c", path), sources))
    return run_compiler(
        folder / "torch_test",
        *objects,
        # No symbol of libtorch is used, but it loads the CUDA backend. It is first, so that its OpenMP serves both.
        *("-Wl,--no-as-needed,--allow-shlib-undefined", f"-L{home / 'lib'}", "-ltorch", "-ltorch_cpu", "-lc10"),
        *bundle.glob("lib/libmki.so*"),
        *bundle.glob("lib/libgtest*"),
        *("-ldl", "-pthread", f"-Wl,-rpath,{home / 'lib'}:{bundle / 'lib'}"),
    )
