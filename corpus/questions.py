"""`python -m corpus questions`."""

from __future__ import annotations

import click

from corpus.installation import installed
from corpus.sandbox import HOME, ROOT, Sandbox, SandboxError
from guard.cli.console import Failure, open_input, say
from guard.cli.rows import numbered_lines, parse_row
from guard.display import printable


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@click.option("--show", is_flag=True, help="List the questions that are left with `undoable: allow`.")
def questions(file: str, show: bool) -> None:
    """Counts the hook's questions about the bash commands in a JSON Lines FILE, for each value of `undoable`.

    In the sandbox, each root is a repository with the linked work trees that the commands make.
    """
    rows = {}
    with open_input(file) as lines:
        for number, line in numbered_lines(lines):
            try:
                row = {"root": ROOT, "home": HOME} | parse_row(line)
            except ValueError as fault:
                raise Failure(f"{file}:{number}: {fault}") from None
            rows[number] = {"cwd": row["root"]} | row
    try:
        sandbox = Sandbox()
        with installed() as ringfence:
            asked = ringfence.questions(list(rows.values()), sandbox)
    except SandboxError as error:
        raise Failure(str(error), "docs/testing.md says what the sandbox needs.") from None
    for number, question in zip(rows, asked["undoable: allow"], strict=True) if show else ():
        for text in question.splitlines()[1:2]:
            say(printable(f"{file}:{number}: {text}"))
    for way, found in asked.items():
        count = sum(map(bool, found))
        say(f"{count / max(len(rows), 1):6.2%} {count:5} of {len(rows)}  {way}")
