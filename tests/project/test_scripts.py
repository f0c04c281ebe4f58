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
