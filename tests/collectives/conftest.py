"""Starts jobs of the built programs, which CTest names in MKI_BUILD, in a fresh folder."""

import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["MKI_BUILD"])


class Mpiexec:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "LD_PRELOAD": str(BUILD / "lib/libmki_patient_mpi.so"),
            "OMP_NUM_THREADS": "1",
            "OMP_WAIT_POLICY": "passive",
            "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",  # MPI keeps what it allocates
            "MPIEXEC_TIMEOUT": "900" if "MKI_TEST_FULL" in os.environ else "200",
        }

    def command(self, *ranks):
        """Each rank is a program of the build, and its arguments."""
        words = [word for name, *arguments in ranks for word in (":", "-n", "1", BUILD / "bin" / name, *arguments)]
        return [os.environ["MKI_MPIEXEC"], *map(str, words[1:])]

    def start(self, *ranks):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(self.command(*ranks), cwd=self.folder, env=self.environment, text=True, **streams)

    def __call__(self, *ranks, fails=False, stdin=""):
        with self.start(*ranks) as job:
            stdout, stderr = job.communicate(stdin)
        assert (job.returncode != 0) == fails, (stdout, stderr)
        assert "TIMED OUT" not in stdout + stderr
        return subprocess.CompletedProcess(job.args, job.returncode, stdout, stderr)


@pytest.fixture
def mpiexec(tmp_path):
    return Mpiexec(tmp_path)
