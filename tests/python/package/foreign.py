"""Arrays of libraries that mki knows only through DLPack. This module is also their library."""

import ctypes

import numpy as np

CUDA = 2
pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _move(capsule, device_type):
    """Relabels an unversioned capsule, whose device follows its data pointer."""
    ctypes.c_int32.from_address(pointer_of(capsule, b"dltensor") + 8).value = device_type
    return capsule


class Foreign:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Legacy(Foreign):
    """From before DLPack 1.0. It claims to be on any type of device, and notes the streams that it is told of."""

    def __init__(self, array, device_type=1):
        super().__init__(array)
        self.device_type = device_type
        self.streams = []

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return _move(self.array.__dlpack__(), self.device_type)

    def __dlpack_device__(self):
        return self.device_type, 0


class Versioned(Legacy):
    """The same from DLPack 1.0 on, whose capsules say that they may be written."""

    def __dlpack__(self, stream=None, **keywords):
        self.streams.append(stream)
        capsule = self.array.__dlpack__(**keywords)
        ctypes.c_int32.from_address(pointer_of(capsule, b"dltensor_versioned") + 40).value = self.device_type
        return capsule


def from_dlpack(exported):
    device_type, _ = exported.__dlpack_device__()
    if device_type == CUDA:  # the host runner's memory is the host's
        return Versioned(np.from_dlpack(Legacy(exported)), CUDA)
    return Foreign(np.from_dlpack(exported))
