"""Checks the C++ sources with clang-format and clang-tidy.

clang-tidy skips a source that it has passed before with the same text, project headers, flags and rules.
"""

import argparse
import functools
import hashlib
import itertools
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from source_tree import ROOT, cpp_files, includes, project_headers

# Flags that change only the generated code, or that clang does not know.
IGNORED_FLAGS = ("-fsanitize", "-fno-sanitize", "-fmacro-prefix-map", "-O", "-g", "-W")
# Most sources include it, and parsing it is a third of their time.
COMMON_HEADER = ROOT / "mki/kernel_table.h"
LEAST_SOURCES_TO_PRECOMPILE = 4
LEAST_SOURCES_TO_JOIN = 4


class Job(NamedTuple):
    """One run of clang-tidy, and the stamps that it earns by passing."""

    source: Path
    flags: list[str]
    stamps: list[Path]


def members_of(source: Path) -> list[Path]:
    """The sources that the build compiles as this one, if it has joined any."""
    return [ROOT / name for name in includes(source)] if source.parent.name == "joined" else []


def compile_flags(build: Path) -> dict[Path, list[str]]:
    """The flags of each source that the build compiles."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        own = [word for word in words[1 : words.index("-o")] if not word.startswith(IGNORED_FLAGS)]
        source = Path(entry["file"])
        flags.update(dict.fromkeys([source, *members_of(source)], own))
    return flags


@functools.cache
def rules_digest() -> bytes:
    """The environment's name stands for the versions of clang-tidy and of all third-party headers."""
    texts = [(ROOT / name).read_bytes() for name in (".clang-tidy", "environment.yml")]
    return hashlib.sha256(b"".join(texts) + sys.prefix.encode()).digest()


def stamp_name(source: Path, flags: list[str]) -> str:
    digest = hashlib.sha256(rules_digest() + " ".join(flags).replace(str(ROOT), "").encode())
    forced = [Path(name) for flag, name in itertools.pairwise(flags) if flag == "-include"]
    for path in sorted(project_headers([source, *forced])):
        digest.update(str(path.relative_to(ROOT)).encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def join_folders(jobs: list[Job], built: dict[Path, list[str]]) -> list[Job]:
    """Where many sources of a folder have changed, one run on the build's joined source parses their headers once."""
    alone = {job.source: job for job in jobs}
    joined = []
    for source, flags in built.items():
        members = [member for member in members_of(source) if member in alone]
        if len(members) >= LEAST_SOURCES_TO_JOIN:
            joined.append(Job(source, flags, [stamp for member in members for stamp in alone.pop(member).stamps]))
    return [*joined, *alone.values()]


def precompile(jobs: list[Job], folder: Path) -> dict[Path, list[str]]:
    """The further flags with which sources skip the parsing of the common header."""
    groups: dict[tuple[str, ...], list[Path]] = {}
    for source, flags, _ in jobs:
        # The header's own folder goes without, so that the checks of its macros and includes still see it.
        is_other = not source.is_relative_to(COMMON_HEADER.parent) and "-include" not in flags
        if is_other and not members_of(source) and COMMON_HEADER in project_headers([source]):
            groups.setdefault(tuple(flags), []).append(source)
    wrapper = folder / "common.h"
    wrapper.write_text(f'#include "{COMMON_HEADER}"\n', encoding="utf-8")
    further = {}
    for number, (shared, sources) in enumerate(groups.items()):
        if len(sources) >= LEAST_SOURCES_TO_PRECOMPILE:
            output = str(folder / f"{number}.pch")
            options = ["-w", "-fpch-instantiate-templates", "-xc++-header", "-c", str(wrapper), "-o", output]
            subprocess.run(["clang++-22", *shared, *options], check=True)
            further.update({source: ["-include-pch", output] for source in sources})
    return further


def tidy(job: Job, further_flags: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(job.source), "--"]
    result = subprocess.run(
        [*command, *job.flags, *further_flags], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode != 0:
        print(f"clang-tidy fails on {os.path.relpath(job.source, ROOT)}:\n{result.stdout}", flush=True)
        return False
    for stamp in job.stamps:
        stamp.touch()
    return True


def tidy_changed(sources: list[Path], build: Path, stamps: Path) -> bool:
    built = compile_flags(build)
    # Examples and the stand-in for the CUDA runtime are in no build, or in another.
    usual = {".cpp": built[ROOT / "mki/core/status.cpp"], ".cu": built[ROOT / "tests/host_runner/launch_test.cu"]}
    stamps.mkdir(parents=True, exist_ok=True)
    flagged = [(source, built.get(source, usual[source.suffix])) for source in sources]
    stamped = [Job(source, flags, [stamps / stamp_name(source, flags)]) for source, flags in flagged]
    changed = [job for job in stamped if not job.stamps[0].exists()]
    print(f"clang-tidy: {len(changed)} of {len(sources)} sources have changed since they last passed", flush=True)
    jobs = join_folders(changed, built)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        further = precompile(jobs, Path(folder))
        runs = [pool.submit(tidy, job, further.get(job.source, [])) for job in jobs]
        return all(run.result() for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is configured with the host runner")
    parser.add_argument("stamps", type=Path, help="the folder that records what has passed")
    parser.add_argument("files", type=Path, nargs="*", help="all by default")
    arguments = parser.parse_args()
    files = [path.resolve() for path in arguments.files] or cpp_files()
    is_formatted = subprocess.run(["clang-format", "--dry-run", "--Werror", *files], check=False).returncode == 0
    sources = [path for path in files if path.suffix in (".cpp", ".cu")]
    return 0 if tidy_changed(sources, arguments.build, arguments.stamps) and is_formatted else 1


if __name__ == "__main__":
    sys.exit(main())
