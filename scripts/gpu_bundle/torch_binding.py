"""torch_binding.py DEVICE FOLDER [SOURCE...]: compiles `mki::torch` against the PyTorch of this machine.

FOLDER then has the program `torch_test`, and one for each GoogleTest source, named after it.
"""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import needs

BUNDLE = Path(__file__).resolve().parent
INCLUDED = (".", "params/include", "test_utils/compat")


def build(compiler: list[str], folder: Path, extras: list[Path]) -> None:
    import torch

    home = (Path(torch.__file__).parent / "lib/libc10.so").resolve().parents[1]  # conda keeps it outside the package
    headers = [home / "include", home / "include/torch/csrc/api/include", Path("/usr/local/cuda/include")]
    headers += home.parent.glob("nvidia/*/include")
    flags = [
        "-std=c++20",
        *(f"-I{BUNDLE / 'sources' / name}" for name in INCLUDED),
        *(f"-isystem{path}" for path in headers),
    ]
    # No symbol of libtorch is used, but it loads the CUDA backend. It is first, so that its OpenMP serves both.
    libraries: list[str | Path] = [
        "-Wl,--no-as-needed,--allow-shlib-undefined",
        f"-L{home / 'lib'}",
        "-ltorch",
        "-ltorch_cpu",
        "-lc10",
    ]
    libraries += [*home.glob("lib/libc10_cuda.so"), *BUNDLE.glob("lib/libmki.so*"), *BUNDLE.glob("lib/libgtest*")]
    libraries += ["-ldl", "-pthread", f"-Wl,-rpath,{home / 'lib'}:{BUNDLE / 'lib'}"]

    def run(output: Path, *arguments: str | Path) -> Path:
        subprocess.run([*compiler, *arguments, "-o", output], check=True)
        return output

    def compile_one(source: Path) -> Path:
        own = ["-DAT_PER_OPERATOR_HEADERS"] if source.is_relative_to(BUNDLE / "sources") else []
        return run(folder / f"{source.stem}.o", *flags, *own, "-xc++", "-c", source)

    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        binding = [pool.submit(compile_one, path) for path in BUNDLE.glob("sources/bindings/**/*.cpp")]

        def link(source: Path) -> Path:
            return run(folder / source.stem, compile_one(source), *(each.result() for each in binding), *libraries)

        # One that does not compile leaves the others their programs.
        for program in [pool.submit(link, path) for path in (*BUNDLE.glob("sources/tests/**/*.cpp"), *extras)]:
            program.result()


def main() -> None:
    device, folder, *extras = sys.argv[1:]
    needs.torch_for(device)
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if shutil.which(compiler[0]) is None:
        needs.skip("it needs a C++20 compiler, as c++ or $CXX")
    build(compiler, Path(folder), [Path(path) for path in extras])


if __name__ == "__main__":
    main()
