"""Tensors go in from NumPy's and safetensors' own writers, and come back through safetensors' own reader."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sample_cases import WRONG, elewise, tensor

DTYPES = ["float16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"]


def sample(dtype, shape=(2, 3, 4)):
    return np.random.default_rng(1).uniform(0, 100, shape).astype(dtype) if dtype != "bool" else sample("int8") > 50


def saved_outputs(mki, cases):
    rows = mki.json("run", mki.write(*cases), "--no-check", "--save", "out")
    return [load_file(mki.folder / row["saved"])["out0"] for row in rows]


def expect_read_as(mki, inputs_and_arrays):
    """A mask that hides nothing makes a copy."""
    nothing = {"dtype": "bool", "dims": [], "fill": False}
    cases = [{"opName": "MaskedFill", "inTensors": [given, nothing]} for given, _ in inputs_and_arrays]
    for (given, array), output in zip(inputs_and_arrays, saved_outputs(mki, cases), strict=True):
        np.testing.assert_array_equal(output, array, strict=True, err_msg=str(given))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_in_every_dtype_order_and_byte_order(mki, version):
    inputs = []
    arrays = [sample(dtype) for dtype in DTYPES] + [sample("float32", shape) for shape in [(), (5,), (0, 3)]]
    for array in arrays:
        for order, byte_order in ["C<", "C>", "F<", "F>"]:
            name = f"{len(inputs)}.npy"
            stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
            with (mki.folder / name).open("wb") as file:
                np.lib.format.write_array(file, stored, version)
            inputs.append(({"file": name}, array))
    expect_read_as(mki, inputs)


def test_safetensors_by_key_or_alone(mki):
    arrays = {dtype: sample(dtype) for dtype in DTYPES}
    save_file(arrays, mki.folder / "all.safetensors", metadata={"format": "pt"})
    save_file({"layer.0/weight": arrays["int8"]}, mki.folder / "one.safetensors", metadata={"format": "pt"})
    by_key = [({"file": "all.safetensors", "key": key}, array) for key, array in arrays.items()]
    expect_read_as(mki, [*by_key, ({"file": "one.safetensors"}, arrays["int8"])])


def test_raw_bytes_and_views_of_them(mki):
    array = sample("float16", (4, 6))
    array.tofile(mki.folder / "x.bin")
    whole = {"file": "x.bin", "dtype": "float16", "dims": [4, 6]}
    view = whole | {"dims": [3, 3], "strides": [2, 6], "offset": 7}
    expect_read_as(mki, [(whole, array), (view, array[1:, 1::2].T)])


def test_a_case_of_files_passes_against_numpy_and_libtorch(mki):
    table, tokens = sample("float16", (100, 16)), sample("int64", (3, 7))
    case = {"opName": "Gather", "inTensors": [{"file": "model.safetensors", "key": "embed"}, {"file": "tokens.npy"}]}
    name = mki.write(case, case | {"outTensors": [{"file": "expected.npy"}]}, name="model/case.json")
    save_file({"embed": table, "other": tokens}, mki.folder / "model/model.safetensors")
    np.save(mki.folder / "model/tokens.npy", tokens)
    np.save(mki.folder / "model/expected.npy", table[tokens])
    assert [row["status"] for row in mki.json("run", name)] == ["pass", "pass"]


def test_outputs_are_saved_when_the_check_fails(mki):
    (row,) = mki.json("run", mki.write(WRONG | {"outStrides": [[2]]}), "--save", "new/folder", status=1)
    assert row["saved"] == "new/folder/001-wrong.safetensors"
    assert load_file(mki.folder / row["saved"])["out0"].tolist() == [4, 10, 18]


def test_saved_bfloat16_is_an_input_again(mki):
    (row,) = mki.json("run", mki.write(elewise("neg", tensor([1.5, -3], "bf16"))), "--no-check", "--save", "in")
    widen = elewise("cast", {"file": row["saved"]})
    widen["specificParam"]["outDtype"] = "float32"
    assert saved_outputs(mki, [widen])[0].tolist() == [-1.5, 3]


def test_random_inputs_are_the_same_for_any_thread_count(mki):
    case = elewise("neg", {"dtype": "float32", "dims": [300_000]}, seed=5)
    outputs = []
    for threads in ["1", "3"]:
        mki.environment["OMP_NUM_THREADS"] = threads
        outputs += saved_outputs(mki, [case])
    np.testing.assert_array_equal(*outputs)


@pytest.mark.parametrize(
    ("array", "keys", "cause"),
    [
        (np.zeros(3), {"dtype": "float32"}, "holds float64[3], not float32[3]"),
        (np.zeros((2, 3)), {"dims": [3, 2]}, "holds float64[2, 3], not float64[3, 2]"),
        (np.zeros(3, "uint32"), {}, "convert it with astype"),
        (np.zeros(3, [("a", "f4")]), {}, "convert it with astype"),
        (np.array([{}]), {}, "convert it with astype"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(mki, array, keys, cause):
    np.save(mki.folder / "x.npy", array)
    assert cause in mki("run", mki.write(elewise("neg", {"file": "x.npy"} | keys)), status=2).stderr


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "not_INSTALLED.UTF-8"])
def test_paths_may_have_spaces_and_accents_in_any_locale(mki, locale):
    mki.environment["LC_ALL"] = locale
    inputs = [{"file": "données 1.NPY"}, {"file": "../权重 ü.safetensors", "key": "clé"}]
    mki.write(elewise("add", *inputs, name="café"), name="mes essais/été/à faire.json")
    with (mki.folder / "mes essais/été/données 1.NPY").open("wb") as file:
        np.save(file, np.float32([1, 2]))
    save_file({"clé": np.float32([0.5, 10])}, mki.folder / "mes essais/权重 ü.safetensors")
    (row,) = mki.json("run", "mes essais", "--no-check", "--save", "où ça")
    assert row["name"] == "café"
    assert load_file(mki.folder / row["saved"])["out0"].tolist() == [1.5, 12]
