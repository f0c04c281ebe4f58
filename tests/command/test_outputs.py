"""No output option costs the user a file, and no bad file costs the other results."""

import json
import os
import resource
import stat

import numpy as np
import pytest
from sample_cases import RIGHT, product, tensor

QUICK = ("--seconds", "0.01")
COMMANDS = {
    "--junit": ("run", "cases.json"),
    "--html": ("bench", "cases.json", *QUICK),
    "--svg": ("bench", "cases.json", *QUICK),
    "--out": ("tune", "cases.json", *QUICK),
    "--save-cases": ("bench", "--sweep", "Fill", "--sizes", "tiny"),
}


@pytest.mark.parametrize("option", COMMANDS)
def test_an_output_replaces_only_a_writable_file_of_its_own_kind(mki, option):
    mki.write(RIGHT)
    (mki.folder / "notes").write_text("<p>mine</p>")
    for name in ["notes"] if option == "--save-cases" else ["notes", "cases.json"]:
        before = (mki.folder / name).read_bytes()
        assert name in mki(*COMMANDS[option], option, name, status=2).stderr
        assert (mki.folder / name).read_bytes() == before
    for _ in range(2):
        mki(*COMMANDS[option], option, "own")
    (mki.folder / "own").chmod(0o444)
    assert "Permission denied" in mki(*COMMANDS[option], option, "own", status=2).stderr


def test_a_file_keeps_its_mode_and_its_links(mki):
    private, link, dangling = (mki.folder / name for name in ("private", "link", "dangling"))
    private.touch(0o640)
    link.symlink_to("private")
    dangling.symlink_to("new")
    for name in (link, dangling):
        mki("run", mki.write(RIGHT), "--junit", name)
        assert name.is_symlink()
        assert "right" in name.read_text()
    assert stat.S_IMODE(private.stat().st_mode) == 0o640
    os.link(private, mki.folder / "twin")
    mki("run", mki.write(RIGHT | {"name": "later"}), "--junit", private)
    assert "later" in (mki.folder / "twin").read_text()


def test_standard_output_is_written_through(mki):
    log = mki.folder / "log"
    with log.open("w") as file:
        print("earlier", file=file, flush=True)
        mki("run", mki.write(RIGHT), "--junit", "/dev/stdout", stdout=file)
        print("later", file=file)
    text = log.read_text()
    assert 0 == text.index("earlier") < text.index("1 case") < text.index("</testsuites>") < text.index("later")


def test_save_spares_a_file_that_a_case_reads(mki):
    (saved,) = (row["saved"] for row in mki.json("run", mki.write(RIGHT), "--save", "out"))
    before = (mki.folder / saved).read_bytes()
    squared = product(name="right", inTensors=[{"file": saved}] * 2)
    assert "a case reads it" in mki("run", mki.write(squared), "--save", "out", status=2).stderr
    assert (mki.folder / saved).read_bytes() == before


def test_a_trace_spares_a_file_of_another_kind(mki):
    mki.environment["MKI_TRACE"] = mki.write(RIGHT)
    assert "not a whole trace" in mki("run", "cases.json").stderr
    assert json.loads((mki.folder / "cases.json").read_text())[0]["name"] == "right"


def test_tune_tries_its_output_first_and_leaves_a_folder_of_cases_usable(mki):
    mki.write(RIGHT)
    assert mki("tune", ".", "--seconds", "200", "--out", "cases.json/tuning.json", status=2).stdout == ""
    mki("tune", ".", *QUICK)
    assert [row["status"] for row in mki.json("run", ".")] == ["pass"]


def test_each_unusable_file_is_one_error_and_the_others_still_run(mki):
    mki.write({"opNam": 1}, name="cases/a.json")
    mki.write(RIGHT, name="cases/b.json")
    (mki.folder / "cases/c.json").write_text("{")
    rows = mki.json("run", "cases", "absent", "--junit", "report.xml", status=2)
    expected = {"right": "pass", "cases/a.json": "error", "cases/c.json": "error", "absent": "error"}
    assert {row["name"]: row["status"] for row in rows} == expected
    assert 'errors="3"' in (mki.folder / "report.xml").read_text()


def test_a_run_that_could_check_nothing_fails(mki_without_torch):
    mki = mki_without_torch
    assert "nothing could be checked" in mki("run", mki.write(product()), status=1).stderr
    mki("run", "cases.json", "--no-check")


def test_a_numpy_file_of_bfloat16_loads(mki):
    np.save(mki.folder / "x.npy", np.array([0x3F80, 0x4000], np.uint16).view("V2"))
    mki(
        "run",
        mki.write({"opName": "Copy", "inTensors": [{"file": "x.npy"}], "outTensors": [tensor([1, 2], "bfloat16")]}),
    )


def test_a_team_is_smaller_where_the_system_has_too_few_threads(mki):
    if "libasan" in os.popen(f"ldd {os.environ['MKI_COMMAND']}").read():
        pytest.skip("a sanitizer needs terabytes of addresses")
    ones = {"dtype": "float32", "dims": [2048, 2048], "fill": 1}
    case = {"opName": "Softmax", "threads": 1024, "inTensors": [ones], "outTensors": [ones | {"fill": 1 / 2048}]}
    mki("run", mki.write(case), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)))
