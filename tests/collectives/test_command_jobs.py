"""The library and the `mki` command among several ranks."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/cases/collectives.json"
BUILD = Path(os.environ["MKI_BUILD"])
MKI = BUILD / "bin/mki"


def all_reduce(x=None, **keys):
    return {"opName": "AllReduce", "inTensors": [{"dtype": "float32", "dims": [3]} | (x or {})]} | keys


@pytest.fixture
def write(tmp_path):
    def write_cases(name, *cases):
        (tmp_path / name).write_text(json.dumps(cases))
        return tmp_path / name

    return write_cases


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_host_with_its_own_mpi(mpiexec, ranks):
    mpiexec(*[("ranks_test", "--gtest_brief=1")] * ranks)


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("name", ["AllReduce", "AllGather", "ReduceScatter", "Broadcast"])
def test_every_kernel_passes_the_sweep(mpiexec, name, ranks):
    rows = json.loads(mpiexec(*[("mki", "check", name, "--json")] * ranks).stdout)
    assert {row["status"] for row in rows} == {"pass"}
    assert {"strided", "repeatable", "batchInvariant"} <= set(rows[-1]["tested"])


def test_each_rank_draws_its_own_inputs_and_only_the_first_reports(mpiexec, write, tmp_path):
    cases = write("a.json", all_reduce() | {"opName": "AllGather"})
    done = mpiexec(*[("mki", "run", cases, "--save", "out")] * 2)
    assert done.stdout.count("1 case: 1 pass") == 1
    first, second = (load_file(next((tmp_path / "out").glob(f"{folder}*.safetensors"))) for folder in ("", "rank-1/"))
    assert len(set(first["out0"])) == 6
    assert list(first["out0"]) == list(second["out0"])


def test_a_case_that_goes_wrong_on_one_rank_does_on_all_and_the_next_still_runs(mpiexec, write):
    def expecting(total):
        return all_reduce({"fill": 2}, outTensors=[{"dtype": "float32", "dims": [3], "fill": total}])

    pairs = {
        "rank 0 has AllReduceKernel@cpu on float32[3]": (all_reduce(), all_reduce({"dims": [4]})),
        "rank 1 has AllReduceKernel@cpu on float64[3]": (all_reduce(), all_reduce({"dtype": "float64"})),
        "rank 1: AllReduceOperation: no kernel accepts": (all_reduce(), all_reduce({"dtype": "bool", "fill": 1})),
        "rank 1: output 0: 3 of 3 elements differ": (expecting(4), expecting(5)),
        "ranks is 3, but the communicator has 2": (all_reduce(specificParam={"ranks": 3}),) * 2,
    }
    files = [write(f"{rank}.json", *(pair[rank] for pair in pairs.values()), expecting(4)) for rank in (0, 1)]
    done = mpiexec(*(("mki", "run", file, "--json") for file in files), fails=True)
    *bad, good = json.loads(done.stdout)
    for complaint, row in zip(pairs, bad, strict=True):
        assert complaint in row["message"]
    assert [row["status"] for row in bad] == ["error", "error", "error", "fail", "error"]
    assert (good["status"], done.returncode) == ("pass", 1)


def test_a_rank_that_cannot_go_on_ends_the_job(mpiexec, write):
    one, two = write("1.json", all_reduce()), write("2.json", all_reduce(), all_reduce())
    assert (
        "mki: rank 1: missing.json" in mpiexec(("mki", "run", one), ("mki", "run", "missing.json"), fails=True).stderr
    )
    assert "rank 1 has 2 cases" in mpiexec(("mki", "run", one), ("mki", "run", two), fails=True).stderr


def test_a_program_with_a_collective_joins_the_job(mpiexec, write):
    node = {"opName": "AllReduce", "specificParam": {"ranks": 2}, "inputs": ["x"], "outputs": ["y"]}
    program = {"inputs": {"x": {"dtype": "float32", "dims": [3]}}, "nodes": [node], "outputs": ["y"]}
    assert mpiexec(*[("mki", "run", write("a.json", program))] * 2).stdout.count("1 case: 1 pass") == 1


def test_work_without_a_collective_joins_no_job(mpiexec, write):
    cases = write("a.json", {"opName": "Copy", "inTensors": [{"dtype": "float32", "dims": [3]}]})
    script = '"$0" --version && "$0" run --no-check "$1" && ! "$0" run missing.json && "$0" run --no-check "$1"'
    command = [os.environ["MKI_MPIEXEC"], "-n", "2", "sh", "-c", script, MKI, cases]
    done = subprocess.run(command, env=mpiexec.environment, capture_output=True, text=True, check=True)
    assert done.stdout.count("1 case: 1 ran") == 4


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"OMPI_COMM_WORLD_SIZE": "2"}, "started by Open MPI"),
        ({"PMI_RANK": "1", "PMI_FD": "99"}, "did not pass PMI_FD"),
    ],
)
def test_a_job_that_cannot_be_joined_stops_only_a_collective(mpiexec, write, variables, complaint):
    def run(case):
        command = [MKI, "run", "--no-check", write("a.json", case)]
        return subprocess.run(command, env=mpiexec.environment | variables, capture_output=True, text=True)

    assert run(all_reduce() | {"opName": "Copy"}).returncode == 0
    assert complaint in run(all_reduce()).stderr


def test_bench_times_all_ranks_together(mpiexec):
    rows = json.loads(mpiexec(*[("mki", "bench", EXAMPLES, "--seconds", "0.01", "--json")] * 2).stdout)
    assert [row["status"] for row in rows] == ["pass"] * 4
    assert all(row["microseconds"] > 0 and row["byNameMicroseconds"] > 0 for row in rows)


def test_the_library_links_no_transport_and_explain_says_when_one_is_missing(mpiexec, write):
    libraries = subprocess.run(["ldd", MKI], capture_output=True, text=True, check=True).stdout
    assert "libmki.so" in libraries
    assert "libmpi" not in libraries
    assert "libnccl" not in libraries
    cases = write("a.json", all_reduce(specificParam={"ranks": 2}), all_reduce())
    environment = mpiexec.environment | {"LD_PRELOAD": str(BUILD / "tests/collectives/libmpi.so.12")}
    two, one = json.loads(
        subprocess.run([MKI, "explain", cases, "--json"], env=environment, capture_output=True).stdout
    )
    assert [each["reason"][:14] for each in two["candidates"]] == ["MPI is missing"] * 2
    assert one["chosen"] == "AllReduceKernel"
