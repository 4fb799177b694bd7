"""All of Ringfence, installed for the sandbox, where stories are played through its hook."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import guard
from corpus import toolbox
from corpus.player import INSTALLED_IN, Ending, Story
from corpus.sandbox import ROOT, Sandbox, SandboxError, bubblewrap, content_of, memory_file, run, unpacking

_PACKAGES = ("grammar", "guard", "ringfence", "tracker")
_SCRIPTS = ("guard-check", "ringfence", "ringfence-hook")
_ENVIRONMENT = {
    "CLAUDE_PROJECT_DIR": ROOT,
    "LANG": "C.UTF-8",
    "XDG_CACHE_HOME": f"{INSTALLED_IN}/cache",
    "XDG_STATE_HOME": "/var/state",
}
# The store leaves the last part of a disk alone, and has a limit for one file that a story may want to pass.
_DISK_BYTES = 1024 * 1024 * 1024
_FILE_BYTES = 256 * 1024 * 1024
_SECONDS = 120


@contextmanager
def installed() -> Iterator[Installation]:
    with tempfile.TemporaryDirectory() as folder:
        yield Installation(Path(folder))


class Installation:
    """A virtual environment of the sandbox's own Python, since `nobody` may be unable to reach this one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.chmod(0o755)
        self._prepare(str(toolbox.locate("python3")), "-m", "venv", "--without-pip", folder)
        python = folder / "bin" / "python"
        (libraries,) = folder.glob("lib/python*/site-packages")
        # A `.pth` file would lead out of the folder.
        left_out = shutil.ignore_patterns("*.pth", *_PACKAGES)
        source = Path(click.__file__).parent.parent
        shutil.copytree(source, libraries, ignore=left_out, copy_function=_link_or_copy, dirs_exist_ok=True)
        for name in _PACKAGES:
            shutil.copytree(Path(guard.__file__).parent.with_name(name), libraries / name)
        for name in _SCRIPTS:
            _, _, code = Path(sysconfig.get_path("scripts"), name).read_text().partition("\n")
            (folder / "bin" / name).write_text(f"#!{INSTALLED_IN}/bin/python\n{code}")
            (folder / "bin" / name).chmod(0o755)
        for script in ("player.py", "asker.py", "generated.py", "changer.c"):
            shutil.copy(Path(__file__).with_name(script), folder)
        # The sandbox cannot write here, so each hook would compile its code and build its tables again.
        self._prepare(python, "-m", "compileall", "-q", *(libraries / name for name in _PACKAGES))
        self._prepare(python, folder / "bin" / "guard-check", "-c", "touch a")

    def play(self, story: Story, sandbox: Sandbox) -> Ending:
        """Starts from a fresh copy of the sandbox's fixture, and an empty store."""
        return Ending(*self._exchange(sandbox, "python3", "player.py", story, _SECONDS))

    def questions(self, rows: list[dict[str, Any]], sandbox: Sandbox) -> dict[str, list[str]]:
        """For each of several settings, the hook's question about each row. See `asker`."""
        asked: dict[str, list[str]] = self._exchange(
            sandbox, f"{INSTALLED_IN}/bin/python", "asker.py", rows, _SECONDS + len(rows)
        )
        return asked

    def outcomes(self, seeds: list[int], sandbox: Sandbox) -> list[dict[str, Any]]:
        """Of the program that each seed stands for, under `ringfence run`. See `generated`."""
        found: list[dict[str, Any]] = self._exchange(
            sandbox, f"{INSTALLED_IN}/bin/python", "generated.py", seeds, _SECONDS + 5 * len(seeds)
        )
        return found

    def _exchange(self, sandbox: Sandbox, python: str, script: str, given: object, seconds: float) -> Any:
        line = [*bubblewrap(_DISK_BYTES), "--ro-bind", str(self._folder), INSTALLED_IN]
        for name, value in _ENVIRONMENT.items():
            line += ["--setenv", name, value]
        with memory_file(sandbox.archive) as archive, memory_file(json.dumps(given).encode()) as exchange:
            line += unpacking(archive, _FILE_BYTES)
            line += [python, "-I", f"{INSTALLED_IN}/{script}", f"/proc/self/fd/{exchange}"]
            status, printed = run(line, (archive, exchange), seconds)
            if status != 0:
                raise SandboxError(f"{script} did not run to its end: {printed.strip()}")
            return json.loads(content_of(exchange))

    def _prepare(self, *command: str | Path) -> None:
        environment = {"HOME": str(self._folder), "XDG_CACHE_HOME": str(self._folder / "cache")}
        done = subprocess.run(command, env=environment, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise SandboxError(f"Ringfence cannot be installed for the sandbox: {done.stdout}{done.stderr}")


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
