"""`python -m benchmarks.diffs`: the memory that `ringfence diff` takes, and how soon it starts printing."""

from __future__ import annotations

import os
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

from tracker.base import events
from tracker.base.events import Event, Session, ToolCall
from tracker.dispatch import handle

_LINES = "seq -f '%049g' {} > big.txt"
_LINES_IN_100_MIB = 100 * 2**20 // 50 - 100
# What makes the project, and what the agent then does.
_CASES = {
    "one line of a small file": (_LINES.format(100), "sed -i '$s/^0/x/' big.txt"),
    "the last line of 100 MiB": (_LINES.format(_LINES_IN_100_MIB), "sed -i '$s/^0/x/' big.txt"),
    "every line of 100 MiB": (_LINES.format(_LINES_IN_100_MIB), "sed -i 's/^0/x/' big.txt"),
    "every tenth line of 100 MiB": (_LINES.format(_LINES_IN_100_MIB), "sed -i '0~10s/^0/x/' big.txt"),
    "10,000 files": ("seq 10000 | split -l 1 -a 5 - file-", "sed -i 's/^/x/' file-*"),
}


class Run(NamedTuple):
    first_seconds: float
    seconds: float
    megabytes: float


def _record_task(project: Path, setup: str, command: str) -> None:
    project.mkdir()
    subprocess.run(["bash", "-c", setup], cwd=project, check=True)
    session, call = (
        Session("claude", project.name, str(project)),
        ToolCall("Bash", str(project), command=command),
    )
    handle(session, Event(events.BEFORE_TOOL, call=call))
    subprocess.run(["bash", "-c", command], cwd=project, check=True)
    handle(session, Event(events.AFTER_TOOL, call=call))
    handle(session, Event(events.SETTLED))


def _run_diff(project: Path) -> Run:
    # A child's peak would count what this process held when it was started, so `time` starts it.
    command = ["time", "--format=%M", os.path.join(sysconfig.get_path("scripts"), "ringfence"), "diff"]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        if not process.stdout.readline().startswith(b"diff --git"):
            raise SystemExit("Error: there is no diff")
        first = time.perf_counter() - start
        while process.stdout.read(2**20):
            pass
        kilobytes = int(process.stderr.read())
    return Run(first, time.perf_counter() - start, kilobytes / 1000)


@click.command()
def main() -> None:
    """Each figure is the best of three runs. It needs GNU time."""
    with tempfile.TemporaryDirectory() as name:
        folder, small = Path(name).resolve(), None
        os.environ.update(HOME=name, XDG_STATE_HOME=f"{name}/state", XDG_CONFIG_HOME=f"{name}/config")
        for number, (title, commands) in enumerate(_CASES.items()):
            _record_task(project := folder / str(number), *commands)
            run = Run(*map(min, zip(*(_run_diff(project) for _ in range(3)), strict=True)))
            small = small or run
            click.echo(
                f"{title}: first line after {run.first_seconds:.2f} s"
                f" ({run.first_seconds / small.first_seconds:.1f} times the small file's), all after"
                f" {run.seconds:.1f} s, {run.megabytes:.0f} MB ({run.megabytes / small.megabytes:.2f} times)"
            )


if __name__ == "__main__":
    main()
