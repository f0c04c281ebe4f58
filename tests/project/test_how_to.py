"""Follows the how-tos word for word, in a copy of the tree. It is slow, so only `./dev test --full` runs it."""

import json
import re
import shutil
import subprocess

from source_tree import ROOT, blocks_of


def write_files_of(page, tree):
    """A block that starts with a comment that names one of Clamp's files is that whole file."""
    blocks = [
        block for language in ("cpp", "cmake", "jsonc") for block in blocks_of(ROOT / "docs/extend" / page, language)
    ]
    files = [re.match(r"(?://|#) (\S*clamp\S*)\n(.*)", block, re.DOTALL) for block in blocks]
    for name, text in (file.groups() for file in files if file):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text, encoding="utf-8")


def test_new_files_alone_add_an_operation_and_then_a_faster_kernel(run, tmp_path):
    tree = tmp_path / "tree"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build", ".*"))
    options = ("-DMKI_OPERATIONS=clamp", "-DMKI_CUDA_HOST_RUNNER=ON", "-DMKI_ONE_INSTRUCTION_SET=ON", "-DMKI_WERROR=ON")

    def check(page):
        write_files_of(page, tree)
        run("cmake", "-S", tree, "-B", tree / "build", *options, "-DMKI_BUILD_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None")
        run("cmake", "--build", tree / "build", "--target", "tools/all", "test_utils/all")
        command = [tree / "build/bin/mki", "check", "Clamp", "--json", "--device"]
        outputs = [
            subprocess.check_output([*command, device], env={"MKI_HOST_RUNNER": "forward"})
            for device in ("cpu", "cuda")
        ]
        return [{row["kernel"] for row in json.loads(output) if row["status"] == "pass"} for output in outputs]

    general = {"ClampF32Kernel", "ClampF16Kernel", "ClampBF16Kernel"}
    assert check("adding-an-operation.md") == [general, general]
    assert "1 case: 1 pass" in run(tree / "build/bin/mki", "run", tree / "examples/cases/clamp.json")
    dense = {name.replace("Kernel", "DenseKernel") for name in general}
    assert check("adding-a-cpu-kernel.md") == [general | dense, general]
