"""The archive and FetchContent, each used where the checkout cannot be seen. `./dev test --full` runs this."""

import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from source_tree import ROOT

TOOLCHAIN = Path(sys.prefix)
PRODUCT = ["10", "200", "3000", "40", "500", "6000"]
FETCHING_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(engine LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(mki GIT_REPOSITORY "{url}" GIT_TAG {commit})
FetchContent_MakeAvailable(mki)
add_executable(engine main.cpp)
target_link_libraries(engine PRIVATE mki::mki)
"""


@pytest.fixture
def run_without(run):
    """Runs a command for which those folders are empty. Where that is not permitted, `ldd` has to tell."""

    def run_hidden(folders, *command):
        hide = "".join(f"mount -t tmpfs none '{folder}' && " for folder in folders)
        if os.system("unshare --mount --map-root-user true 2>/dev/null") != 0:
            return run(*command, env={"PATH": os.defpath})
        script = f'{hide}exec "$@"'
        return run("unshare", "--mount", "--map-root-user", "sh", "-c", script, "-", *command, env={"PATH": os.defpath})

    return run_hidden


@pytest.fixture(scope="module")
def prefix(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    run(ROOT / "dev", "package", folder)
    (archive,) = folder.glob("*.tar.gz")
    with tarfile.open(archive) as opened:
        opened.extractall(folder / "unpacked here", filter="tar")
    (top,) = (folder / "unpacked here").iterdir()
    return top


def test_the_archive_runs_cases_with_its_own_libraries(prefix, run, run_without):
    report = run_without(
        [ROOT, TOOLCHAIN], prefix / "bin/mki", "run", "--no-check", prefix / "share/mki/examples/cases"
    )
    assert re.fullmatch(r"\d+ cases: \d+ pass, \d+ ran", report.splitlines()[-1])
    for program in ("mki", "mki-llm"):
        libraries = run("ldd", prefix / "bin" / program, env={"PATH": os.defpath})
        assert not any(text in libraries for text in ("not found", str(ROOT), str(TOOLCHAIN)))


def test_the_archive_holds_no_path_of_its_builder(prefix):
    for file in (path for path in prefix.rglob("*") if path.is_file()):
        content = file.read_bytes()
        assert not any(os.fsencode(folder) in content for folder in (ROOT, TOOLCHAIN)), file


def test_the_systems_compiler_builds_the_example_against_the_archive(prefix, run, run_without, tmp_path):
    if not Path("/usr/bin/g++").exists():
        pytest.skip("needs /usr/bin/g++")
    cmake, ninja = shutil.which("cmake"), shutil.which("ninja")
    options = ("-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninja}", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_without([ROOT], cmake, "-S", prefix / "share/mki/examples/by_name", "-B", tmp_path, *options)
    run_without([ROOT], cmake, "--build", tmp_path)
    assert run_without([ROOT, TOOLCHAIN], tmp_path / "by_name").splitlines()[0].split() == PRODUCT


def test_another_project_fetches_the_last_commit(run, run_without, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    (tmp_path / "CMakeLists.txt").write_text(FETCHING_PROJECT.format(url=ROOT.as_uri(), commit=commit))
    shutil.copy(ROOT / "examples/by_name/main.cpp", tmp_path)
    options = ("-DMKI_OPERATIONS=elewise", "-DMKI_CUDA=OFF")  # the other builds compile the rest
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *options)
    run("cmake", "--build", tmp_path / "build")
    assert run_without([ROOT], tmp_path / "build/engine").splitlines()[0].split() == PRODUCT
