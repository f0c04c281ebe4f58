import json

import pytest
from sample_cases import BAD_INDEX, RIGHT, elewise, tensor

QUOTIENT = elewise("div", tensor([1, 2]), tensor([4, 0]), name="quotient")


def record(mki, *cases, status=0, **variables):
    """Runs the cases under MKI_RECORD, then moves the recording, as one that is sent to somebody."""
    variables = {"MKI_RECORD": "written"} | {f"MKI_RECORD_{name.upper()}": value for name, value in variables.items()}
    plain = mki.environment
    mki.environment = plain | variables
    done = mki("run", mki.write(*cases), "--no-check", "--save", "original", status=status)
    mki.environment = plain
    if (mki.folder / "written").exists():
        (mki.folder / "written").rename(mki.folder / "calls")
    return [json.loads(path.read_text()) for path in sorted(mki.folder.glob("calls/*.json"))], done.stderr


def saved_outputs(mki, folder):
    return sorted(path.read_bytes() for path in mki.folder.glob(f"{folder}/*.safetensors"))


def test_each_distinct_call_is_written_once_with_its_indices_and_floats_like_its_own(mki):
    good_index = BAD_INDEX | {"inTensors": [tensor([7, 8]), tensor([1, 0, 1], "int32")]}
    (product, gather), _ = record(mki, RIGHT, RIGHT, good_index, BAD_INDEX, status=1)
    assert [each["random"] for each in product["inTensors"]] == [[1, 2], [4, 4]]
    assert gather["inTensors"][1]["data"] == [1, 0, 1]
    assert [row["status"] for row in mki.json("run", "calls", "--against", "cpu")] == ["pass", "pass"]


@pytest.mark.parametrize("variables", [{}, *({"when": when, "data": "0"} for when in ("nonfinite", "error", "call:1"))])
def test_a_recording_is_private_and_holds_no_weight_or_activation_of_any_dtype(mki, variables):
    secrets = [tensor([1234.5, -6789.25, "nan"]), tensor([1234567, 7654321], "int32"), tensor([123] * 300, "uint8")]
    lookups = [
        {"opName": "Gather", "inTensors": [x, tensor([2 if x["dtype"] == "float32" else i], "int32")]}
        for x in secrets
        for i in (1, 999)
    ]
    cases, _ = record(mki, *lookups, status=1, **variables)
    assert cases
    assert all(
        set(case["inTensors"][0]) == {"dtype", "dims", "random"} and case["inTensors"][1]["data"] for case in cases
    )
    files = list(mki.folder.glob("calls/*"))
    assert not any(digits in file.read_text() for file in files for digits in ("1234.5", "6789.25", "7654321", "123]"))
    assert [path.stat().st_mode & 0o777 for path in (mki.folder / "calls", *files)] == [0o700] + [0o600] * len(cases)


@pytest.mark.parametrize("name", ["elewise", "embedding", "mat_mul", "rearranging", "reduce", "sampling"])
def test_with_data_the_examples_replay_to_the_same_bits(mki, examples, name):
    mki.environment |= {"MKI_RECORD": "calls", "MKI_RECORD_DATA": "1"}
    rows = mki.json("run", examples / f"{name}.json", "--no-check", "--save", "original")
    del mki.environment["MKI_RECORD"]
    mki("run", "calls", "--no-check", "--save", "replayed")
    originals = sorted((mki.folder / row["saved"]).read_bytes() for row in rows if row["errorKind"] is None)
    assert saved_outputs(mki, "replayed") == originals


@pytest.mark.parametrize(
    ("when", "offender", "status"), [("error", BAD_INDEX, 1), ("nonfinite", QUOTIENT, 0), ("call:2", QUOTIENT, 0)]
)
def test_only_the_offending_call_is_saved_with_what_was_seen(mki, when, offender, status):
    (case,), log = record(mki, RIGHT, offender, RIGHT, offender, when=when, status=status)
    seen = case["recorded"]
    assert "call-2-" in log
    assert (seen["call"], seen.get("errorKind")) == (2, "OUT_OF_RANGE" if status else None)
    assert f"mki {seen['version']}" == mki("--version").stdout.strip()
    assert seen["instructionSet"] in seen["hardware"]
    (row,) = mki.json("run", "calls", "--no-check", "--save", "replayed", status=status)
    assert (row["kernel"], row["errorKind"]) == (seen["kernel"], seen.get("errorKind"))
    assert saved_outputs(mki, "replayed")[0] in saved_outputs(mki, "original")
    if not status:
        expecting = mki.write(case | {"outTensors": seen["outTensors"]}, name="calls/expecting.json")
        assert mki.json("run", expecting)[0]["status"] == "pass"


