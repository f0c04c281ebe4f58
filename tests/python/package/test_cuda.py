"""CUDA arrays of a foreign library. Only the host runner, whose memory is the host's, can run these."""

import os

import numpy as np
import pytest
from foreign import CUDA, Versioned
from tabled import CURRENT_STREAM, Tabled

import mki

on_host_runner = pytest.mark.skipif("MKI_HOST_RUNNER" not in os.environ, reason="needs the host runner")


def on_gpu(*values):
    return Versioned(np.array(values), CUDA)


def test_an_absent_gpu_is_an_error_and_no_fallback():
    absent = on_gpu(1.0)
    with pytest.raises(RuntimeError, match=r"cuda:99|no CUDA device"):
        mki.plan("Copy", absent, target="cuda:99")


@on_host_runner
@pytest.mark.parametrize(("stream", "told"), [(None, 1), (0, 1), (2, 2)])
def test_the_producer_is_told_the_stream_and_the_result_stays_on_the_gpu(stream, told):
    x = on_gpu(1.0, 2.0)
    for y in (mki.run("Concat", x, x, stream=stream), mki.plan("Concat", x, x)(x, x, stream=stream)):
        assert (y.device_type, y.array.tolist()) == (CUDA, [1, 2, 1, 2])
    assert x.streams[:2] == x.streams[-2:] == [told, told]


@on_host_runner
def test_the_first_librarys_current_stream_and_allocator_serve():
    x, other = Tabled(np.array([1.0]), CUDA), on_gpu(2.0)
    y = mki.run("Concat", x, other)
    assert (type(y), y.device_type, y.array.tolist()) == (Tabled, CUDA, [1, 2])
    assert (x.streams, other.streams) == ([], [CURRENT_STREAM])
    # On any other stream, the library has to order its work first.
    assert mki.run("Concat", other, x).array.tolist() == [2, 1]
    assert mki.run("Concat", x, stream=0).array.tolist() == [1]
    assert x.streams == [1, 1]


@on_host_runner
def test_an_error_in_tensor_data_is_raised_by_synchronize_or_the_next_call():
    x, bad, out = on_gpu(1.0, 2.0), on_gpu(5), on_gpu(0.0)
    for later in (lambda: mki.synchronize(out), lambda: mki.run("Copy", x)):
        mki.run("Gather", x, bad, out=out)
        with pytest.raises(IndexError, match=r"indices\[0\] is 5"):
            later()
        mki.synchronize(out)


@on_host_runner
def test_a_number_is_not_copied_to_the_gpu():
    with pytest.raises(ValueError, match=r"input 1 \(b\): it is on cpu, but the call is on cuda:0"):
        mki.run("Elewise", on_gpu(1.0), 2, elewiseType="mul")
