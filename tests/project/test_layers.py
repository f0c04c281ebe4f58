"""A folder includes only the folders before it, and only its own third-party libraries."""

import re
from collections import defaultdict
from pathlib import PurePath

import pytest

from source_tree import ROOT, cpp_files, includes

CUDA_AND_HIGHWAY = ("cuda", "cub/", "hwy/")
ANYTHING = ("",)
# Each layer, with how the names of the third-party headers that it may include begin.
LAYERS = {
    "mki": ("spdlog/", "omp.h", "cuda_runtime_api.h", "mpi.h", "nccl.h"),
    "params": (),
    "kernels/common": CUDA_AND_HIGHWAY,
    "kernels/shared": (*CUDA_AND_HIGHWAY, "cublasLt.h", "oneapi/dnnl/"),
    "kernels": CUDA_AND_HIGHWAY,
    "asdops": (),
    "op_desc": ("nlohmann/", "utf8.h"),
    "test_utils": ("ATen/", "c10/", "gtest/"),
    "bindings/common": ("dlpack/",),
    "bindings/c": ("dlpack/", "stddef.h", "stdint.h"),
    "bindings/python": ("dlpack/", "nanobind/"),
    "bindings/torch": ("ATen/", "c10/", "torch/", "nanobind/"),
    "bindings/ggml": ("ggml",),
    "test_utils/compat": ("ATen/", "c10/", "gtest/"),
    "tools": ("CLI/", "hwy/", "spdlog/fmt/", "utf8.h"),
    "examples": (*CUDA_AND_HIGHWAY, "CLI/"),
    "benchmarks": ANYTHING,
    "tests": ANYTHING,
    "cmake": (),
}
POSIX = ("sys/", "dlfcn.h", "fcntl.h", "poll.h", "pthread.h", "sched.h", "unistd.h")
# Whoever includes a header from one of these has asked for its libraries.
NOT_PUBLIC = ("cpu", "cuda", "goldens", "harness", "ops", "compat", "bindings", "tools", "benchmarks", "tests")


def layer_of(path):
    return max((layer for layer in LAYERS if path.is_relative_to(layer)), key=len)


def topics_of(path):
    """Those that the file's topic or operation uses, and its own."""
    is_topic = path.parts[1] == "shared"
    declaration = (ROOT.joinpath(*path.parts[: 3 if is_topic else 2]) / "CMakeLists.txt").read_text(encoding="utf-8")
    return re.findall(r"\w+", declaration.partition("USES")[2]) + [path.parts[2]] * is_topic


def project_fault(path, header):
    order = list(LAYERS)
    if order.index(layer_of(header)) > order.index(layer_of(path)):
        return "a later layer"
    if layer_of(path) == layer_of(header) == "kernels" and path.parts[1] != header.parts[1]:
        return "another operation"
    if layer_of(path) == "kernels/common" and layer_of(header) == "params":
        return "a parameter header in a primitive"
    if layer_of(header) == "kernels/shared" and path.parts[0] == "kernels" and header.parts[2] not in topics_of(path):
        return "a topic that its CMakeLists.txt does not name"
    return None


def third_party_fault(path, name):
    if "." not in name:  # the standard library
        return None
    if path.suffix == ".h" and set(NOT_PUBLIC).isdisjoint(path.parts):
        return "a third-party header in a public one"
    return None if name.startswith(POSIX + LAYERS[layer_of(path)]) else "another layer's library"


def fault(path, name, header):
    return project_fault(path, header) if header else third_party_fault(path, name)


def test_every_include_keeps_the_rules():
    lines = [
        (path.relative_to(ROOT), name, header and header.relative_to(ROOT))
        for path in cpp_files()
        for name, header in includes(path).items()
    ]
    assert (PurePath("mki/core/status.cpp"), "mki/status.h", PurePath("mki/status.h")) in lines
    assert [f"{line[0]} includes {line[1]}: {fault(*line)}" for line in lines if fault(*line)] == []


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("mki/core/kernel.cpp", "asdops/context.h", "a later layer"),
        ("kernels/common/layout.h", "kernels/gather/gather.h", "a later layer"),
        ("kernels/fill/fill.cpp", "kernels/gather/gather.h", "another operation"),
        ("kernels/common/layout.h", "params/include/asdops/params/fill.h", "a parameter header in a primitive"),
        ("kernels/fill/fill.cpp", "kernels/shared/gemm/operands.h", "a topic that its CMakeLists.txt does not name"),
    ],
)
def test_a_planted_project_include_is_caught(path, name, expected):
    assert fault(PurePath(path), name, PurePath(name)) == expected


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("mki/log.h", "spdlog/logger.h", "a third-party header in a public one"),
        ("kernels/gather/gather_tiling.h", "hwy/highway.h", "a third-party header in a public one"),
        ("asdops/context.cpp", "nlohmann/json.hpp", "another layer's library"),
    ],
)
def test_a_planted_third_party_include_is_caught(path, name, expected):
    assert fault(PurePath(path), name, None) == expected


def types_defined_in(text):
    """Qualified names, leaving out the types of an unnamed namespace."""
    scopes = []
    for line in text.splitlines():
        if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
            scopes.append(opened[1])
        elif line.startswith("} // namespace"):
            scopes.pop()
        elif (defined := re.match(r"(?:class|struct) (\w+)(?: final)?(?: : .*)? \{", line)) and all(scopes):
            yield "::".join([*scopes, defined[1]])


def test_no_two_files_define_one_type():
    """The linker would merge their inline functions in silence."""
    files = defaultdict(set)
    for path in cpp_files():
        if not path.is_relative_to(ROOT / "tests"):
            for name in types_defined_in(path.read_text(encoding="utf-8")):
                files[name].add(path)
    assert "Mki::Detail::Recorder" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
