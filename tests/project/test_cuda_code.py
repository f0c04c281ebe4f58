"""What can be known about the speed of CUDA kernels without a GPU."""

import json
import os
import re
import shlex
import shutil

import pytest
import sass

from source_tree import ROOT

# Parts of mangled kernel names, with how many kernels must have each. Fill copies a constant or one element. Beside a
# float32 scalar, a product takes 16-bit elements four at a time.
FAST_PATHS = {
    "multiply": (r"Pointwise\w+2Fn3MulE(?!\w*(S\d_f|fS\d_)EE)", 6),
    "fill": (r"Pointwise\w+2Fn8IdentityE", 4),
    "gather": (r"6GatherI\wLi(16|8|4|2)E", 4),
    "chain": (r"8RunChain", 1),
}
BOUND_BY_PRODUCTS = {
    "gemm": (r"10GemmKernel\w+11FloatFactor", 12),
    "attention": (r"20FlashAttentionKernel\w+Li(64|128|256)E", 6),
}
# These two serve few rows, so they are bound by memory.
PIPELINES = BOUND_BY_PRODUCTS | {
    "quantised gemm": (r"10GemmKernel\w+15QuantisedFactor", 12),
    "latent attention": (r"20FlashAttentionKernel\w+Li576E", 2),
}
LLM_CASES = ROOT / "scripts/gpu_bundle/cases/llama3_8b.json"
MULTIPROCESSORS = {"a100": 108, "h100": 132, "h200": 132, "l40s": 142, "rtx4090": 128}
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


@pytest.fixture(scope="module")
def listings(cuobjdump, kernel_names):
    """The machine code of those kernels for sm_90, and with `--full` for each architecture."""
    only = () if "MKI_TEST_FULL" in os.environ else ("--gpu-architecture", "sm_90")

    def find(pattern, count):
        names = [name for name in kernel_names if re.search(pattern, name)]
        assert len(names) >= count, names
        found = cuobjdump("--dump-sass", *only, "--function", ",".join(names)).split("Function : ")[1:]
        assert {listing.split()[0] for listing in found} == set(names)
        return found

    return find


@pytest.mark.parametrize("path", FAST_PATHS)
def test_a_fast_path_moves_128_bits_at_a_time(listings, path):
    for listing in listings(*FAST_PATHS[path]):
        assert re.search(r"\bLDG\.E\.128", listing), listing.split()[0]
        assert re.search(r"\bSTG\.E\.128", listing), listing.split()[0]


def test_linear_by_one_row_has_four_loads_of_weights_in_flight(listings):
    for listing in listings(r"10GemvKernel", 5):
        narrow = ("LDG.E.U16", "LDG.E")
        loops = [loop for _, _, loop in sass.loops(listing) if not any(loop[name] for name in narrow)]
        assert max(sass.count(loop, "LDG.E.128") for loop in loops) >= 8, listing.split()[0]  # with those of x


@pytest.mark.parametrize("path", PIPELINES)
def test_a_main_loop_copies_asynchronously_and_has_at_most_six_instructions_for_each_product(listings, path):
    for listing in listings(*PIPELINES[path]):
        loop = sass.main_loop(listing)
        assert sass.count(loop, "LDGSTS.E.BYPASS.128") == sass.count(loop, "LDGSTS"), listing.split()[0]
        assert path not in BOUND_BY_PRODUCTS or loop.total() <= 6 * sass.count(loop, "HMMA"), (listing.split()[0], loop)


def test_libmki_exports_no_way_to_launch_through_its_own_runtime(build, run):
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", build / "lib/libmki.so")
    assert "Mki::Kernel::Run" in symbols
    assert (
        re.findall(r"AsdOps::(?:Detail::)?(?:Launch<|PrepareLaunch|CheckLaunch|OptIn)|\bcuda[A-Z]\w+$", symbols, re.M)
        == []
    )


def explain(build, run, cases, target):
    return json.loads(run(build / "bin/mki", "explain", cases, "--target", target, "--json"))


def test_an_absent_gpu_gets_cublaslt_for_more_than_a_few_rows(build, run):
    plans = {each["name"]: each for each in explain(build, run, LLM_CASES, "h100")}
    assert plans["decode up, 1 row"]["chosen"] == "LinearBF16DotsKernel"
    assert plans["decode down, 4 rows"]["chosen"] == "LinearBF16Mma16x128S4Kernel"
    if "LinearBF16CublasLtKernel" not in run(build / "bin/mki", "ops", "Linear"):
        pytest.skip("this build has no cuBLASLt")
    for name in ("prefill up, 2048 rows", "decode down, 32 rows"):
        assert plans[name]["chosen"] == "LinearBF16CublasLtKernel"
        assert plans[name]["scratchBytes"] > 32 << 20


@pytest.mark.parametrize("target", MULTIPROCESSORS)
def test_our_own_kernels_give_each_multiprocessor_a_block_at_a_models_shapes(build, run, tmp_path, target):
    cases = [case for case in json.loads(LLM_CASES.read_text()) if case["opName"] != "SampleOperation"]
    for rows in (1, 3, 16, 17, 64, 65, 256, 512):
        for weight in ([1024, 4096], [4096, 4096], [6144, 4096], [28672, 4096], [4096, 14336]):
            tensors = [
                {"dtype": "bf16", "dims": [rows, weight[1]]},
                {"dtype": "bf16", "dims": weight, "pack": "native"},
            ]
            cases.append({"name": f"{rows} by {weight}", "opName": "Linear", "inTensors": tensors})
    (tmp_path / "cases.json").write_text(json.dumps([case | {"require": ["repeatable"]} for case in cases]))
    for plan in explain(build, run, tmp_path / "cases.json", target):
        blocks = max(value for name, value in plan["tiling"].items() if re.search(r"(^|launch\.|attend\.)grid$", name))
        assert blocks >= MULTIPROCESSORS[target], (plan["name"], plan["chosen"])


def test_the_pipelined_kernels_have_registers_for_their_blocks(cuobjdump):
    usage = re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+)", cuobjdump("--dump-resource-usage"))
    pipelined = [each for each in usage if any(re.search(pattern, each[0]) for pattern, _ in PIPELINES.values())]
    assert len(pipelined) >= sum(count for _, count in PIPELINES.values())
    for name, registers, stack in pipelined:
        assert (int(registers) * 256 <= 65536, stack) == (True, "0"), name  # one block of 256 threads, or two of 128


def test_a_kernel_that_spills_registers_would_not_have_compiled(build, run, tmp_path):
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = [shlex.split(entry["command"]) for entry in entries if entry["file"].endswith(".cu")]
    (flags,) = {tuple(word for word in command if word.startswith("-Xptxas")) for command in commands}
    if "-Xptxas=--warning-as-error" not in flags:
        pytest.skip("without MKI_WERROR a spill is only a warning")
    (tmp_path / "spill.cu").write_text(SPILLING_KERNEL)
    nvcc = (commands[0][0], "-ccbin", os.environ["CXX"], "-arch=sm_80", "-cubin", *flags)
    assert "spilled" in run(*nvcc, "spill.cu", cwd=tmp_path, status=255)
