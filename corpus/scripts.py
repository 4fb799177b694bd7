"""`python -m corpus scripts`: how often the scripts and tasks of real projects get a question.

The projects are only read as text.
"""

from __future__ import annotations

import json
import re
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

import click

from guard import check
from guard.cli.console import say
from guard.display import printable

_EVERYDAY = re.compile(r"test|check|build|compile|lint|format|fmt|^all$", re.IGNORECASE)
_RULE = re.compile(r"(?m)^@?([A-Za-z][\w.-]*)[^:=\n]*:(?!=)")
_MISE_TASK = re.compile(r'(?m)^\[tasks\."?([\w:-]+)')
_SCRIPT_FOLDERS = ("", "scripts", "script", "tools", "bin", "build", "ci", ".ci", "dev", "tasks")
_STARTERS = {
    ".sh": "bash",
    ".ps1": "pwsh -File",
    ".py": "python",
    ".js": "node",
    ".mjs": "node",
    ".ts": "tsx",
}


def commands_of(project: Path) -> Iterator[tuple[str, str]]:
    """Each task and script of a project: its name, and the command that runs it."""
    with suppress(OSError, ValueError, AttributeError):
        names = json.loads((project / "package.json").read_bytes()).get("scripts", ())
        yield from ((name, f"npm run {shlex.quote(name)}") for name in names)
    for file, pattern, runner in (
        ("Makefile", _RULE, "make"),
        ("justfile", _RULE, "just"),
        ("mise.toml", _MISE_TASK, "mise run"),
    ):
        with suppress(OSError):
            names = dict.fromkeys(pattern.findall((project / file).read_text(errors="replace")))
            yield from ((name, f"{runner} {name}") for name in names)
    for folder in _SCRIPT_FOLDERS:
        for path in sorted((project / folder).glob("*")):
            name = shlex.quote(path.relative_to(project).as_posix())
            if path.suffix in _STARTERS and (folder or path.suffix in (".sh", ".ps1", ".py")):
                yield path.stem, f"{_STARTERS[path.suffix]} {name}"
            elif not path.suffix and path.is_file() and path.read_bytes().startswith(b"#!"):
                yield path.name, f"./{name}"


@click.command()
@click.argument(
    "projects", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--all", "everything", is_flag=True, help="Also those not named for a test, build, lint or format."
)
def scripts(projects: tuple[Path, ...], everything: bool) -> None:
    """Check the everyday commands of unpacked PROJECTS, and list each that gets a question."""
    counts, seconds, used = Counter[str](), [], set()
    for project in projects:
        for name, command in commands_of(project):
            if not (everything or _EVERYDAY.search(name)):
                continue
            start = time.perf_counter()
            report = check(command, root=project, home="/home/dev")
            seconds.append(time.perf_counter() - start)
            counts[report.verdict] += 1
            used.add(project)
            if report.verdict != "allow":
                say(printable(f"{project.name}: {command}"))
                for finding in report.findings[:3]:
                    say(printable(f"  {finding.verdict}[{finding.rule}] {finding.message}"))
                    say(printable(f"    {finding.via[-1].code if finding.via else ''}"))
    if not seconds:
        raise click.UsageError("None of those folders has such a command.")
    asked, total = counts["ask"] + counts["block"], counts.total()
    say(f"{total} commands of {len(used)} projects: {asked} ask ({asked / total:.1%}), {counts['warn']} warn")
    say(f"A check takes {median(seconds) * 1000:.1f} ms in the median, and at most {max(seconds):.2f} s")
