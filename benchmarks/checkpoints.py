"""`python -m benchmarks.checkpoints`: what checkpoints cost, by the size of the repository and of the log."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.comparison import Comparison
from benchmarks.installs import PROJECT, install
from benchmarks.repositories import Repository
from benchmarks.speed import COLD_COMMANDS
from tracker.base import events
from tracker.base.events import Event, Session, ToolCall
from tracker.checkpoints.store import log
from tracker.checkpoints.store.project import Project
from tracker.dispatch import handle

_LONG_LOG = 2000
_KINDS = ("read-only", "seen write", "opaque")
_HOOK_STEPS = (*(f"{side} {kind}" for side in ("before", "after") for kind in _KINDS), "stop")
_git_commands: list[list[str]] = []


class Timings(defaultdict[str, list[float]]):
    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[name].append(time.perf_counter() - start)

    def ms(self, name: str) -> float:
        return median(self[name]) * 1000


class Bench:
    """A repository, and a home that has one user's settings and log."""

    def __init__(self, repository: Repository, home: Path, *, notes: bool) -> None:
        self.repository, self.root, self.home = repository, str(repository.path), home
        (home / ".config" / "ringfence").mkdir(parents=True)
        settings = {"taskTracker": {"autoCommit": True, "todo": notes, "readme": notes}}
        (home / ".config" / "ringfence" / "settings.json").write_text(json.dumps(settings))
        (home / ".gitconfig").write_text("[user]\nname = One\nemail = one@example.com\n")
        self.times = Timings(list)
        self.git_runs: dict[str, list[list[str]]] = {}

    def enter(self) -> None:
        os.environ.update(HOME=str(self.home), CLAUDE_PROJECT_DIR=self.root)

    def lengthen_log(self) -> None:
        self.task_in_python()
        project = Project.for_root(self.root)
        entry = next(log.entries(project))
        while (number := log.new_id(project)) <= _LONG_LOG:
            log.write_entry(project, entry._replace(id=number), durable=False)

    def task_by_hand(self) -> None:
        names = self.repository.next_files()
        self.repository.edit(*names)
        with self.times.of("git"):
            self.repository.git("add", "--", *names)
            self.repository.git("commit", "--quiet", "-m", "By hand")

    def task_in_python(self) -> None:
        self.enter()
        prompt, names, calls = self._next_task()
        self._send(Event(events.PROMPT, prompt=prompt))
        for kind, (command, edited) in calls.items():
            call = ToolCall("bash", self.root, id=kind, command=command)
            _git_commands.clear()
            self._send(Event(events.BEFORE_TOOL, call=call))
            self.repository.edit(*edited)
            self._send(Event(events.AFTER_TOOL, call=call))
            self.git_runs[kind] = list(_git_commands)
        with self.times.of("commit"):
            self._send(Event(events.SETTLED))
        self.repository.require_committed(prompt, names)

    def task_in_hooks(self, hook: Path, empty_python: Path) -> None:
        def send(step: str, event: str, **fields: object) -> None:
            text = json.dumps({"session_id": "hooks", "cwd": self.root, "hook_event_name": event} | fields)
            with self.times.of(step):
                answer = subprocess.check_output([hook, "claude"], input=text, text=True)
            if answer:
                raise click.ClickException(f"the hook objected at `{step}`: {answer}")

        prompt, names, calls = self._next_task()
        send("prompt", "UserPromptSubmit", prompt=prompt)
        for kind, (command, edited) in calls.items():
            with self.times.of("bare"):
                subprocess.check_output([empty_python, "-I", "-c", "pass"], input="", text=True)
            call = {"tool_name": "Bash", "tool_use_id": kind, "tool_input": {"command": command}}
            send(f"before {kind}", "PreToolUse", **call)
            self.repository.edit(*edited)
            send(f"after {kind}", "PostToolUse", **call)
        send("stop", "Stop")
        self.repository.require_committed(prompt, names)

    def _next_task(self) -> tuple[str, list[str], dict[str, tuple[str, list[str]]]]:
        """Its prompt, its files, and for each kind of command one of them with the files that it changes."""
        seen, *others = names = self.repository.next_files()
        commands = COLD_COMMANDS["reading"], f"sed -i s/a/b/ {seen}", "./generate.sh"
        calls = zip(commands, ([], [seen], others), strict=True)
        return f"Add {names[-1]}", names, dict(zip(_KINDS, calls, strict=True))

    def _send(self, event: Event) -> None:
        answer = handle(Session("pi", "python", self.root, tracking=True), event)
        # A large project's first baseline says that it goes on in the background.
        notices = [notice for notice in answer.notices if not notice.startswith("Saving the rest")]
        if answer.findings or notices:
            raise click.ClickException(f"objection at `{event.kind}`: {answer.findings or notices}")


