"""What a user gets from an installation, after moving it and with no environment activated."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from source_tree import PAGES, ROOT, blocks_of, cpp_files, includes


@pytest.fixture(scope="module")
def prefix(build, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved prefix")


@pytest.fixture
def build_project(prefix, run, tmp_path):
    def configure_and_build(source, *options):
        environment = {name: os.environ[name] for name in ("PATH", "CXX", "CMAKE_GENERATOR") if name in os.environ}
        options = (f"-DCMAKE_PREFIX_PATH={prefix}", *options)
        run("cmake", "-S", source, "-B", tmp_path / "build", *options, env=environment)
        run("cmake", "--build", tmp_path / "build", env=environment)
        return tmp_path / "build"

    return configure_and_build


def test_the_command_checks_the_examples_against_goldens(prefix, run):
    summary = run(prefix / "bin/mki", "run", ROOT / "examples/cases", env={}).splitlines()[-1]
    assert re.fullmatch(r"(\d+) cases: \1 pass", summary)


def test_the_library_and_the_command_need_neither_libtorch_nor_a_driver(prefix, build, run):
    libraries = run("ldd", prefix / "bin/mki", env={"PATH": os.defpath})
    assert str(prefix) in libraries
    assert str(build) not in libraries
    assert not re.search(r"not found|libtorch|libcuda|libpython", libraries)


@pytest.mark.parametrize(("variables", "spins"), [({}, "1000"), ({"GOMP_SPINCOUNT": "7"}, "7")])
def test_the_programs_shorten_the_spins_of_gnus_openmp_unless_told(prefix, run, variables, spins):
    gnu = next(Path("/usr/lib").glob("*/libgomp.so.1"), None) or pytest.skip("needs the system's libgomp")
    for program in ("mki", "mki-llm"):
        environment = {"LD_PRELOAD": str(gnu), "OMP_DISPLAY_ENV": "verbose"} | variables
        shown = subprocess.run([prefix / "bin" / program, "--version"], env=environment, capture_output=True, text=True)
        assert re.findall(r"GOMP_SPINCOUNT = '(\d+)'", shown.stderr)[-1] == spins


def test_only_the_c_api_is_loaded_by_its_major_version(prefix, run):
    names = {
        library: run("readelf", "-d", prefix / f"lib/lib{library}.so") for library in ("mki", "mki_torch", "mki_c")
    }
    versions = {library: re.search(r"soname: \[.*\.so\.(.*)\]", text)[1] for library, text in names.items()}
    whole = run(prefix / "bin/mki", "--version").split()[1]
    assert versions == {"mki": whole, "mki_torch": whole, "mki_c": whole.split(".")[0]}


def test_the_examples_and_the_installed_headers_include_only_installed_headers(prefix):
    installed = prefix / "include/mki"

    def is_installed(path):
        return any(path.is_relative_to(base) and (installed / path.relative_to(base)).exists() for base in bases)

    bases = (ROOT, ROOT / "params/include")
    users = [path for path in cpp_files() if is_installed(path) or path.is_relative_to(ROOT / "examples")]
    needed = {header for path in users for header in includes(path).values() if header}
    assert is_installed(ROOT / "mki/tensor.h")
    assert not is_installed(ROOT / "mki/internal/hooks.h")
    assert {path for path in needed if not is_installed(path) and not path.is_relative_to(ROOT / "examples")} == set()


def test_the_library_exports_only_what_a_header_marks(prefix, run):
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", prefix / "lib/libmki.so")
    headers = "".join(path.read_text(encoding="utf-8") for path in cpp_files() if path.suffix == ".h")
    marked = set(re.findall(r"MKI(?:_INTERNAL)?_API (?:[^(;{\n]*?[ *&])??(\w+)(?:\(|==|;| \{| : | final)", headers))
    names = [set(re.findall(r"\w+", symbol.partition("(")[0])) for symbol in symbols.splitlines()]
    assert "AsdOps::MultinomialTiling(" in symbols
    assert [name for name in names if name.isdisjoint(marked)] == []


def test_pkg_config_takes_an_absolute_library_folder_as_it_is(run, tmp_path):
    options = ("-DCMAKE_INSTALL_PREFIX=/opt/mki", "-DCMAKE_INSTALL_LIBDIR=/elsewhere/lib", "-DMKI_OPERATIONS=gather")
    off = (f"-DMKI_{name}=OFF" for name in ("CUDA", "BUILD_TOOLS", "BUILD_PYTHON"))
    run("cmake", "-S", ROOT, "-B", tmp_path, *options, *off)
    flags = run("pkg-config", "--cflags", "--libs", tmp_path / "bindings/c/mki.pc")
    assert flags.split() == ["-I/opt/mki/include/mki/c", "-L/elsewhere/lib", "-lmki_c"]


def test_the_example_project_calls_an_operation_by_name_and_can_be_recorded_and_tuned(
    prefix, build_project, run, tmp_path
):
    example = build_project(ROOT / "examples/by_name") / "by_name"
    output = run(example, env={})
    product, refusal = output.splitlines()
    assert product.split() == ["10", "200", "3000", "40", "500", "6000"]
    assert refusal.startswith("INVALID_ARGUMENT: ElewiseOperation: ")

    calls, tuning, trace = (tmp_path / name for name in ("calls", "tuning.json", "trace.json"))
    assert run(example, env={"MKI_RECORD": calls}) == output
    run(prefix / "bin/mki", "tune", calls, "--out", tuning, "--seconds", "0.05", env={})
    assert run(example, env={"MKI_TUNING": tuning}) == output

    # So small a call is unlikely to have a winner, so this one is planted.
    (case,) = (json.loads(path.read_text()) for path in calls.iterdir())
    inputs = [{key: each[key] for key in ("dtype", "dims")} for each in case["inTensors"]]
    record = {key: case[key] for key in ("opName", "specificParam")} | {"inTensors": inputs}
    planted = json.loads(tuning.read_text())
    planted["machines"][0]["records"] = [record | {"kernel": "MulF32StridedKernel"}]
    tuning.write_text(json.dumps(planted))
    assert run(example, env={"MKI_TUNING": tuning, "MKI_TRACE": trace}) == output
    assert [event["name"] for event in json.loads(trace.read_text())["traceEvents"]] == ["MulF32StridedKernel"]
    tuning.write_text("{")
    assert "MKI_TUNING: unusable tuning file" in run(example, env={"MKI_TUNING": tuning}, status=1)


def test_the_c_example_builds_with_pkg_config_and_links_neither_libtorch_nor_python(prefix, run, tmp_path):
    environment = {"PATH": os.environ["PATH"], "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "mki", env=environment))
    strict_c = ("-x", "c", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror")
    program = tmp_path / "example"
    run(os.environ["CXX"], *strict_c, ROOT / "examples/c/main.c", *flags, f"-Wl,-rpath,{prefix}/lib", "-o", program)
    first, second, refusal = run(program, env={}).splitlines()
    assert (first, second) == ("10 200 3000 40 500 6000", "60 500 4000 30 200 1000")
    assert refusal.endswith("but the plan is for float32[2, 3]")
    libraries = run("ldd", program, env={"PATH": os.defpath})
    assert "libmki_c.so" in libraries
    assert not re.search(r"not found|libtorch|libc10|libpython", libraries)


def test_the_c_library_exports_the_functions_of_its_header_and_nothing_else(prefix, run):
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", prefix / "lib/libmki_c.so").split()
    declared = re.findall(r"^\w.*\b(Mki\w+)\(", (prefix / "include/mki/c/mki.h").read_text(), re.MULTILINE)
    assert "MkiRun" in declared
    assert sorted(symbols) == sorted(declared)


@pytest.mark.parametrize("devices", [["cpu"], ["cpu", "cuda"]], ids="+".join)
def test_every_command_covers_the_example_plugin(prefix, build_project, run, devices):
    if "cuda" in devices and "NVCC" not in os.environ:
        pytest.skip("this build has no CUDA")
    option = f"-DCMAKE_CUDA_COMPILER={os.environ['NVCC']}" if "cuda" in devices else "-DEXAMPLE_CUDA=OFF"
    plugin = build_project(ROOT / "examples/plugin", option) / "libexample_plugin.so"
    cases = ROOT / "examples/plugin/cases.json"

    def mki(*arguments):
        command = (prefix / "bin/mki", "--plugin", plugin, *arguments, "--json")
        return json.loads(run(*command, env={"OMP_WAIT_POLICY": "passive"}))

    assert mki("ops", "Softcap")[0]["devices"] == devices
    chosen = ["MulByScalarF32Kernel", "MulF32Kernel", "SoftcapF32Kernel"]
    plans = mki("explain", cases)
    assert [plan["chosen"] for plan in plans] == chosen
    assert plans[1]["candidates"][0] == {
        "kernel": "MulByScalarF32Kernel",
        "accepted": False,
        "reason": "input 1 has 512 elements, needs 1",
    }
    if "cuda" in devices:
        assert mki("explain", cases, "--target", "h100", "--filter", "one number")[0]["chosen"] == chosen[0]
    for rows in (mki("run", cases), mki("bench", cases, "--seconds", "0.01")):
        assert [(row["kernel"], row["status"]) for row in rows] == [(kernel, "pass") for kernel in chosen]
    timed = mki("bench", "--sweep", "Softcap", "--sizes", "tiny", "--effort", "2", "--seconds", "0.01")
    assert {row["kernel"] for row in timed} == {"SoftcapF32Kernel"}
    for name in ("MulByScalarF32Kernel", "Softcap"):
        (row,) = mki("check", name)
        assert (row["status"], row["tested"]) == ("pass", ["inPlace", "batchInvariant", "repeatable"])


def test_the_programs_in_the_docs_print_what_they_say(build_project, run, tmp_path):
    programs = {
        f"{page.stem}{number}": block
        for page in PAGES
        for number, block in enumerate(blocks_of(page, "cpp"))
        if "main(" in block
    }
    assert "README0" in programs
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(docs CXX)", "find_package(mki REQUIRED COMPONENTS torch)"]
    for name, text in programs.items():
        (tmp_path / f"{name}.cpp").write_text(text, encoding="utf-8")
        target = "torch" if "bindings/torch/" in text else "test_utils" if "test_utils/" in text else "mki"
        lines += [f"add_executable({name} {name}.cpp)", f"target_link_libraries({name} mki::{target})"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    folder = build_project(tmp_path, f"-DTorch_DIR={os.environ['TORCH_DIR']}")
    for name, text in programs.items():
        printed = run(folder / name, env={}).splitlines()
        assert set(re.findall(r"'\\n'; +// (OK.*|[\d.]+)$", text, re.MULTILINE)) <= set(printed), name
