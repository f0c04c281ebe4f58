"""Both ways to install the Python package, in fresh virtual environments. `./dev test --full` runs this.

It compiles the library twice, and lets pip download NumPy and the build's requirements.
"""

import os
import sys
from pathlib import Path

import pytest

from source_tree import ROOT, blocks_of

TOOLCHAIN = Path(sys.prefix)
# As in the other builds, so that the compiler cache serves.
BUILD_SETTINGS = ("--config-settings=build-dir=build/wheel", "--config-settings=cmake.define.MKI_WERROR=ON")
README_WITH_TORCH, README_WITH_NUMPY = blocks_of(ROOT / "README.md", "python")
LOADED_FILES = "sorted({line.split(None, 5)[-1].strip() for line in open('/proc/self/maps') if '/' in line})"


def plain_environment(**additions):
    """The user's own settings, such as pip's, without anything that ./dev has added."""
    added = ("CC", "CXX", "CONDA_PREFIX", "PYTHONPATH", "CMAKE_PREFIX_PATH", "CMAKE_GENERATOR", "LD_LIBRARY_PATH")
    return {name: value for name, value in os.environ.items() if name not in added} | {"PATH": os.defpath} | additions


@pytest.fixture
def system_python():
    python = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    if not python.exists():
        pytest.skip(f"needs {python}, with venv and its headers")
    return python


@pytest.fixture
def install(run, tmp_path):
    """Installs into a new virtual environment, and returns a function that runs a program there."""

    def install_into_venv(python, *requirement, venv_options=(), **environment):
        run(python, "-m", "venv", *venv_options, tmp_path / "venv", env=plain_environment())
        python = tmp_path / "venv/bin/python"
        run(python, "-m", "pip", "install", *requirement, cwd=tmp_path, env=plain_environment(**environment))
        return lambda program: run(python, "-c", program, cwd=tmp_path, env={})

    return install_into_venv


@pytest.fixture(scope="module")
def wheel(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", *BUILD_SETTINGS, "-w", folder, ROOT)
    (file,) = folder.iterdir()
    return file


def check_installation(run_there):
    assert run_there(README_WITH_NUMPY).splitlines() == [
        "[[0.0, 1.0, 4.0], [9.0, 16.0, 25.0]]",
        "[[2], [2]]",
    ]
    run_there("".join(blocks_of(ROOT / "docs/use/python.md", "python")))
    files = [Path(name) for name in run_there(f"import mki; print(*{LOADED_FILES}, sep='\\n')").splitlines()]
    (package,) = {file.parent for file in files if file.name.startswith("libmki")}
    assert package.parts[-2:] == ("site-packages", "mki")
    assert {"py.typed", "_core.pyi"} <= {file.name for file in package.iterdir()}
    assert [file for file in files if file.is_relative_to(TOOLCHAIN) or "libtorch" in file.name] == []


def test_a_wheel_runs_the_readmes_example_on_the_systems_python(wheel, system_python, install):
    check_installation(install(system_python, wheel))


def test_a_wheel_and_pytorch_share_one_openmp_runtime_in_either_order(wheel, install):
    run_there = install(sys.executable, "--no-deps", wheel, venv_options=["--system-site-packages"])
    for modules in ("mki, torch", "torch, mki"):
        run_there(f"""
import re, {modules}
x = torch.rand(1024, 1024)
for threads in (1, 3):
    torch.set_num_threads(threads)
    assert torch.equal(mki.run("Elewise", x, x, elewiseType="add"), x + x)
    assert mki.explain("Copy", x) == mki.explain("Copy", x, threads=threads)
runtimes = [file for file in {LOADED_FILES} if re.search("/lib[gi]?omp", file)]
assert len(runtimes) == 1, runtimes
""")


def test_a_wheel_optimises_and_compiles_a_model(wheel, install):
    run_there = install(sys.executable, "--no-deps", wheel, venv_options=["--system-site-packages"])
    assert run_there(README_WITH_TORCH).strip() == "torch.Size([2, 64])"
    run_there(
        "".join(blocks_of(ROOT / "docs/use/torch.md", "python")).replace("enabled()", 'enabled(intercept="python")')
    )


def test_a_git_url_builds_with_the_systems_compiler(system_python, install, tmp_path):
    if not (ROOT / ".git").exists() or not Path("/usr/bin/g++").exists():
        pytest.skip("needs a git checkout, whose last commit it installs, and /usr/bin/g++")
    run_there = install(
        system_python,
        *BUILD_SETTINGS,
        "--config-settings=cmake.define.MKI_CUDA=OFF",
        f"git+{ROOT.as_uri()}",
        CMAKE_PREFIX_PATH=str(TOOLCHAIN),  # for the four small libraries, which CMake would otherwise download
        CMAKE_CXX_COMPILER_LAUNCHER=str(TOOLCHAIN / "bin/ccache"),
        CCACHE_BASEDIR=str(tmp_path),
        TMPDIR=str(tmp_path),
    )
    check_installation(run_there)
