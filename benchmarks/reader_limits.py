"""Times `mki` on input past each limit, and on two sizes below. Run it as `./dev exec python` and this file's path."""

import json
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

RUN = ("run", "--no-check", "--threads", "1")
NEGATE = {"opName": "Elewise", "specificParam": {"elewiseType": "neg"}}


def negate(**tensor: Any) -> dict[str, Any]:
    return NEGATE | {"inTensors": [tensor]}


def filled(*dims: int) -> dict[str, Any]:
    return negate(dtype="f32", dims=dims, fill=1)


def chain(nodes: int) -> dict[str, Any]:
    calls = [{"opName": "Softmax", "inputs": [f"t{i}"], "outputs": [f"t{i + 1}"]} for i in range(nodes)]
    return {"inputs": {"t0": {"dtype": "f32", "dims": [4]}}, "nodes": calls, "outputs": [f"t{nodes}"]}


def from_npy(folder: Path, elements: int) -> Any:
    np.save(folder / "x.npy", np.ones((elements // 1000, 1000), ">f4", order="F"))
    return negate(file="x.npy")


def from_checkpoint(folder: Path, tensors: int) -> Any:
    save_file({f"t{i}": np.ones(4, "f4") for i in range(tensors)}, folder / "x.safetensors")
    return [negate(file="x.safetensors", key=f"t{i}") for i in range(tensors)]


PAST_A_LIMIT: dict[str, Callable[[], str]] = {
    "a file of 17 MiB": lambda: " " * (17 << 20),
    "a million levels": lambda: "[" * 1_000_000,
    "100,001 cases": lambda: json.dumps([filled(4)] * 100_001),
    "16 MiB of numbers in place of cases": lambda: "[" + "0," * 8_388_000 + "]",
    "16,385 nodes": lambda: json.dumps(chain(16_385)),
    "rank 9": lambda: json.dumps(filled(*[1] * 9)),
    "2^62 bytes": lambda: json.dumps(filled(1 << 30, 1 << 30)),
    "a tensor of 4 TiB": lambda: json.dumps(filled(1 << 40)),
}
GROWING: dict[str, tuple[int, Callable[[Path, int], Any]]] = {
    "cases": (10_000, lambda _, count: [filled(4)] * count),
    "elements of data": (100_000, lambda _, count: negate(dtype="f32", dims=[count], data=[0.125] * count)),
    "random elements": (5_000_000, lambda _, count: negate(dtype="f32", dims=[count])),
    "elements of a big-endian Fortran .npy": (5_000_000, from_npy),
    "cases, each with its tensor of one safetensors file": (2_000, from_checkpoint),
    "nodes": (1_600, lambda _, count: chain(count)),
}


def seconds(folder: Path, text: str, is_refused: bool = False) -> float:
    """Processor time, the system's included: the least of three runs."""
    (folder / "cases.json").write_text(text, encoding="utf-8")
    times = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(["mki", *RUN, "cases.json"], cwd=folder, capture_output=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode not in ((1, 2) if is_refused else (0,)):
            raise SystemExit(f"mki had the status {done.returncode}: {done.stdout[-500:]!r} {done.stderr[-500:]!r}")
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for what, make_text in PAST_A_LIMIT.items():
            print(f"{seconds(folder, make_text(), is_refused=True):6.3f} s to refuse {what}", flush=True)
        start = seconds(folder, json.dumps(filled(4)))
        print(f"{start:6.3f} s to start, which is left out below")
        for what, (count, make) in GROWING.items():
            small, large = (seconds(folder, json.dumps(make(folder, size))) - start for size in (count, 10 * count))
            print(f"{small:6.3f} s for {count:,} {what}; ten times as many take {large / small:.1f} times", flush=True)


if __name__ == "__main__":
    main()
