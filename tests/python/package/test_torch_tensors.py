"""`mki.run` on PyTorch's tensors."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import mki


def mul(*inputs, **keywords):
    return mki.run("ElewiseOperation", *inputs, elewiseType="mul", **keywords)


@pytest.fixture
def x():
    return torch.randn(3, 4, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.int64], ids=str)
def test_tensors_give_tensors(x, dtype):
    whole = (10 * x).to(dtype)
    for view in (whole, whole.T, whole[1:, 1::2], whole[:0], whole[1, 1], whole[0].expand(2, 4)):
        torch.testing.assert_close(mul(view, view), view * view, rtol=0, atol=0)
    assert torch.equal(mki.run("Elewise", 10 * x, elewiseType="cast", outDtype=dtype), whole)


def test_the_first_array_decides_the_kind(x):
    assert type(mul(x, x.numpy())) is torch.Tensor
    assert type(mul(x.numpy(), x)) is np.ndarray
    assert type(mki.run("TopK", x.numpy(), out=(torch.empty(3, 1), None))[1]) is np.ndarray


def test_a_librarys_namespace_makes_its_results(x):
    class Other:
        __dlpack__ = staticmethod(x.__dlpack__)
        __dlpack_device__ = staticmethod(x.__dlpack_device__)

        def __array_namespace__(self):
            return torch

    assert torch.equal(mul(Other(), x), x * x)


def test_a_gradient_is_never_lost_in_silence(x):
    weight = torch.nn.Parameter(x)
    with pytest.raises(ValueError, match=r"input 1 \(b\): it requires a gradient"):
        mul(x, weight)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            y = mul(x, weight)
            assert torch.equal(mul(y, y, out=y), (x * x) ** 2)


def test_a_parameter_is_read_on_a_stream_of_the_callers(x):
    class WithoutTable(torch.nn.Parameter):
        __dlpack_c_exchange_api__ = None  # so that it goes through `__dlpack__`, as on another stream

    with torch.no_grad():
        assert torch.equal(mul(x, WithoutTable(x)), x * x)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_tracer_is_refused_instead_of_being_given_a_constant(x):
    from torch.fx.experimental.proxy_tensor import make_fx

    def square(y):
        return y + mul(y, y)

    for trace in (partial(torch.jit.trace, square), make_fx(square), make_fx(square, pre_dispatch=True)):
        with pytest.raises(ValueError, match="PyTorch is tracing"):
            trace(x)
    with torch.device("cpu"):
        assert torch.equal(square(x), x + x * x)


def test_a_tangent_is_never_lost_in_silence(x):
    with forward_ad.dual_level():
        assert torch.equal(mul(x, x), x * x)
        with pytest.raises(ValueError, match="it has a tangent"):
            mul(x, forward_ad.make_dual(x.clone(), x))


def test_a_view_without_memory_is_refused(x):
    with pytest.raises((ValueError, BufferError), match=r"input 0 \(a\)"):
        torch.func.functionalize(lambda y: mul((y + 1)[2:], 2))(x)
    view = x[1:]
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="no memory of its own"):
        mul(view, 2)


def test_pytorchs_thread_count_holds_on_a_new_thread(x):
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(before + 3)
        large = mki.TensorDesc("float32", (1 << 24,))
        with ThreadPoolExecutor(1) as pool:
            tiling = pool.submit(mki.explain, "Elewise", large, elewiseType="exp").result()["tiling"]
        assert tiling == mki.explain("Elewise", large, elewiseType="exp", threads=before + 3)["tiling"]
    finally:
        torch.set_num_threads(before)


def test_autograd_notices_a_write_to_a_tensor_that_it_saved(x):
    loss = (torch.ones(3, 4, requires_grad=True) * x).sum()
    mul(x, x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("change", "exception", "message"),
    [
        (lambda x: torch.complex(x, x).conj().imag, ValueError, "negatives of its values"),
        (lambda x: x.to(torch.float8_e5m2fnuz), TypeError, "dtype is"),
        (lambda x: x.to_sparse(), BufferError, "storage"),
        (lambda x: x.to("meta"), BufferError, "meta"),
        (lambda x: torch._subclasses.FakeTensorMode().from_tensor(x), TypeError, "it is a FakeTensor"),
    ],
    ids=["negative view", "float8", "sparse", "meta", "fake"],
)
def test_a_tensor_whose_memory_cannot_be_read_is_refused(x, change, exception, message):
    with pytest.raises(exception, match=rf"(?s)input 1 \(b\): .*{message}"):
        mul(x, change(x))
