"""Plans for 64 cores, which need not be there, and counts how many of them each plan keeps busy."""

import math

import pytest

CORES = 64
VOCABULARY = 151936


def call(operation, *inputs, **param):
    tensors = [each if isinstance(each, dict) else {"dtype": "bfloat16", "dims": each} for each in inputs]
    return {"opName": operation, "specificParam": param, "inTensors": tensors}


def floats(*dims):
    return {"dtype": "float32", "dims": dims}


def indices(*dims):
    return {"dtype": "int32", "dims": dims}


def linear(rows, depth, columns, pack="PACK_NATIVE", dtype="bfloat16"):
    weight = {"dtype": dtype, "dims": [columns, depth]} | ({"pack": pack} if pack else {})
    return call("Linear", {"dtype": dtype, "dims": [rows, depth]}, weight)


def attention(queries, keys, heads=32, key_heads=8, size=128, **param):
    cache = [1, key_heads, keys, size]
    return call("Attention", [1, heads, queries, size], cache, cache, causal=True, **param)


# Each has work enough for all the cores.
LARGE = {
    "multiply": call("Elewise", [4096, 4096], [4096, 4096], elewiseType="mul"),
    "add a bias": call("Elewise", [512, 4096], [4096], elewiseType="add"),
    "swiglu": call("Activation", [512, 22016], activationType="swiglu"),
    "fill": call("Fill", dims=[4096, 4096]),
    "masked fill": call("MaskedFill", [32, 256, 256], {"dtype": "bool", "dims": [256, 256]}),
    "norm": call("Norm", [512, 4096], [4096], normType="rms_norm"),
    "softmax": call("Softmax", [4096, 512]),
    "softmax of one long row": call("Softmax", floats(1, 1 << 22)),
    "softmax of columns": call("Softmax", floats(2048, 2048), axis=0),
    "column sums": call("Reduce", floats(2048, 2048), reduceType="sum", axes=[0]),
    "sum of everything": call("Reduce", floats(2048, 2048), reduceType="sum"),
    "cumsum of one long row": call("Cumsum", floats(1, 1 << 22)),
    "top-k of a batch": call("TopK", floats(16, VOCABULARY), k=50),
    "sample a batch": call("Sample", floats(64, VOCABULARY)),
    "transpose": call("Transpose", [2048, 2048]),
    "swap heads and tokens": call("Transpose", [512, 32, 128], perm=[1, 0, 2]),
    "concat": call("Concat", *[[512, 1024]] * 3, axis=1),
    "gather": call("Gather", [32000, 4096], indices(2048)),
    "embedding backward": call("EmbeddingBackward", [8192, 256], indices(8192), numWeights=4096),
    "rope": call("Rope", [512, 32, 128], [512, 8, 128], *[floats(4096, 64)] * 2, indices(512), pairing="halves"),
    "pack a weight": call("PackWeight", [4096, 4096]),
    "decode": linear(1, 4096, 4096),
    "decode over int4": linear(1, 4096, 4096, "PACK_INT4"),
    "decode over a plain weight": linear(1, 4096, 4096, None),
    "decode of keys": linear(1, 4096, 1024),
    "decode a batch": linear(8, 4096, 4096),
    "decode a batch in float32": linear(8, 4096, 4096, dtype="float32"),
    "output head": linear(1, 4096, VOCABULARY),
    "prefill": linear(512, 4096, 4096),
    "prefill of a small model": linear(512, 1536, 576, dtype="float32"),
    "square product": call("MatMul", floats(1024, 1024), floats(1024, 1024)),
    "odd product": call("MatMul", floats(1000, 700), floats(700, 1100)),
    "batch of products": call("MatMul", floats(32, 128, 64), floats(32, 64, 128)),
    "vector by matrix": call("MatMul", floats(1, 4096), floats(4096, 4096)),
    "attention of a decode": attention(1, 4096),
    "attention of a draft": attention(5, 8192),
    "attention of a chunk": attention(32, 8192),
    "attention of a prefill": attention(1024, 1024),
}
# Each takes a core less time than waking the others would.
SMALL = {
    "add": call("Elewise", [8, 4096], [8, 4096], elewiseType="add"),
    "norm": call("Norm", [1, 4096], [4096], normType="rms_norm"),
    "swiglu": call("Activation", [1, 22016], activationType="swiglu"),
    "gather": call("Gather", [32000, 4096], indices(8)),
}
# The runs of these splits multiply to a task. Other splits are of stages that take little time.
MAIN_SPLITS = (
    *("split", "cpu.split", "pointwise.split", "split.blocks"),
    *("cpu.rows", "cpu.columns", "batch", "rows", "columns"),
)


