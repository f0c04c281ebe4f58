import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    if "MKI_BUILD" not in os.environ:
        pytest.fail("MKI_BUILD does not name a build folder; run these tests through CTest")
    return Path(os.environ["MKI_BUILD"])


@pytest.fixture(scope="session")
def run():
    """Runs a command that must end with `status`, and returns all that it printed."""

    def run_command(*command, status=0, **options):
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
        assert result.returncode == status, result.stdout
        return result.stdout

    return run_command
