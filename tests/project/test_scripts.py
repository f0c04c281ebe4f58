"""./dev and the lint script."""

import os

import pytest

import lint_cpp
import source_tree
from source_tree import ROOT


@pytest.mark.parametrize("words", [["frobnicate"], ["install"], ["exec"], ["test", "--fast"], ["lint", "now"]])
def test_dev_refuses_a_bad_command_before_installing_anything(run, tmp_path, words):
    environment = {"PATH": os.defpath, "XDG_CACHE_HOME": str(tmp_path)}
    assert words[-1] in run(ROOT / "dev", *words, env=environment, status=2).splitlines()[-1]
    assert list(tmp_path.iterdir()) == []


def test_dev_names_a_bad_environment(run, tmp_path):
    environment = {"PATH": os.defpath, "HOME": str(tmp_path), "MKI_ENV": str(tmp_path)}
    assert "is no environment" in run(ROOT / "dev", "exec", "true", env=environment, status=2)


def test_a_folder_is_linted_as_one_source_only_if_many_of_its_own_changed(tmp_path):
    sources = [tmp_path / f"{name}.cpp" for name in "abcdef"]
    joined = tmp_path / "joined/all.cpp"
    joined.parent.mkdir()
    joined.write_text("".join(f'#include "{source}"\n' for source in sources[:5]))
    jobs = [lint_cpp.Job(source, [], [source.with_suffix(".stamp")]) for source in sources]

    assert lint_cpp.join_folders(jobs[2:], {joined: []}) == jobs[2:]
    together, alone = lint_cpp.join_folders(jobs[1:], {joined: []})
    assert (together.source, together.stamps) == (joined, [job.stamps[0] for job in jobs[1:5]])
    assert alone == jobs[5]


def test_a_lint_stamp_changes_with_the_flags_and_with_any_header_reached(tmp_path, monkeypatch):
    lint_cpp.rules_digest()
    monkeypatch.setattr(lint_cpp, "ROOT", tmp_path)
    files = {"a.cpp": '#include "b.h"\n', "b.h": '#include "c.h"\n', "c.h": "", "forced.h": "", "unused.h": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def stamp(*flags):
        source_tree.includes.cache_clear()
        return lint_cpp.stamp_name(tmp_path / "a.cpp", ["-include", str(tmp_path / "forced.h"), *flags])

    assert stamp("-DNAME") != stamp()
    for name, text in files.items():
        before = stamp()
        (tmp_path / name).write_text(text + "// edited\n")
        assert (stamp() == before) == (name == "unused.h"), name
