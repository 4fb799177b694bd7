"""`python -m benchmarks.review`: how soon `ringfence review` has its first screen, and whether it stalls."""

from __future__ import annotations

import os
import pty
import select
import subprocess
import sys
import sysconfig
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import click
import psutil

from tracker.base import events
from tracker.base.events import Event, Session, ToolCall
from tracker.checkpoints import Project, log
from tracker.dispatch import handle

_PROJECTS = 20
_ENTRIES_EACH = 1000
_ROUNDS = 5
_PATIENCE_SECONDS = 300
_PROMPT = "Tidy the modules"
_RINGFENCE = os.path.join(sysconfig.get_path("scripts"), "ringfence")
_BARE_APP = f"""
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self):
        yield Static({_PROMPT!r})
Bare().run()
"""
# The real command, with a timer in its event loop. A key would wait as long as the timer is late.
_WITH_HEARTBEAT = """
import asyncio, functools, sys, time
from textual.app import App
from tracker.cli.main import main
async def beat(pilot):
    with open(sys.argv[1], "w", buffering=1) as delays:
        while True:
            start, used = time.perf_counter(), time.process_time()
            await asyncio.sleep(0.01)
            print(time.perf_counter() - start - 0.01, time.process_time() - used, file=delays)
App.run = functools.partialmethod(App.run, auto_pilot=beat)
main(["review"])
"""
_MANY_FILES = "seq -f 'line%g' 10000 | split -l 1 -a 5 - file-"
_LARGE_FILE = f"seq -f '%049g' {100 * 2**20 // 50 - 100} > big.txt"
# What makes the project, what the agent then does, and a text that shows that the diff has been drawn.
_LARGE_STEPS = {
    "10,000 files": (_MANY_FILES, "sed -i 's/^/x/' file-*", "line1"),
    "10,000 deleted files": (f"{_MANY_FILES}; git init -q", "rm file-*", "line1"),
    "the last line of 100 MiB": (_LARGE_FILE, "sed -i '$s/^0/x/' big.txt", "0" * 20),
    "every line of 100 MiB": (_LARGE_FILE, "sed -i 's/^0/x/' big.txt", "0" * 20),
}
_DOWN, _RIGHT, _PAGE_DOWN, _END = "\x1b[B", "\x1b[C", "\x1b[6~", "\x1b[F"
# They open each level of the tree, move in it, and then move in the diff.
_KEYS = (*[_RIGHT, _DOWN] * 4, _PAGE_DOWN, "\t", _PAGE_DOWN, _PAGE_DOWN, _END)


class Terminal:
    """A program in a pseudo-terminal of 120 by 40."""

    def __init__(self, descriptor: int, process: psutil.Process) -> None:
        self._descriptor = descriptor
        self._process = process
        self._printed = b""

    @property
    def processor_seconds(self) -> float:
        return float(sum(self._process.cpu_times()[:4]))

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while text.encode() not in self._printed:
            if time.monotonic() > deadline:
                raise SystemExit(f"Error: the screen never showed {text!r}")
            self._read(1)

    def press(self, key: str, seconds: float) -> None:
        os.write(self._descriptor, key.encode())
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._read(left)

    def _read(self, seconds: float) -> None:
        if not select.select([self._descriptor], [], [], seconds)[0]:
            return
        try:
            self._printed += os.read(self._descriptor, 2**16)
        except OSError:
            last_words = self._printed[-2000:].decode(errors="replace")
            raise SystemExit(f"Error: the program has ended:\n{last_words}") from None


