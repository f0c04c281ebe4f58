"""Copies a build's programs, their libraries and the checking script into a folder that runs on any Linux machine."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from source_tree import ROOT, project_headers

PROGRAMS = ("mki", "mki-llm", "mki_llm_test", "mki_cuda_launch_test", "mki_cuda_graph_test")
# The other machine compiles these, because they must match its PyTorch.
TORCH_SOURCES = (
    "bindings/torch/operators.cpp",
    "bindings/torch/run.cpp",
    "tests/torch/torch_test.cpp",
    "test_utils/compat/flag_gems/operators.h",
)
MAX_BYTES = 40 << 20
# These must match the other machine's loader.
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so")


def libraries_of(program: Path) -> dict[str, Path]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    found = re.findall(r"^\s*([^/\s]+) => (.+) \(0x", listing, re.MULTILINE)
    return {name: Path(path) for name, path in found if not GLIBC.match(name)}


def copy_binary(source: Path, destination: Path) -> None:
    destination.parent.mkdir(exist_ok=True)
    subprocess.run(["strip", "--strip-unneeded", "-o", destination, source], check=True)


def point_at_own_libraries(binaries: list[Path]) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".cmake", encoding="utf-8") as script:
        script.writelines(f'file(RPATH_SET FILE [[{path}]] NEW_RPATH "$ORIGIN/../lib")\n' for path in binaries)
        script.flush()
        subprocess.run(["cmake", "--log-level=WARNING", "-P", script.name], check=True)


def copy_torch_sources(gtest_library: Path, folder: Path) -> None:
    for path in project_headers([ROOT / name for name in TORCH_SOURCES]):
        copy = folder / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    headers = next(path for parent in gtest_library.resolve().parents if (path := parent / "include/gtest").is_dir())
    shutil.copytree(headers, folder / "gtest")


def write_first_cases(operations: list[str], files: list[Path], folder: Path) -> None:
    """One file for each operation, with the first case of it."""
    cases = [case for path in files for case in json.loads(path.read_text(encoding="utf-8"))]
    folder.mkdir()
    for name in operations:
        case = next((each for each in cases if each["opName"] == name and "expectError" not in each), None)
        if case is None:
            sys.exit(f"{name} has no case in {', '.join(path.name for path in files)}")
        (folder / f"{name.removesuffix('Operation')}.json").write_text(json.dumps([case]), encoding="utf-8")


def fill_bundle(build: Path, bundle: Path) -> None:
    libraries: dict[str, Path] = {}
    for name in PROGRAMS:
        copy_binary(build / "bin" / name, bundle / "bin" / name)
        libraries |= libraries_of(build / "bin" / name)
    for name, path in libraries.items():
        copy_binary(path, bundle / "lib" / name)
    point_at_own_libraries([*bundle.glob("bin/*"), *bundle.glob("lib/libmki*")])
    copy_torch_sources(next(path for name, path in libraries.items() if "gtest" in name), bundle / "sources")
    for script in ROOT.glob("scripts/gpu_bundle/*.py"):
        shutil.copy(script, bundle)
    shutil.copytree(ROOT / "scripts/gpu_bundle/cases", bundle / "cases")
    shutil.copytree(ROOT / "examples/cases", bundle / "cases/examples")
    listing = subprocess.run([build / "bin/mki", "ops", "--json"], capture_output=True, check=True).stdout
    operations = [each["name"] for each in json.loads(listing)]
    real = [bundle / "cases/llama3_8b.json", bundle / "cases/others.json", *sorted(ROOT.glob("benchmarks/*.json"))]
    write_first_cases(operations, real, bundle / "cases/real")
    write_first_cases(operations, sorted(ROOT.glob("examples/cases/*.json")), bundle / "cases/small")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build with nvcc")
    parser.add_argument("bundle", type=Path, help="a new folder, or an earlier bundle")
    arguments = parser.parse_args()
    bundle: Path = arguments.bundle.resolve()
    if bundle.is_file() or (any(bundle.glob("*")) and not (bundle / "bin" / PROGRAMS[-1]).exists()):
        sys.exit(f"{bundle} exists and is no earlier bundle; name a new folder")
    bundle.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=bundle.parent) as folder:
        staged = Path(folder)
        fill_bundle(arguments.build, staged)
        size = sum(path.stat().st_size for path in staged.rglob("*"))
        if size > MAX_BYTES:
            sys.exit(f"the bundle would have {size / 2**20:.1f} MiB, above the limit of {MAX_BYTES >> 20}")
        for entry in staged.iterdir():  # the results of an earlier run stay
            shutil.rmtree(bundle / entry.name, ignore_errors=True)
            entry.replace(bundle / entry.name)
    print(f"{bundle} has {size / 2**20:.1f} MiB. Copy it to the GPU machine, and there run: python3 run.py --out DIR")


if __name__ == "__main__":
    main()
