"""Installs a conda environment file with py-rattler, for machines that have no conda tool."""

import argparse
import asyncio
import os
import subprocess
import sys
from pathlib import Path

import rattler
import yaml


async def install(environment_file: Path, prefix: Path) -> None:
    environment = yaml.safe_load(environment_file.read_text(encoding="utf-8"))
    dependencies = environment["dependencies"]
    platform = rattler.Platform(os.environ.get("CONDA_SUBDIR", "linux-64"))  # as the conda tools read it
    records = await rattler.solve(
        [channel for channel in environment["channels"] if channel != "nodefaults"],
        [entry for entry in dependencies if isinstance(entry, str)],
        platforms=[platform, rattler.Platform("noarch")],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, platform=platform, show_progress=sys.stderr.isatty())
    for_pip = [name for entry in dependencies if isinstance(entry, dict) for name in entry["pip"]]
    if for_pip:
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--quiet", *for_pip], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment_file", type=Path)
    parser.add_argument("prefix", type=Path)
    arguments = parser.parse_args()
    asyncio.run(install(arguments.environment_file, arguments.prefix))


if __name__ == "__main__":
    main()
