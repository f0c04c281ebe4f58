"""`mki.run` on NumPy arrays and foreign ones. NumPy computes what is expected."""

import sys
import weakref
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from foreign import CUDA, Foreign, Legacy
from numpy.testing import assert_allclose, assert_array_equal
from tabled import Tabled

import mki

DTYPES = ["float16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"]


def numbers(*shape):
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def mul(*inputs, **keywords):
    return mki.run("ElewiseOperation", *inputs, elewiseType="mul", **keywords)


def read_only(array):
    array.flags.writeable = False
    return array


def test_the_result_is_an_ordinary_array():
    a, b = numbers(5, 5), numbers(5)
    y = mul(a, b)
    assert (type(y), y.flags.owndata, y.flags.writeable) == (np.ndarray, True, True)
    assert_array_equal(y, a * b, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_goes_in_and_comes_out(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    assert_array_equal(mki.run("Copy", x), x, strict=True)
    for spelling in (dtype, np.dtype(dtype), np.dtype(dtype).type):
        assert_array_equal(mki.run("Elewise", x, elewiseType="cast", outDtype=spelling), x, strict=True)


@pytest.mark.parametrize(
    "view",
    [
        numbers(4, 6).T,
        numbers(4, 6)[1::2, 2::3],
        np.broadcast_to(numbers(3), (2, 3)),
        numbers(1, 3)[::-1],
        numbers(3, 0)[::-1],
        read_only(numbers(2)),
        np.array(3.0),
    ],
    ids=["transposed", "sliced", "broadcast", "one row reversed", "empty", "read-only", "rank 0"],
)
def test_views_are_read_where_they_are(view):
    assert_array_equal(mul(view, view), view * view, strict=True)


def test_out_is_written_where_it_is_and_returned():
    a, whole = numbers(2, 3), np.zeros((3, 4), np.float32)
    out = whole.T[::2]
    assert mul(a, a, out=out) is out
    assert_array_equal(whole[:, ::2], (a * a).T)
    assert not whole[:, 1::2].any()
    expected = a * a
    assert mul(a, a, out=a) is a
    assert_array_equal(a, expected)


def test_several_outputs_are_a_tuple_and_some_may_be_given():
    x, indices = numbers(3, 7), np.empty((3, 2), np.int64)
    for out in (None, (None, indices), [None, indices]):
        values, places = mki.run("TopK", x, k=2, out=out)
        assert (places is indices) == (out is not None)
        assert_array_equal(places, np.argsort(-x)[:, :2])
        assert_array_equal(values, -np.sort(-x)[:, :2])


def test_inputs_may_be_absent_or_named():
    x, residual = numbers(2, 8), numbers(8, 2).T
    total = x + residual
    expected = total / np.sqrt((total.astype(np.float64) ** 2).mean(-1, keepdims=True) + 1e-5)
    for y, added in (mki.run("Norm", x, None, None, residual), mki.run("Norm", residual=residual, x=x)):
        assert_allclose(y, expected, rtol=1e-6)
        assert_array_equal(added, total)


def test_any_number_of_inputs_and_outputs():
    x = numbers(40)
    parts = mki.run("Split", x, sizes=[2] * 20)
    assert_array_equal(parts, x.reshape(20, 2))
    assert_array_equal(mki.run("Concat", *parts), x)


def test_parameters_are_spelt_as_python_would():
    assert_array_equal(mki.run("Fill", value=2**62 + 1, dims=range(1, 3), dtype=np.int64), [[2**62 + 1] * 2])
    assert_array_equal(mki.run("Fill", value=-np.inf, dims=np.array([2])), np.full(2, -np.inf, "f"), strict=True)
    assert mki.run("TopK", np.arange(5), k=np.int32(2), largest=np.False_)[0].tolist() == [0, 1]


@pytest.mark.parametrize(("dtype", "number"), [("float64", 0.1), ("float32", np.float32(3)), ("int64", 2**53 + 1)])
def test_a_number_takes_the_dtype_of_the_arrays(dtype, number):
    x = np.arange(4, dtype=dtype)
    assert_array_equal(mul(number, x), x * number, strict=True)
    assert_array_equal(mki.run("Elewise", x > 1, x, -1, elewiseType="where"), np.where(x > 1, x, -1), strict=True)


@pytest.mark.parametrize("kind", [Foreign, Legacy])
def test_a_foreign_array_gives_one_of_its_library(kind):
    a, out = numbers(2, 3), Foreign(np.empty((2, 3), np.float32))
    y = mul(kind(a), a)
    assert isinstance(y, Foreign)
    assert_array_equal(y.array, a * a)
    assert mul(a, kind(a), out=out) is out
    assert_array_equal(out.array, a * a)


def test_a_result_that_its_library_would_narrow_is_refused():
    class Narrowing(Foreign):
        def __array_namespace__(self):
            return SimpleNamespace(from_dlpack=lambda x: Narrowing(np.from_dlpack(x).astype(np.int32)))

    x = Narrowing(np.float32([3e9]))
    assert mki.run("Elewise", x, elewiseType="cast", outDtype="int32").array.tolist() == [2**31 - 1]
    with pytest.raises(TypeError, match="output 0: it is int64, which the library"):
        mki.run("Elewise", x, elewiseType="cast", outDtype="int64")


def test_a_number_keeps_float32s_digits_beside_16_bits():
    x = np.float16([3, 1e-3])
    assert_array_equal(mul(x, 1.0004), (x * np.float32(1.0004)).astype(np.float16), strict=True)
    assert_array_equal(mul(1e5, x[1:]), (x[1:] * np.float32(1e5)).astype(np.float16), strict=True)


def test_kv_cache_write_writes_the_callers_caches():
    k, slots = numbers(1, 2, 4), np.array([3])
    for call in (partial(mki.run, "KvCacheWrite"), lambda *inputs: mki.plan("KvCacheWrite", *inputs)(*inputs)):
        keys, values = np.zeros((2, 3, 2, 2, 4), np.float32).transpose(0, 1, 3, 2, 4)
        assert call(k, -k, keys, values, slots)[1] is values
        assert_array_equal([keys[1, 1], values[1, 1]], [k[0], -k[0]])


def test_a_recurrent_layer_writes_the_callers_state_and_a_new_result():
    x, weight, state = np.array([[3]], "f"), np.array([[10, 1]], "f"), np.array([[[2]]], "f")
    y, written = mki.run("CausalConv", x, weight, None, state, np.array([0, 1]), np.array([0]), np.array([0]))
    assert written is state
    assert (y.item(), state.item(), x.item()) == (23, 3, 3)


@pytest.mark.parametrize("operation", ["Multinomial", "Sample"])
def test_only_a_call_with_a_seed_repeats_its_draws(operation):
    inputs = [np.ones((8, 1000), np.float32), *([np.ones(8, np.float32)] if operation == "Sample" else [])]
    for seed, distinct in (({}, 4), ({"randSeed": 0}, 1), ({"rng": np.zeros((8, 2), np.int64)}, 1)):
        plan, rng = mki.plan(operation, *inputs, **seed), {key: x for key, x in seed.items() if key == "rng"}
        draws = [*(mki.run(operation, *inputs, **seed) for _ in range(2)), plan(*inputs, **rng), plan(*inputs, **rng)]
        assert len({draw.tobytes() for draw in draws}) == distinct


def test_a_library_with_dlpacks_table_is_reached_through_it():
    a = np.arange(3.0)
    x = Tabled(a)
    references = sys.getrefcount(a)
    y = mul(x, x)
    assert (type(y), y.array.tolist(), x.streams, sys.getrefcount(a)) == (Tabled, [0, 1, 4], [], references)
    with pytest.raises(ValueError, match="out is read-only"):
        mul(x, x, out=Tabled(read_only(a)))


def test_a_library_without_from_dlpack_gets_something_with_dlpack():
    members = {name: vars(Foreign)[name] for name in ("__init__", "__dlpack__", "__dlpack_device__")}
    a = numbers(3)
    for _ in range(300):  # more types than are remembered
        assert_array_equal(np.from_dlpack(mul(type("Bare", (), members)(a), a)), a * a)


def test_bfloat16_needs_ml_dtypes(monkeypatch):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    x = numbers(3, 5).astype(ml_dtypes.bfloat16).T
    assert_array_equal(mul(x, x), x * x, strict=True)
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(TypeError, match=r"output 0: .*ml_dtypes"):
        mul(x, x)


@pytest.mark.parametrize(("packing", "error"), [("native", 0), ("int8", 1 / 253), ("int4", 1 / 7.9)])
def test_a_packed_weight_goes_from_pack_weight_to_linear(packing, error):
    x, weight = numbers(3, 128), numbers(128, 20).T
    packed = mki.run("PackWeight", weight, format=packing, groupSize=64)
    assert (type(packed), packed.desc.shape, packed.desc.dtype) == (mki.PackedWeight, (20, 128), "float32")
    assert mki.run("PackWeight", weight, format=packing, groupSize=64, out=packed) is packed
    y = mki.run("Linear", x, packed)
    assert_array_equal(mki.plan("Linear", x, packed.desc)(x, packed), y)
    # Roundings add up like a random walk of 128 steps.
    assert_allclose(y, x @ weight.T, atol=1e-4 + error * np.abs(weight).max() * 2 * np.sqrt(128), rtol=0)
    with pytest.raises(ValueError, match=r"input 0 \(x\): .* not packed"):
        mki.run("Copy", packed)


def test_nothing_is_kept_alive_after_a_call_or_a_refusal():
    a = numbers(3)
    before = sys.getrefcount(a)
    result = weakref.ref(mul(a, Foreign(a)))
    plan = mki.plan("Copy", a)
    with pytest.raises(ValueError, match="broadcast"):
        mul(a, numbers(2), out=a)
    assert (sys.getrefcount(a), result(), plan.device) == (before, None, "cpu")


X = numbers(2, 3)
INTEGERS = np.arange(3, dtype=np.int32)
REFUSALS = {
    "another device": (lambda: mul(X, Legacy(X, CUDA)), ValueError, r"input 1 \(b\): it is on cuda:0, but .* on cpu"),
    "an unknown device": (lambda: mul(Legacy(X, 8), X), ValueError, r"input 0 \(a\): the device has DLPack's type 8"),
    "a read-only output": (lambda: mul(X, X, out=read_only(X.copy())), ValueError, "output 0: out is read-only"),
    "an output that cannot say": (lambda: mul(X, X, out=Legacy(X.copy())), ValueError, "capsule too old to say"),
    "negative strides": (lambda: mul(X, X[::-1]), ValueError, r"input 1 \(b\): strides \[-3, 1\] have a negative"),
    "an unknown keyword": (lambda: mki.run("TopK", X, axes=1), TypeError, 'no parameter "axes"; did you mean "axis"'),
    "complex": (lambda: mul(X, X.astype("complex64")), TypeError, r"input 1 \(b\): dtype is complex64, needs"),
    "unsigned": (lambda: mul(X, X, out=np.zeros((2, 3), "uint32")), TypeError, "output 0: dtype is uint32"),
    "text": (lambda: mul(X.astype(str), X), BufferError, r"input 0 \(a\): .*dtypes"),
    "swapped bytes": (lambda: mul(X.astype(">f4"), X), BufferError, r"input 0 \(a\): .*byte order"),
    "a dtype without a kernel": (lambda: mki.run("Softmax", INTEGERS), NotImplementedError, r"Input 0 \(x\) is int32"),
    "mixed dtypes": (lambda: mul(X, INTEGERS), ValueError, "int32"),
    "a list": (lambda: mul(X, [1, 2, 3]), TypeError, r"input 1 \(b\): it has the type list"),
    "a mask": (lambda: mul(np.ma.array(X, mask=X > 0), X), TypeError, "masked array"),
    "a descriptor": (lambda: mul(X, mki.TensorDesc("f32", [3])), TypeError, "type TensorDesc"),
    "rank 9": (lambda: mki.run("Copy", np.zeros([1] * 9)), ValueError, r"input 0 \(x\): rank is 9"),
    "a missing input": (lambda: mki.run("Gather", X), ValueError, r"input 1 \(indices\) is missing"),
    "an input twice": (lambda: mki.run("Copy", X, x=X), TypeError, r"input 0 \(x\) is given twice"),
    "a wrong output": (lambda: mul(X, X, out=X.T.copy()), ValueError, r"output 0: it is float32\[3, 2\]"),
    "one wrong output of two": (lambda: mki.run("TopK", X, out=(None, X.copy())), ValueError, "output 1: it is"),
    "too few outputs": (lambda: mki.run("TopK", X, out=[None]), ValueError, "has 1 outputs, needs 2"),
    "no outputs": (lambda: mul(X, X, out=()), ValueError, "out is empty"),
    "a number as output": (lambda: mul(X, X, out=1.0), TypeError, "output 0: out has a number"),
    "overlap": (lambda: mki.run("Copy", X[0, :2], out=X[0, 1:]), ValueError, "output 0 overlaps input 0"),
    "a fraction among integers": (lambda: mul(INTEGERS, 2.5), TypeError, r"input 1 \(b\): 2.5 is no int32"),
    "a number too large": (lambda: mul(INTEGERS, 2**31), OverflowError, "int32 cannot hold 2147483648"),
    "numbers alone": (lambda: mul(1, 2), TypeError, "takes its dtype from an array"),
    "a huge parameter": (lambda: mki.run("TopK", X, k=2**64), OverflowError, "^k: "),
    "a parameter's type": (lambda: mki.run("TopK", X, k={}), TypeError, "k has the type dict"),
    "a parameter's value": (lambda: mki.run("TopK", X, k=1.5), ValueError, "k is 1.5, needs an integer"),
    "an unknown operation": (lambda: mki.run("Sofmax", X), ValueError, 'did you mean "SoftmaxOperation"'),
    "no name": (lambda: mki.run(X), TypeError, "the operation has the type"),
    "a bad index": (lambda: mki.run("Gather", X, INTEGERS), IndexError, r"indices\[2\] is 2"),
    "too much memory": (lambda: mki.run("Fill", dims=[2**57]), MemoryError, "output 0: "),
    "a stream on the CPU": (lambda: mul(X, X, stream=0), ValueError, "stream is given"),
    "a stream's type": (lambda: mul(X, X, stream="default"), TypeError, "stream is 'default'"),
    "no threads": (lambda: mul(X, X, threads=0), ValueError, "threads is 0"),
    "an unknown promise": (lambda: mul(X, X, require=["fast"]), ValueError, 'require has no value "fast"'),
    "a pin that refuses": (lambda: mul(X, X, kernel="MulF16Kernel"), NotImplementedError, "float16"),
    "a tile of another rank": (lambda: mul(X, X, tile=[1]), ValueError, "tile"),
    "an absent plug-in": (lambda: mki.load_plugin("absent.so"), ValueError, r"absent\.so"),
}


@pytest.mark.parametrize(("call", "exception", "message"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_raises_and_names_the_argument(call, exception, message):
    with pytest.raises(exception, match=message):
        call()
