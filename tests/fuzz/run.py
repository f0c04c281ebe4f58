"""Runs the fuzz targets side by side. `./dev fuzz` builds them and calls this."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

MOST_INPUT_BYTES = 4096
MOST_SECONDS_FOR_AN_INPUT = 10


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def fuzz(build: Path, target: str, seconds: int) -> bool:
    """The corpus stays in the target's folder, so a later run goes on from it."""
    folder = build / target
    write_files(folder, seeds.files_beside() | {"dictionary": seeds.dictionary().encode()})
    write_files(folder / "corpus", {f"seed-{number}": seed for number, seed in enumerate(seeds.SEEDS[target]())})
    options = [f"-max_total_time={seconds}", f"-max_len={MOST_INPUT_BYTES}", f"-timeout={MOST_SECONDS_FOR_AN_INPUT}"]
    environment = os.environ | {
        "MKI_FUZZ_TARGET": target,
        "OMP_NUM_THREADS": "1",
        "ASAN_OPTIONS": "allocator_may_return_null=1:allow_addr2line=1:malloc_context_size=2:quarantine_size_mb=32",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    with (folder / "log").open("w") as log:
        command = [str(build / "mki_fuzz"), *options, "-dict=dictionary", "corpus"]
        status = subprocess.run(command, cwd=folder, env=environment, stderr=log, check=False).returncode
    text = (folder / "log").read_text(errors="replace")
    counts = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", text)
    if status != 0 or not counts:
        print(re.split(r"(?m)^#\d+\t.*\n", text)[-1])
        print(f"{target}: FAILED. To repeat it, in {folder}: MKI_FUZZ_TARGET={target} ../mki_fuzz INPUT", flush=True)
        return False
    print(f"{target}: no fault in {int(counts[1]):,} inputs, which reached {int(counts[2]):,} edges", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", usage="%(prog)s [SECONDS] [TARGET]")
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, nargs="?", default=300)
    parser.add_argument("target", nargs="?", choices=seeds.SEEDS)
    arguments = parser.parse_args()
    targets = [arguments.target] if arguments.target else seeds.SEEDS
    with ThreadPoolExecutor(len(targets)) as pool:
        passed = list(pool.map(lambda target: fuzz(arguments.build.resolve(), target, arguments.seconds), targets))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