@pytest.mark.parametrize("pack", ["native", "int8", "int4"])
def test_a_packed_weight_is_saved_as_plain_numbers_and_replays_to_the_same_bits(mki, pack):
    weight = {"dtype": "bfloat16", "dims": [20, 70], "pack": pack}
    linear = {"opName": "Linear", "inTensors": [{"dtype": "float32", "dims": [3, 70]}, weight]}
    (case, _packing), _ = record(mki, linear, data="1")
    saved = case["inTensors"][1]
    assert (saved["dims"], saved["pack"]) == ([20, 70], f"PACK_{pack.upper()}")
    mki("run", "calls", "--filter", "Linear", "--no-check", "--save", "replayed")
    assert saved_outputs(mki, "replayed") == saved_outputs(mki, "original")


@pytest.mark.parametrize(
    "strides", [None, [32, 8, 16, 1], [16, 8, 3200, 1]], ids=["plain", "head-major", "heads apart"]
)
@pytest.mark.parametrize(("window", "pages"), [(0, 4), (1, 2)])
def test_paged_attention_keeps_only_the_pages_in_use_and_replays_to_the_same_bits(mki, strides, window, pages):
    cache = {"dtype": "float16", "dims": [200, 2, 2, 8]} | ({"strides": strides} if strides else {})
    # The second sequence has no tokens, and the other two share their first page.
    table = {"dtype": "int32", "dims": [3, 4], "data": [[150, 7, 99, -1], [3, 4, 5, 6], [150, 42, 1000, 1000]]}
    inputs = [{"dtype": "float16", "dims": [3, 4, 8]}, cache, cache, table]
    inputs += [tensor([0, 2, 2, 3], "int32"), tensor([6, 8, 3], "int32")]
    attention = {"opName": "PagedAttention", "specificParam": {"window": window}, "inTensors": inputs}
    (case,), _ = record(mki, attention, data="1", max_bytes="1K")
    assert [each["dims"][0] for each in case["inTensors"][1:3]] == [pages, pages]
    mki("run", "calls", "--no-check", "--save", "replayed")
    assert saved_outputs(mki, "replayed") == saved_outputs(mki, "original")


def test_a_cache_write_keeps_only_its_pages_and_its_bad_slot_stays_bad(mki):
    k, cache = {"dtype": "float32", "dims": [4, 1, 2]}, {"dtype": "float32", "dims": [100, 4, 1, 2]}
    inputs = [k, k, cache, cache, tensor([201, -1, 202, 400], "int64")]
    write = {"opName": "KvCacheWrite", "inTensors": inputs, "inPlace": [[0, 2], [1, 3]]}
    (case,), _ = record(mki, write, when="error", status=1)
    assert (case["inTensors"][2]["dims"], case["inTensors"][4]["data"]) == ([1, 4, 1, 2], [1, -1, 2, 400])
    assert mki.json("run", "calls", status=1)[0]["errorKind"] == "OUT_OF_RANGE"


def test_a_call_over_the_cap_is_marked_and_never_run_on_other_data(mki):
    large = elewise("add", *[{"dtype": "float32", "dims": [200]}] * 2)
    cases, log = record(mki, RIGHT, large, data="1", max_bytes="1K")
    assert "incomplete" in log
    assert sorted("1600 bytes" in case.get("incomplete", "") for case in cases) == [False, True]
    for command in ("run", "bench"):
        (row,) = mki.json(command, "calls", "--filter", "add", status=1)
        assert (row["status"], "the recording is incomplete" in row["message"]) == ("error", True)
    assert mki.json("tune", "calls", "--filter", "add")[0]["status"] == "skip"
    assert mki.json("explain", "calls", "--filter", "add")[0]["chosen"] == "AddF32Kernel"


def test_a_short_or_missing_data_file_is_an_error(mki):
    record(mki, RIGHT, data="1")
    (data,) = mki.folder.glob("calls/*.safetensors")
    data.write_bytes(data.read_bytes()[:-1])
    assert data.name in mki("run", "calls", status=2).stderr
    data.unlink()
    assert data.name in mki("run", "calls", status=2).stderr


@pytest.mark.parametrize(
    ("name", "value"), [("when", "sometimes"), ("when", "call:0"), ("data", "yes"), ("max_bytes", "1T")]
)
def test_a_bad_variable_is_reported_and_the_calls_still_run(mki, name, value):
    cases, log = record(mki, RIGHT, **{name: value})
    assert cases == []
    assert f'nothing is recorded: MKI_RECORD_{name.upper()} is "{value}", needs' in log


def test_a_trace_has_a_slice_for_each_launch_and_a_later_process_adds_to_it(mki):
    mki.environment["MKI_TRACE"] = "traces/trace.json"
    for _ in range(2):
        mki("run", mki.write(RIGHT, BAD_INDEX), "--no-check", status=1)
    _, _, first, second = json.loads((mki.folder / "traces/trace.json").read_text())["traceEvents"]
    assert (first["name"], first["ph"], first["args"]["outTensors"]) == ("MulF32Kernel", "X", ["float32[3]"])
    assert first["ts"] < first["ts"] + first["dur"] <= second["ts"]
    assert second["args"]["error"].startswith("OUT_OF_RANGE")
