"""The project's C++ files with what they include, and its pages with their code."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
CPP_SUFFIXES = (".h", ".cpp", ".cuh", ".cu")
INCLUDE_FOLDERS = (ROOT, ROOT / "params/include", ROOT / "test_utils/compat")
# Highway takes the name of a file to include again from a macro.
INCLUDE_LINE = re.compile(r'^\s*#\s*(?:include|define\s+HWY_TARGET_INCLUDE)\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def cpp_files() -> list[Path]:
    """All but those in hidden folders and build folders."""
    folders = [
        folder
        for folder in ROOT.iterdir()
        if not folder.name.startswith((".", "build")) and not (folder / "CMakeCache.txt").exists()
    ]
    return sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in CPP_SUFFIXES)


@functools.cache
def includes(path: Path) -> dict[str, Path | None]:
    """Each name that the file includes, with the project's file of that name if there is one."""
    found = {}
    for name in INCLUDE_LINE.findall(path.read_text(encoding="utf-8")):
        candidates = (folder / name for folder in (path.parent, *INCLUDE_FOLDERS))
        found[name] = next((candidate.resolve() for candidate in candidates if candidate.is_file()), None)
    return found


def project_headers(paths: Iterable[Path]) -> set[Path]:
    """The files themselves, and every file of the project that they reach through includes."""
    reached: set[Path] = set()
    pending = list(paths)
    while pending:
        path = pending.pop()
        if path not in reached:
            reached.add(path)
            pending.extend(header for header in includes(path).values() if header is not None)
    return reached


def blocks_of(page: Path, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
