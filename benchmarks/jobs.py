"""`python -m benchmarks.jobs`: what a job costs to start, 200 at once, and one that prints 1 GB."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.installs import PROJECT, install


@click.command()
def main() -> None:
    """Measures a fresh install in a scratch home, with checkpoints on, in a small repository."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        python = install(folder / "ours", sys.executable, str(PROJECT))
        settings = folder / "home" / ".config" / "ringfence" / "settings.json"
        settings.parent.mkdir(parents=True)
        settings.write_text('{"taskTracker": {"features": ["checkpoints", "jobs"]}}')
        environment = {"HOME": str(folder / "home"), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        subprocess.run(["git", "init", "--quiet", folder / "project"], env=environment, check=True)
        host = [str(python), "-I", str(Path(__file__).with_name("jobs_host.py"))]
        sys.exit(subprocess.run(host, cwd=folder / "project", env=environment).returncode)


if __name__ == "__main__":
    main()
