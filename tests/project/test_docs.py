import re
import sys

import pytest

import operator_docs
import python_functions
from source_tree import PAGES, ROOT, blocks_of


def test_the_operator_reference_is_up_to_date(build):
    page = operator_docs.PAGE.read_text(encoding="utf-8")
    assert page == operator_docs.render(build / "bin/mki"), "run: ./dev exec python scripts/operator_docs.py"


def test_the_typed_python_functions_are_up_to_date(build):
    module = python_functions.MODULE.read_text(encoding="utf-8")
    assert module == python_functions.render(build / "bin/mki"), "run: ./dev exec python scripts/python_functions.py"


def test_params_h_includes_every_parameter_header():
    assert operator_docs.ALL_PARAMS.read_text(encoding="utf-8") == operator_docs.render_all_params()


def test_every_line_of_a_table_has_as_many_cells_as_its_heading():
    for page in PAGES:
        for table in re.findall(r"^\|.*\n\|---.*\n(?:.+\n)*", page.read_text(encoding="utf-8"), re.MULTILINE):
            assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1, table


def test_every_link_to_a_file_leads_to_one():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [f"{page.name}: {target}" for page, target in links if not (page.parent / target).exists()] == []


def test_every_link_to_a_heading_leads_to_one():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page, target, anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([^)]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if link[2] not in anchors(link[0].parent / link[1] if link[1] else link[0])] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8").partition("## Documentation")[2]
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_print_what_they_claim(build, run, tmp_path, page):
    if not any(build.glob("python/mki/_core*.so")):
        pytest.skip("this build has no Python package")
    program = "".join(blocks_of(page, "python"))
    printed = run(sys.executable, "-c", program, cwd=tmp_path, env={"PYTHONPATH": str(build / "python")})
    claims = re.findall(r"^ *print\(.*\)  # (.*)$", program, re.MULTILINE)
    assert len(claims) == program.count("print(")
    assert [line for line in printed.splitlines() if line in claims] == claims


def test_cpp_that_is_no_whole_program_is_quoted_from_the_file_that_it_names():
    """test_install.py builds and runs the whole programs, and test_how_to.py the new files of the how-tos."""
    excerpts = [block for page in PAGES for block in blocks_of(page, "cpp") if "main(" not in block]
    excerpts = [block for block in excerpts if "clamp" not in block.partition("\n")[0]]
    assert excerpts
    for excerpt in excerpts:
        source = ""
        for line in excerpt.splitlines():
            if named := re.match(r"// (\w+/[\w./-]+)", line):
                source = (ROOT / named[1]).read_text(encoding="utf-8")
            else:
                assert line.strip() in source


def test_the_json_examples_are_accepted(build, run, tmp_path):
    for page in ("case-format", "programs", "tuning"):
        (block,) = blocks_of(ROOT / f"docs/use/{page}.md", "json")
        (tmp_path / f"{page}.json").write_text(block, encoding="utf-8")
    report = run(build / "bin/mki", "run", "--tuning", "tuning.json", "case-format.json", "programs.json", cwd=tmp_path)
    assert report.splitlines()[-1] == "2 cases: 2 pass"
