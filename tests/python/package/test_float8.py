"""float8 arrays of PyTorch and ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
import torch

import mki

pytestmark = pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])


def test_a_tensor_is_cast_and_gathered_as_by_pytorch(name):
    x = torch.randn(4, 50, generator=torch.Generator().manual_seed(0)) * 30
    narrow = mki.run("Elewise", x, elewiseType="cast", outDtype=getattr(torch, name))
    assert narrow.dtype == getattr(torch, name)
    assert torch.equal(narrow.float(), x.to(narrow.dtype).float())
    assert torch.equal(mki.run("Gather", narrow, torch.tensor([3, 1])).float(), narrow.float()[[3, 1]])


def test_an_array_of_ml_dtypes_keeps_its_dtype(name):
    x = np.arange(6).reshape(2, 3).astype(getattr(ml_dtypes, name))
    y = mki.run("Transpose", x)
    assert y.dtype == x.dtype
    assert np.array_equal(y, x.T)