def _note_git(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen" and arguments[0] == "git":
        _git_commands.append(arguments[1])


def _measure(folder: Path, size: int, rounds: int, hook: Path, empty_python: Path) -> None:
    repository = Repository(folder / f"project-{size}", size)
    usual, no_notes, long_log = (
        Bench(repository, folder / f"home-{size}-{number}", notes=notes)
        for number, notes in enumerate((True, False, True))
    )
    long_log.lengthen_log()
    for _ in range(rounds):
        for bench in (usual, no_notes, long_log):
            bench.task_in_python()
            bench.task_by_hand()
            if bench is not no_notes:
                bench.task_in_hooks(hook, empty_python)
    _report(size, usual, no_notes, long_log)


def _report(size: int, usual: Bench, no_notes: Bench, long_log: Bench) -> None:
    click.echo(f"{size:,} files")
    for kind, runs in usual.git_runs.items():
        click.echo(f"  git processes, {kind}: {len(runs)}")
    labels = {"TODO.md and README on": usual, "both off": no_notes, f"on, {_LONG_LOG:,} entries": long_log}
    for label, bench in labels.items():
        ours, plain = bench.times.ms("commit"), bench.times.ms("git")
        ratio = f"{ours / plain:.2f} times git add and commit, {plain:.1f} ms (at most 3)"
        click.echo(f"  task commit, {label}: {ours:.1f} ms, {ratio}")
    bare = usual.times.ms("bare")
    click.echo(f"  hook processes, against python -I -c pass, {bare:.1f} ms:")
    for step in _HOOK_STEPS:
        short, long = usual.times.ms(step), long_log.times.ms(step)
        growth = f"{long / short:.2f} times as long with {_LONG_LOG:,} entries"
        click.echo(f"    {step}: {short:.0f} ms, {short / bare:.1f} times that; {growth}")


@click.command()
@click.option("--files", "sizes", type=click.IntRange(2), multiple=True, default=(20, 5_000, 50_000))
@click.option("--rounds", type=click.IntRange(1), default=11, show_default=True)
@click.option(
    "--against",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="BIN",
    help="Compare this environment's hook with the one in BIN instead. Install both the same way.",
)
@click.option(
    "--untracked", type=click.IntRange(0), default=100_000, help="With --against: how many untracked files."
)
def main(sizes: tuple[int, ...], rounds: int, against: Path | None, untracked: int) -> None:
    """Measures in scratch homes: task commits in this process, and the hooks of a fresh install."""
    if against and not (against / "ringfence-hook").exists():
        raise click.BadParameter(f"{against} has no ringfence-hook", param_hint="--against")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        if against:
            Comparison(folder, against).run(sizes, untracked, rounds)
            return
        hook = install(folder / "ours", sys.executable, str(PROJECT)).with_name("ringfence-hook")
        empty_python = install(folder / "empty", sys.executable)
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(folder), XDG_CACHE_HOME=str(folder / "cache"))
        sys.addaudithook(_note_git)
        for size in sizes:
            _measure(folder, size, rounds, hook, empty_python)


if __name__ == "__main__":
    main()
