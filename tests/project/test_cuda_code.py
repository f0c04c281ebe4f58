"""What can be known about the speed of CUDA kernels without a GPU."""

import json
import os
import re
import shlex
import shutil

import pytest

# Parts of mangled kernel names, with how many kernels must have each. Fill copies a constant or one element.
FAST_PATHS = {
    "multiply": (r"Pointwise\w+2Fn3MulE", 6),
    "fill": (r"Pointwise\w+2Fn8IdentityE", 4),
    "gather": (r"6GatherI\wLi(16|8|4|2)E", 4),
    "chain": (r"8RunChain", 1),
}
# More live values than the 64 registers that a block of 1024 threads leaves to each.
SPILLING_KERNEL = """
__global__ void __launch_bounds__(1024, 1) Spill(volatile float *x) {
    float held[100];
    _Pragma("unroll") for (int i = 0; i < 100; ++i) held[i] = x[i];
    _Pragma("unroll") for (int i = 0; i < 100; ++i) x[i] = held[99 - i];
}"""


def test_every_operation_has_cuda_kernels(build, run):
    operations = json.loads(run(build / "bin/mki", "ops", "--json"))
    assert operations
    assert [each["name"] for each in operations if "cuda" not in each["devices"]] == []


@pytest.fixture(scope="module")
def cuobjdump(build, run):
    program = shutil.which("cuobjdump", path=f"{os.environ['CUDA_BIN']}:{os.environ['PATH']}")
    assert program, "the CUDA Toolkit has no cuobjdump"
    return lambda *options: run(program, *options, build / "lib/libmki.so")


@pytest.fixture(scope="module")
def kernel_names(cuobjdump):
    return set(re.findall(r"Function (\w+):", cuobjdump("--dump-resource-usage")))


@pytest.mark.parametrize("path", FAST_PATHS)
def test_a_fast_path_moves_128_bits_at_a_time(cuobjdump, kernel_names, path):
    pattern, count = FAST_PATHS[path]
    names = [name for name in kernel_names if re.search(pattern, name)]
    assert len(names) >= count, names
    listings = cuobjdump("--dump-sass", "--function", ",".join(names)).split("Function : ")[1:]
    assert {listing.split()[0] for listing in listings} == set(names)
    for listing in listings:
        assert re.search(r"\bLDG\.E\.128", listing), listing.split()[0]
        assert re.search(r"\bSTG\.E\.128", listing), listing.split()[0]


def test_a_kernel_that_spills_registers_would_not_have_compiled(build, run, tmp_path):
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = [shlex.split(entry["command"]) for entry in entries if entry["file"].endswith(".cu")]
    (flags,) = {tuple(word for word in command if word.startswith("-Xptxas")) for command in commands}
    if "-Xptxas=--warning-as-error" not in flags:
        pytest.skip("without MKI_WERROR a spill is only a warning")
    (tmp_path / "spill.cu").write_text(SPILLING_KERNEL)
    nvcc = (commands[0][0], "-ccbin", os.environ["CXX"], "-arch=sm_80", "-cubin", *flags)
    assert "spilled" in run(*nvcc, "spill.cu", cwd=tmp_path, status=255)