def attention_items(tiling):
    rows = tiling["problem.queries"] * tiling["problem.group"]
    spans = math.ceil(tiling["problem.keys"] / 512)
    is_split = rows <= tiling["splitRows"] and tiling["problem.keyHeads"] * rows * spans <= tiling["partials"]
    return tiling["problem.keyHeads"] * math.ceil(rows / tiling["tileRows"]) * (spans if is_split else 1)


def busy_cores(tiling):
    """All the work, divided by that of the longest task."""
    if "splitRows" in tiling:  # tasks take its items as they become free
        return min(attention_items(tiling), tiling["tasks"])
    splits = [name for name in MAIN_SPLITS if f"{name}.tasks" in tiling]
    assert 1 <= math.prod(tiling[f"{name}.tasks"] for name in splits) <= CORES
    assert splits
    return math.prod(max(tiling[f"{name}.items"] / tiling[f"{name}.itemsPerTask"], 1) for name in splits)


def plan(mki, calls):
    rows = mki.json("explain", mki.write(*calls.values()), "--threads", str(CORES))
    return {name: busy_cores(row["tiling"]) for name, row in zip(calls, rows, strict=True)}


def test_a_large_call_keeps_three_quarters_of_the_cores_busy(mki):
    assert {name: cores for name, cores in plan(mki, LARGE).items() if cores < 0.75 * CORES} == {}


def test_two_cores_share_an_odd_product_evenly(mki):
    product = call("MatMul", floats(333, 515), floats(515, 777)) | {"kernel": "MatMulF32Kernel"}
    (row,) = mki.json("explain", mki.write(product), "--threads", "2")
    assert busy_cores(row["tiling"]) >= 1.9


def test_a_small_call_stays_on_its_thread(mki):
    assert plan(mki, SMALL) == dict.fromkeys(SMALL, 1)


@pytest.fixture
def by_onednn(mki):
    pin = {"kernel": "MatMulF32OneDnnKernel"}
    if pin["kernel"] not in mki("ops", "MatMul", "--json").stdout:
        pytest.skip("built without oneDNN")
    return pin


def test_onednn_gets_slabs_for_all_the_cores(mki, by_onednn):
    calls = {name: LARGE[name] | by_onednn for name in ("square product", "odd product", "batch of products")}
    assert min(plan(mki, calls).values()) >= 0.7 * CORES


def run_on_all_cores(mki, *calls):
    mki.environment["OMP_WAIT_POLICY"] = "passive"
    rows = mki.json("run", mki.write(*calls), "--threads", str(CORES))
    assert [row["status"] for row in rows] == ["pass"] * len(calls)


def test_onednn_is_right_in_slabs_that_are_cut_short_on_each_axis(mki, by_onednn):
    product = call("MatMul", floats(37, 70, 40), floats(37, 40, 130), floats(130))
    run_on_all_cores(mki, product | by_onednn, call("MatMul", floats(2, 200, 90), floats(90, 330)) | by_onednn)


def test_many_cores_give_the_bits_of_one(mki):
    calls = [attention(40, 1040, 4, 1, 32), linear(100, 300, 200), call("MatMul", floats(200, 150), floats(150, 330))]
    run_on_all_cores(mki, *(each | {"require": ["repeatable"]} for each in calls))
