"""Collectives from Python and through the C API, with the caller's own communicator."""

import ctypes
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np

MPI_COMM_WORLD = 0x44000000
SUM_OF_ONES = b"""{"inputs": {"one": {"dtype": "int32", "dims": [], "fill": 1}}, "outputs": ["sum"],
"nodes": [{"opName": "AllReduce", "specificParam": {"ranks": 2}, "inputs": ["one"], "outputs": ["sum"]}]}"""


class Binding(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("device_and_rank", ctypes.c_int32 * 3),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape_strides_and_offset", ctypes.c_uint64 * 3),
    )


def sum_of_ones_in_c(communicator):
    api = ctypes.CDLL(Path(os.environ["MKI_BUILD"]) / "lib/libmki_c.so")
    context, program, total = ctypes.c_void_p(), ctypes.c_void_p(), np.zeros((), np.int32)
    assert api.MkiCreateMpiContext(communicator, ctypes.byref(context)) == 0
    assert api.MkiCompileProgram(context, SUM_OF_ONES, ctypes.byref(program)) == 0
    binding = Binding(b"sum", total.ctypes.data, (1, 0, 0), (0, 32, 1, 0))
    assert api.MkiRunProgram(program, ctypes.byref(binding), ctypes.c_size_t(1)) == 0
    return total


def run_as_rank():
    import mki

    mpi, rank, duplicate = ctypes.CDLL("libmpi.so.12", ctypes.RTLD_GLOBAL), ctypes.c_int(), ctypes.c_uint()
    mpi.MPI_Init(None, None)
    mpi.MPI_Comm_rank(MPI_COMM_WORLD, ctypes.byref(rank))
    mpi.MPI_Comm_dup(MPI_COMM_WORLD, ctypes.byref(duplicate))
    like_mpi4py = types.SimpleNamespace(handle=duplicate.value)
    x = np.full((2, 1), rank.value + 1, np.float32)
    program = mki.Program(max_tokens=4)
    program.output("y", mki.all_gather(program.input("x", "float32", ("tokens", 1)), ranks=2, axis=1))
    assert mki.all_reduce(x, communicator=like_mpi4py).tolist() == [[3], [3]]
    assert mki.run("Broadcast", x, root=1, communicator=MPI_COMM_WORLD).tolist() == [[2], [2]]
    assert program.compile(communicator=like_mpi4py)(x=x).tolist() == [[1, 2], [1, 2]]
    assert sum_of_ones_in_c(MPI_COMM_WORLD) == 2
    mpi.MPI_Finalize()
    print("done")


def test_python_and_c_take_the_callers_communicator(mpiexec):
    environment = mpiexec.environment | {"PYTHONPATH": os.environ["MKI_BUILD"] + "/python"}
    command = [os.environ["MKI_MPIEXEC"], "-n", "2", sys.executable, __file__]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("done")) == (0, 2), done


if __name__ == "__main__":
    run_as_rank()
