import re
import sys

import pytest

import operator_docs
from source_tree import ROOT


def test_the_operator_reference_is_up_to_date(build):
    page = operator_docs.PAGE.read_text(encoding="utf-8")
    assert page == operator_docs.render(build / "bin/mki"), "run: ./dev exec python scripts/operator_docs.py"


def test_every_link_to_a_file_leads_to_one():
    links = [
        (page, target)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\(([\w./-]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [f"{page.name}: {target}" for page, target in links if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(build, code_blocks, run, tmp_path, page):
    if not any(build.glob("python/mki/_core*.so")):
        pytest.skip("this build has no Python package")
    program = "".join(code_blocks(page, "python"))
    run(sys.executable, "-c", program, cwd=tmp_path, env={"PYTHONPATH": str(build / "python")})
