"""The files of `mki bench --html` and `--svg`. No test here depends on how long anything takes."""

import html
import re
from xml.etree import ElementTree

import pytest
from sample_cases import WRONG, product

QUICK = ("--seconds", "0.01")
MARKUP = '<script>alert("&amp;")</script>'
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def charts(mki):
    name = mki.write(product(name=MARKUP), WRONG | {"name": "bell\a"})
    rows = mki.json("bench", name, *QUICK, "--html", "out/a.html", "--svg", "out/a.svg", status=1)
    files = {path.suffix: path.read_text(encoding="utf-8") for path in (mki.folder / "out").iterdir()}
    assert sorted(files) == [".html", ".svg"]
    return rows, files[".html"], files[".svg"]


def test_the_page_shows_names_as_text_and_bars_as_measured(charts):
    (timed, failed), page, _ = charts
    assert not re.search(r"<script|<link|src=|url\(", page)
    text = html.unescape(re.sub(r"<[^>]*>", "", page))
    for part in [MARKUP, r"bell\x07", failed["message"], timed["processor"], "2 cases: 1 pass, 1 fail"]:
        assert part in text
    assert re.findall(r'class="(gain|loss)"', page) == ["loss" if timed["speedup"] < 1 else "gain"]
    (width,) = re.findall(r'class="limit" style="left: 0.00%; width: ([\d.]+)%', page)
    assert float(width) == pytest.approx(100 * timed["limitShare"], abs=0.01)


def test_the_picture_shows_names_as_text_and_bars_as_measured(charts):
    (timed, _), _, picture = charts
    root = ElementTree.fromstring(picture)
    texts = [text.text for text in root.iter(SVG + "text")]
    assert {MARKUP, r"bell\x07", "not timed: fail"} <= set(texts)
    widths = {box.get("class"): float(box.get("width")) for box in root.iter(SVG + "rect")}
    assert widths["limit"] / widths["rule"] == pytest.approx(timed["limitShare"], abs=0.001)


def test_a_file_that_cannot_be_written_does_not_cost_the_results(mki):
    done = mki("bench", mki.write(product()), *QUICK, "--html", "cases.json/report.html", status=2)
    assert "1 case: 1 pass" in done.stdout
    assert "cases.json" in done.stderr
