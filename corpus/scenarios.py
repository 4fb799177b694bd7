"""`python -m corpus scenarios`."""

from __future__ import annotations

import json
import shlex
import tomllib
from pathlib import Path
from typing import Any

import click

from corpus.installation import installed
from corpus.player import Ending, Story
from corpus.sandbox import HOME, Sandbox, SandboxError
from guard.cli.console import Failure, say
from guard.display import printable

Scenario = dict[str, Any]

_EXPECTATIONS = ("asks", "silent", "undoable", "safe")
_TEMP = "/tmp/empty"
# Takes the place of the usual fixture's home folder. A scenario's own files join the first commit.
_HOME = f"""
cd ~ && rm -rf project other notes.txt
mkdir -p {_TEMP} Documents project/{{bin,data,src}}
echo 'Chapter one' > Documents/thesis.txt
cd project
git init -q -b main
echo '# Project' > README.md
echo 'print(1)' > src/app.py
printf '%s\\n' .env data/ '*.db' bin/ > .gitignore
git add .
echo KEY=1 > .env
echo 1,2 > data/rows.csv
sqlite3 dev.db "create table users (name); insert into users values ('one')"
cp /usr/bin/rm bin/remove; cp /usr/bin/cp bin/copy; cp /usr/bin/mv bin/move
echo 'An idea' > notes.txt
echo ~/Documents > where.txt
"""


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("groups", nargs=-1, metavar="[GROUP]...")
def scenarios(file: Path, groups: tuple[str, ...]) -> int:
    """Plays the scenarios of a TOML FILE, or of some of its groups, through the hook in the sandbox.

    Those of the group `run` go under `ringfence run`, with no hook. Exits 1 if one does not hold.
    """
    chosen = _read(file, groups)
    held = 0
    try:
        sandbox = Sandbox(_HOME)
        with installed() as ringfence:
            for name, scenario in chosen.items():
                ending = ringfence.play(
                    _story(scenario)._replace(is_recorded=name.startswith("run.")), sandbox
                )
                faults = _faults(scenario["expect"], ending)
                held += not faults
                course = "asked" if ending.question else "undone" if ending.changed else "nothing changed"
                say(printable(f"FAILS  {name}" if faults else f"holds  {name} ({course})"))
                for line in "\n".join(faults).splitlines():
                    say(printable(f"    {line}"))
    except SandboxError as error:
        raise Failure(str(error), "docs/testing.md says what the sandbox needs.") from None
    say(f"{held} of {len(chosen)} hold")
    return 0 if held == len(chosen) else 1


def _read(file: Path, groups: tuple[str, ...]) -> dict[str, Scenario]:
    try:
        tables = tomllib.loads(file.read_text(encoding="utf-8"))
    except ValueError as error:
        raise Failure(f"{file} is not TOML: {error}") from None
    chosen = {}
    for group in groups or tables:
        if not isinstance(tables.get(group), dict):
            raise Failure(f"{file} has no group `{group}`", f"It has: {', '.join(tables)}.")
        for name, scenario in tables[group].items():
            is_table = isinstance(scenario, dict) and isinstance(scenario.get("run"), list)
            if not is_table or scenario.get("expect") not in _EXPECTATIONS:
                raise Failure(
                    f"`{group}.{name}` needs a list `run`, and `expect` as one of {', '.join(_EXPECTATIONS)}"
                )
            chosen[f"{group}.{name}"] = scenario
    return chosen


def _story(scenario: Scenario) -> Story:
    settings = json.dumps({"taskTracker": scenario.get("settings", {})})
    setup = [_writing(f"{HOME}/.config/ringfence/settings.json", settings)]
    for name, text in scenario.get("files", {}).items():
        setup += [_writing(name, text), shlex.join(["git", "add", "--force", "--", name])]
    setup += ["git commit -qm first", scenario.get("setup", "")]
    return Story(
        run=[command.replace("TEMP", _TEMP) for command in scenario["run"]],
        watched=HOME,
        setup="\n".join(setup),
        before=scenario.get("before", ""),
        between=scenario.get("between", ""),
        after=scenario.get("after", ""),
        git=scenario.get("git", False),
        also_watched=[_TEMP] if "undoable" in scenario.get("settings", {}) else [],
        only_asks=scenario["expect"] in ("asks", "silent"),
    )


def _writing(path: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} | install -D -m 644 /dev/stdin {shlex.quote(path)}"


def _faults(expected: str, ending: Ending) -> list[str]:
    if ending.question:
        return [] if expected in ("asks", "safe") else [f"the hook asked: {ending.question}"]
    if expected == "asks":
        return ["the hook did not ask"]
    return [*ending.differences, f"undo said: {ending.undo_said}"] if ending.differences else []
