"""Runs the built command, which CTest names in MKI_COMMAND, in a fresh folder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


class Command:
    def __init__(self, folder):
        self.folder = folder
        self.environment = dict(os.environ)

    def __call__(self, *arguments, status=0, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [os.environ["MKI_COMMAND"], *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, encoding="utf-8", timeout=300, **streams)
        assert done.returncode in (status if isinstance(status, tuple) else (status,)), (done.stdout, done.stderr)
        return done

    def write(self, *cases, name="cases.json"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(cases))
        return name

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)


@pytest.fixture
def mki(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def mki_without_torch(tmp_path):
    """The harness looks for the LibTorch module beside itself, so a lone copy of it finds none."""
    command = Command(tmp_path)
    command.environment["LD_PRELOAD"] = shutil.copy(os.environ["MKI_HARNESS"], tmp_path)
    command.environment["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return command


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples" / "cases"
