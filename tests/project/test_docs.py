import re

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
