"""An array of float64 with DLPack's table of C functions, through which mki also reaches PyTorch's CUDA tensors."""

import ctypes
from ctypes import POINTER, PYFUNCTYPE, c_char_p, c_int, c_int32, c_int64, c_void_p, py_object, pythonapi

import numpy as np
from foreign import CUDA, Legacy, pointer_of

CURRENT_STREAM = 2
_USED, _TABLE_NAME = b"used_dltensor_versioned", b"dlpack_exchange_api"  # capsules do not copy their names
_allocated = {}


class _Tensor(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("device", c_int32 * 2), ("ndim", c_int32), ("dtype", c_int32))
    _fields_ += (("shape", POINTER(c_int64)),)


def _export(tabled, out):
    capsule = tabled.array.__dlpack__(max_version=(1, 0))
    out[0] = pointer_of(capsule, b"dltensor_versioned")
    pythonapi.PyCapsule_SetName(py_object(capsule), _USED)
    _Tensor.from_address(out[0] + 32).device[0] = tabled.device_type  # after the version, owner, deleter and flags
    return 0


def _allocate(prototype, out, *_):
    wanted = prototype.contents
    tabled = Tabled(np.empty(wanted.shape[: wanted.ndim]), wanted.device[0])
    _export(tabled, out)
    _allocated[out[0]] = tabled
    return 0


def _import(managed, out):
    # What the table did not allocate is mki's own memory on the CPU.
    tensor = _Tensor.from_address(managed + 32)
    elements = ctypes.cast(tensor.data, POINTER(ctypes.c_double))
    tabled = _allocated.pop(managed, None) or Tabled(np.ctypeslib.as_array(elements, tensor.shape[: tensor.ndim]))
    pythonapi.Py_IncRef(py_object(tabled))
    out[0] = id(tabled)
    return 0


def _current_stream(device_type, _, out):
    out[0] = CURRENT_STREAM
    return int(device_type != CUDA)


_Out = POINTER(c_void_p)
_FUNCTIONS = [
    PYFUNCTYPE(c_int, POINTER(_Tensor), _Out, c_void_p, c_void_p)(_allocate),
    PYFUNCTYPE(c_int, py_object, _Out)(_export),
    PYFUNCTYPE(c_int, c_void_p, _Out)(_import),
    None,  # the shortcut that only borrows
    PYFUNCTYPE(c_int, c_int32, c_int32, _Out)(_current_stream),
]
_VERSION = 1 | 3 << 32
_TABLE = (c_void_p * 7)(_VERSION, None, *(ctypes.cast(function, c_void_p) for function in _FUNCTIONS))
_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))


class Tabled(Legacy):
    __dlpack_c_exchange_api__ = _new_capsule(_TABLE, _TABLE_NAME, None)
