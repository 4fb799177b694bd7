"""Fresh, byte-compiled installs to measure."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import click

PROJECT = Path(__file__).parent.parent

scripts_option = click.option(
    "--bin",
    "scripts",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Measure the programs in this folder, and not a fresh install of the project.",
)


def fresh_scripts(folder: Path) -> Path:
    """Installs the project, and returns the folder that has its programs."""
    return install(folder, sys.executable, str(PROJECT)).parent


def install(folder: Path, python: str, *requirements: str) -> Path:
    """Makes a virtual environment with these packages, and returns its Python."""
    # With no pip or setuptools of its own, nothing in it adds to the start of every process.
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    own_python = folder / "bin" / "python"
    if requirements and not add(own_python, *requirements):
        raise SystemExit(f"Error: cannot install {' '.join(requirements)}")
    return own_python


def add(python: Path, *requirements: str, installer: Path = Path(sys.executable)) -> bool:
    """`installer` is the Python whose pip does it."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [
        str(installer),
        "-m",
        "pip",
        "--python",
        str(python),
        "install",
        "--quiet",
        "--compile",
        *requirements,
    ]
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0
