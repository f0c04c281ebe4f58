import pytest
from sample_cases import elewise


def floats(*dims):
    return {"dtype": "float32", "dims": dims}


def call(name, *inputs, **param):
    return {"name": name, "opName": name, "specificParam": param, "inTensors": inputs}


# Each has an output of [12, 200], with what it makes of the tile [5, 70].
TAKERS = [
    (elewise("add", floats(12, 200), floats(200), name="Elewise"), [5, 70]),
    (call("Gather", floats(3, 200), {"dtype": "int64", "dims": [12], "random": [0, 2]}), [5, 70]),
    (call("Transpose", floats(200, 12), perm=[1, 0]), [5, 70]),
    (call("Reduce", floats(12, 200, 9), reduceType="sum", axes=[2]), [5, 70]),
    (call("Softmax", floats(12, 200)), [5, 200]),
    (call("Cumsum", floats(12, 200), axis=1), [5, 200]),
    (call("TopK", floats(12, 300), k=200), [5, 200]),
    (call("MatMul", floats(12, 40), floats(40, 200)) | {"kernel": "MatMulF32Kernel"}, [6, 128]),
    (call("Linear", floats(12, 40), floats(200, 40) | {"pack": "int8"}), [12, 96]),
]


def test_two_tiles_give_different_tilings_and_identical_results(mki):
    first = mki.write(*[case | {"tile": [5, 70]} for case, _ in TAKERS], name="first.json")
    second = mki.write(*[case | {"tile": [1000, 1000]} for case, _ in TAKERS], name="second.json")
    for (_, used), one, other in zip(TAKERS, mki.json("explain", first), mki.json("explain", second), strict=True):
        assert (one["tile"], other["tile"]) == (used, [12, 200]), one["name"]
        assert (one["tileNote"] is None) == (used == [5, 70])
        assert one["tiling"] != other["tiling"]

    def outputs(cases):
        rows = mki.json("run", cases, "--no-check", "--save", f"{cases}.out")
        return [(mki.folder / row["saved"]).read_bytes() for row in rows]

    assert outputs(first) == outputs(second)


def test_explain_says_where_a_kernel_cannot_take_the_tile(mki):
    cases = mki.write(call("Concat", floats(2, 3), floats(2, 3)) | {"tile": [1, 1]}, TAKERS[4][0] | {"tile": [5, 70]})
    text = mki("explain", cases).stdout
    assert "cannot take a tile" in text
    assert "tile     [5, 200]; [5, 70] was asked for: a tile has whole rows" in text
    assert mki.json("explain", cases)[0]["tile"] is None


@pytest.mark.parametrize(
    ("tile", "cause"),
    [([0, 4], "needs extents of 1 or more"), ([4, -1], "needs extents of 1 or more"), ([4], "but output 0 has 2")],
)
def test_a_bad_tile_is_refused(mki, tile, cause):
    (row,) = mki.json("run", mki.write(TAKERS[0][0] | {"tile": tile}), status=1)
    assert (row["status"], row["errorKind"]) == ("error", "INVALID_ARGUMENT")
    assert cause in row["message"]
