"""torch_timings.py DEVICE SECONDS CASES PLANS OUT: times PyTorch as `mki bench` times itself, and the GPU's limits.

It writes a line of JSON as soon as it has a result. PLANS is what `mki explain --json` says of the cases.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import needs
from steps import JsonObject

Work = Callable[[], object]
MIN_CALLS = 16


def timer_on_gpu(calls: Sequence[Work]) -> Callable[[int], float]:
    """Replays a graph of the calls between two events, so that Python's time does not count."""
    import torch

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for call in calls:
            call()

    def seconds_of(repeats: int) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(repeats):
            graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3

    return seconds_of


def timer_on_cpu(calls: Sequence[Work]) -> Callable[[int], float]:
    def seconds_of(repeats: int) -> float:
        start = time.perf_counter()
        for call in list(calls) * repeats:
            call()
        return time.perf_counter() - start

    return seconds_of


def microseconds(turns: Sequence[Work], device: str, seconds: float) -> float:
    """The median of nine batches. `turns` do the same on different memory."""
    turns[0]()  # the first call loads the kernel
    calls = list(turns) * (1 if device == "cpu" else math.ceil(MIN_CALLS / len(turns)))
    seconds_of = (timer_on_cpu if device == "cpu" else timer_on_gpu)(calls)
    batches = 9
    repeats = math.ceil(seconds / batches / seconds_of(1))
    return statistics.median(seconds_of(repeats) for _ in range(batches)) / repeats / len(calls) * 1e6


def limits(device: str, seconds: float) -> JsonObject:
    import torch

    side = 256 if device == "cpu" else 8192
    a, b, y = torch.randn(3, side, side, dtype=torch.bfloat16, device=device)
    source, copy = torch.ones(2, 8, side, side, dtype=torch.bfloat16, device=device)
    return {
        "copyGBps": 2 * source.nbytes / microseconds([lambda: copy.copy_(source)], device, seconds) / 1e3,
        "cublasTflops": 2 * side**3 / microseconds([lambda: torch.mm(a, b.T, out=y)], device, seconds) / 1e6,
    }


def time_case(case: JsonObject, output: JsonObject, device: str, seconds: float) -> JsonObject:
    import torch

    import torch_baselines

    cache_bytes = 0 if device == "cpu" else torch.cuda.get_device_properties(device).L2_cache_size
    inputs = torch_baselines.inputs_of(case, device)
    copies = 2 * cache_bytes // max(sum(each.nbytes for each in inputs), 1) + 1
    more = (torch_baselines.inputs_of(case, device) for _ in range(copies - 1 if copies <= 256 else 0))
    y = torch.empty(output["dims"], dtype=getattr(torch, output["dtype"]), device=device)
    turns = [torch_baselines.baseline(case, each, y) for each in (inputs, *more)]
    return {"flops": torch_baselines.flops(case, inputs, y), "microseconds": microseconds(turns, device, seconds)}


def main() -> None:
    device, seconds, cases, plans, out = sys.argv[1:]
    needs.torch_for(device)
    pairs = zip(*(json.loads(Path(path).read_text(encoding="utf-8")) for path in (cases, plans)), strict=True)
    with Path(out).open("w", encoding="utf-8", buffering=1) as report:
        print(json.dumps({"name": "limits"} | limits(device, float(seconds))), file=report)
        for case, plan in pairs:
            try:
                result = time_case(case, plan["outTensors"][0], device, float(seconds))
            except Exception as error:  # one baseline must not cost the others
                result = {"error": repr(error)}
            print(json.dumps({"name": case["name"]} | result), file=report)


if __name__ == "__main__":
    main()
