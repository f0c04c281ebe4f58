"""Too little memory is a refusal that says so. The shortage is made as `ulimit -v` makes it."""

import os
import re
import resource
from pathlib import Path

import pytest
from sample_cases import RIGHT, elewise

pytestmark = pytest.mark.skipif(
    b"__asan_init" in Path(os.environ["MKI_COMMAND"]).read_bytes(), reason="ASan maps terabytes of address space"
)


def run_within(mki, mebibytes, *arguments, status):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))

    return mki("run", *arguments, "--threads", "1", status=status, preexec_fn=limit)


def floats(mebibytes):
    return {"dtype": "float32", "dims": [mebibytes << 18], "fill": 1}


def test_tensors_that_fit_only_singly_are_refused_together_and_other_cases_run(mki):
    program = {
        "inputs": {"x": floats(700)},
        "nodes": [{"opName": "Softmax", "inputs": ["x"], "outputs": ["y"]}],
        "outputs": ["y"],
    }
    name = mki.write(elewise("neg", floats(700)), program, RIGHT)
    output = run_within(mki, 2048, name, status=1).stdout
    assert len(re.findall(r"the case's tensors and their guarded copies: cannot allocate 2\d{3} MiB", output)) == 2
    assert "1 pass, 2 error" in output


def test_json_whose_tree_does_not_fit_is_refused_by_name(mki):
    (mki.folder / "long.json").write_text("[" + "0," * 8_000_000 + "]")
    message = run_within(mki, 500, "long.json", status=2).stderr
    assert "long.json" in message
    assert "out of memory" in message