@contextmanager
def _terminal(command: Sequence[str], folder: Path) -> Iterator[Terminal]:
    """The program is killed in the end, so that it marks nothing as reviewed."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    with subprocess.Popen(command, cwd=folder, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, psutil.Process(process.pid))
        finally:
            process.kill()
            os.close(ours)


def _bash(command: str, folder: Path) -> None:
    subprocess.run(["bash", "-c", command], cwd=folder, check=True)


def _record_task(
    project: Path, commands: Sequence[str], only_announced: Sequence[tuple[str, int]] = ()
) -> None:
    """Each of `only_announced` is a command that is not run, and its exit status."""
    session = Session("claude", project.name, str(project))
    handle(session, Event(events.PROMPT, prompt=f"{_PROMPT}\n\n" + "Keep the tests passing as you go. " * 8))
    for command, status in (*((command, 0) for command in commands), *only_announced):
        call = ToolCall("Bash", str(project), command=command)
        handle(session, Event(events.BEFORE_TOOL, call=call))
        if command in commands:
            _bash(command, project)
        call.exit_status = status
        handle(session, Event(events.AFTER_TOOL, call=call))
    handle(session, Event(events.SETTLED))


def _record_history(folder: Path) -> None:
    """Records ten real tasks, and fills each project's log with copies of their entries.

    A task has 2 to 11 steps that edit two files each, and a run of the tests, which fails in every third.
    One in ten pushes, and two delete a file.
    """
    (first := folder / "project-00").mkdir(parents=True)
    _bash("for n in $(seq 200); do mkdir -p src/$((n % 20)); seq $n 400 > src/$((n % 20))/$n.py; done", first)
    _bash(
        "git init -q; git add .; git -c user.name=a -c user.email=a@example.invalid commit -qm first", first
    )
    _bash("echo API_TOKEN=quiet-meadow-4417-lantern > .env; echo notes > notes.txt", first)
    deletions = {2: ["rm notes.txt"], 7: ["rm src/0/200.py"]}
    for task in range(10):
        edits = [
            f"sed -i '{task + 1}s/$/ + 1/' src/{n}/{n}.py src/{n}/{n + 20}.py" for n in range(1, task + 3)
        ]
        tests = [("python -m pytest -q", int(task % 3 == 0))]
        pushes = [("git push origin HEAD", 0)] if task == 4 else []
        _record_task(first, edits + deletions.get(task, []), tests + pushes)
    model = Project.for_root(str(first))
    texts = [Path(log.path_of(model, number)).read_text() for number in log.entry_ids(model)[::-1]]
    for index in range(_PROJECTS):
        place = folder / f"project-{index:02}"
        if place != first:
            _bash(f"cp -a {first.name} {place.name}", folder)
        project = Project.for_root(str(place))
        project.write("project.json", {"folder": str(place), "roots": [str(place)], "last": _ENTRIES_EACH})
        project.note_witnesses()
        for number in range(1, _ENTRIES_EACH + 1):
            task = (number - 1) % len(texts)
            text = texts[task].replace(f'"id": {task + 1},', f'"id": {number},', 1)
            Path(log.path_of(project, number)).write_text(text.replace(str(first), str(place)))


def _first_screen(command: Sequence[str], folder: Path) -> tuple[float, float]:
    """Returns the seconds until a task is on the screen, by the clock and of the processor."""
    start = time.perf_counter()
    with _terminal(command, folder) as terminal:
        terminal.wait_for(_PROMPT)
        return time.perf_counter() - start, terminal.processor_seconds


def _longest_stall(folder: Path, awaited: str) -> str:
    with tempfile.NamedTemporaryFile("r") as delays:
        with _terminal([sys.executable, "-c", _WITH_HEARTBEAT, delays.name], folder) as terminal:
            terminal.wait_for(_PROMPT)
            for key in _KEYS:
                terminal.press(key, 0.5)
            terminal.wait_for(awaited)
            terminal.press(_END, 3)
        beats = [[float(word) for word in line.split()] for line in delays]
    by_clock, of_processor = map(max, zip(*beats, strict=True))
    return f"longest stall {by_clock:.2f} s ({of_processor:.2f} s of the processor)"


def _time_history(folder: Path) -> None:
    _record_history(folder)
    commands = [_RINGFENCE, "review"], [sys.executable, "-c", _BARE_APP]
    rounds = [[_first_screen(command, folder) for command in commands] for _ in range(_ROUNDS)]
    for at, clock in enumerate(("by the clock", "of the processor")):
        review, bare = (median(each[program][at] for each in rounds) for program in range(2))
        click.echo(
            f"First screen, {clock}: {review:.2f} s ({review / bare:.1f} times a bare app's {bare:.2f} s)"
        )
    click.echo(f"While the rest arrives: {_longest_stall(folder, _PROMPT)}")
    start = time.perf_counter()
    printed = subprocess.check_output([_RINGFENCE, "review"], cwd=folder, text=True)
    click.echo(
        f"The summary, which reads all: {time.perf_counter() - start:.1f} s. {printed.splitlines()[0]}"
    )


def _time_large_steps(folder: Path) -> None:
    for number, (title, (setup, command, awaited)) in enumerate(_LARGE_STEPS.items()):
        (project := folder / str(number)).mkdir(parents=True)
        _bash(setup, project)
        _record_task(project, [command])
        first, _ = _first_screen([_RINGFENCE, "review"], project)
        click.echo(f"{title}: first screen {first:.2f} s, {_longest_stall(project, awaited)}")


_PARTS = {"history": _time_history, "steps": _time_large_steps}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
def main(parts: tuple[str, ...]) -> None:
    """Runs `ringfence review` in a pseudo-terminal. Each run is a first review, in which all is new."""
    for part in parts or _PARTS:
        with tempfile.TemporaryDirectory() as name:
            os.environ.update(HOME=name, XDG_STATE_HOME=f"{name}/state", XDG_CONFIG_HOME=f"{name}/config")
            os.environ.update(TERM="xterm-256color")
            os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
            _PARTS[part](Path(name).resolve() / "work")


if __name__ == "__main__":
    main()
